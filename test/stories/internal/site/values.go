package site

import (
	"fmt"
	"strings"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/tree"
)

// HostNames are such that a careless pattern for one matches another.
var HostNames = []string{"web1", "web12", "web2"}

// Host is a host's own values. Every host is in the group "web", and web1 also in "edge".
type Host struct {
	Name  string
	Rack  int
	Debug bool
	// Minor is the second number of its release, which is such as "3.10".
	Minor int
	// Unmanaged is whether only generators with manage = false have it.
	Unmanaged bool
}

// NewHost chooses a host's values.
func NewHost(name string, d dice.Dice) *Host {
	return &Host{Name: name, Rack: dice.Pick(d, "rack", 7, 9, 12), Debug: d.Chance("debug", 50), Minor: dice.Pick(d, "minor", 9, 10, 1)}
}

func (h *Host) release() string { return fmt.Sprint("3.", h.Minor) }

// SharedNames are the vars of Site.Shared: one of each type.
var SharedNames = []string{"motd", "workers", "ratio", "verbose", "ports", "admin"}

var sharedValues = map[string][]tree.Node{
	"motd":    tree.Texts("hello", "two words", `it's "so", $HOME; * \n`, "007", "naïve #1"),
	"workers": {tree.Int(4), tree.Int(0), tree.Int(16)},
	"ratio":   {tree.Fraction("0.5"), tree.Fraction("1.25")},
	"verbose": {tree.Bool(false), tree.Bool(true)},
	"ports":   {tree.List{tree.Int(80)}, tree.List{tree.Int(443), tree.Int(80)}},
	"admin": {
		tree.Table{"name": tree.Text("ann"), "shell": tree.Text("sh"), "id": tree.Int(1)},
		tree.Table{"name": tree.Text("bo b"), "shell": tree.Text("zsh"), "id": tree.Int(2)},
	},
}

// SharedValue chooses a value for one of SharedNames.
func SharedValue(name string, d dice.Dice) tree.Node {
	return dice.Pick(d, name, sharedValues[name]...)
}

// Condition is an expression over a host's values, and what it means.
type Condition struct {
	Expr  string
	Holds func(*Host) bool
}

// Conditions mean the same wherever the values come from.
var Conditions = []Condition{
	{`host.vars.rack == 7`, func(h *Host) bool { return h.Rack == 7 }},
	{`host.vars.rack != 7`, func(h *Host) bool { return h.Rack != 7 }},
	{`host.vars.rack < 10`, func(h *Host) bool { return h.Rack < 10 }},
	{`host.vars.rack in [9, 12]`, func(h *Host) bool { return h.Rack != 7 }},
	{`host.vars.debug`, func(h *Host) bool { return h.Debug }},
	{`host.vars.debug != true`, func(h *Host) bool { return !h.Debug }},
	{`host.vars.release != "3.1"`, func(h *Host) bool { return h.Minor != 1 }},
	{`version(host.vars.release) >= version("3.9")`, func(h *Host) bool { return h.Minor >= 9 }},
	{`"edge" in host.groups`, func(h *Host) bool { return h.Name == "web1" }},
	{`(host.vars.zone ?? "none") == "none"`, func(*Host) bool { return true }},
}

// DoubtfulConditions must be refused, or else mean what their writer meant.
var DoubtfulConditions = []Condition{
	{`host.vars.rack != "7"`, func(h *Host) bool { return h.Rack != 7 }},
	{`host.vars.rak != 7`, func(h *Host) bool { return h.Rack != 7 }},
	{`host.vars.release > "3.5"`, func(h *Host) bool { return h.Minor > 5 }},
	{`host.vars.release == 3.10`, func(h *Host) bool { return h.Minor == 10 }},
	{`!("egde" in host.groups)`, func(h *Host) bool { return h.Name != "web1" }},
}

// phrase is a piece of a template, of shell or of an expression, and the text that it must give.
type phrase struct {
	source string
	// ofHost is whether it reads more than the shared vars.
	ofHost bool
	want   func(*Site, *Host) string
}

func shared(name string) func(*Site, *Host) string {
	return func(s *Site, _ *Host) string { return tree.Plain(s.Shared[name]) }
}

func fixed(text string) func(*Site, *Host) string { return func(*Site, *Host) string { return text } }

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

var templatePhrases = []phrase{
	{`{{ .vars.motd }}`, false, shared("motd")},
	{`{{ .vars.workers | default 9 }}`, false, shared("workers")},
	{`{{ .vars.ratio }}`, false, shared("ratio")},
	{`{{ toJson .vars.admin }}`, false, shared("admin")},
	{`{{ if .vars.verbose }}on{{ else }}off{{ end }}`, false, func(s *Site, _ *Host) string { return onOff(s.Shared["verbose"] == tree.Bool(true)) }},
	{`{{ join "," .vars.ports }}`, false, func(s *Site, _ *Host) string { return strings.Trim(tree.JSON(s.Shared["ports"]), "[]") }},
	{`{{ .host.name }} {{ .vars.release }}`, true, func(_ *Site, h *Host) string { return h.Name + " " + h.release() }},
	{`{{ add .vars.rack 1 }}`, true, func(_ *Site, h *Host) string { return fmt.Sprint(h.Rack + 1) }},
	{`{{ if lt .vars.rack 10 }}on{{ else }}off{{ end }}`, true, func(_ *Site, h *Host) string { return onOff(h.Rack < 10) }},
	{`{{ if .vars.debug }}on{{ else }}off{{ end }}`, true, func(_ *Site, h *Host) string { return onOff(h.Debug) }},
}

var shellPhrases = []phrase{
	{`$motd`, false, shared("motd")},
	{`$workers`, false, shared("workers")},
	{`$ports`, false, shared("ports")},
	{`$admin`, false, shared("admin")},
	{`$rack $release`, true, func(_ *Site, h *Host) string { return fmt.Sprint(h.Rack, " ", h.release()) }},
	{`$SUB_HOST`, true, func(_ *Site, h *Host) string { return h.Name }},
}

var letPhrases = []phrase{
	{`host.vars.rack + 1`, true, func(_ *Site, h *Host) string { return fmt.Sprint(h.Rack + 1) }},
	{`join(keys(host.vars.admin), " ")`, true, fixed("id name shell")},
	{`host.seen_rack * 2`, true, func(_ *Site, h *Host) string { return fmt.Sprint(h.Rack * 2) }},
	{`all(hosts, .alive)`, true, fixed("true")},
}

// choosePhrases returns about a third of them, without those of a host if the step is to be portable.
func choosePhrases(d dice.Dice, from []phrase, portable bool) (chosen []phrase) {
	for _, each := range from {
		if d.Chance(each.source, 35) && (!each.ofHost || !portable) {
			chosen = append(chosen, each)
		}
	}
	return chosen
}
