package stories

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/site"
)

// command is a command line, made up or taken from a hint.
type command struct {
	args []string
	verb string
	// flags holds the values of each flag by its long name; "" for one that takes none.
	flags map[string][]string
	file  *site.File
	// doubtful is whether it may be refused for how it or the file is spelt.
	doubtful bool
}

var (
	longNames  = map[string]string{"-f": "--file", "-H": "--hosts"}
	valueFlags = []string{
		"--file", "--hosts", "--var", "--limit", "--where", "--format", "--through", "--rerun",
		"--batches", "--allow", "--note", "--parallel", "--from-gen", "--since",
	}
)

func (s *story) parse(args []string) command {
	c := command{args: args, verb: args[0], flags: map[string][]string{}, file: s.site.Main}
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		flag, value := cmp.Or(longNames[rest[0]], rest[0]), ""
		if slices.Contains(valueFlags, flag) && len(rest) > 1 {
			rest, value = rest[1:], rest[1]
		}
		c.flags[flag] = append(c.flags[flag], value)
	}
	if base := s.site.Base; base != nil && strings.HasPrefix(c.value("--file"), base.Name+".") {
		c.file = base
	}
	return c
}

func (c command) has(flag string) bool { return c.flags[flag] != nil }

func (c command) value(flag string) string { return strings.Join(c.flags[flag], ",") }

func (c command) allows(reason string) bool {
	return slices.Contains(strings.Split(c.value("--allow"), ","), reason)
}

// changesHosts is false for a command that must write nothing there.
func (c command) changesHosts() bool {
	return slices.Contains([]string{"provision", "adopt", "resolve", scriptVerb}, c.verb)
}

// asPlan returns the plan for a provision, in JSON, and without the flags that are named.
func (c command) asPlan(without ...string) command {
	plan := c
	plan.verb, plan.args, plan.flags = "plan", []string{"plan", "--format", "json"}, map[string][]string{"--format": {"json"}}
	without = append(without, "--format", "--note", "--verbose")
	for _, arg := range c.args[1:] {
		flag := cmp.Or(longNames[arg], arg)
		if !c.has(flag) || plan.has(flag) || slices.Contains(without, flag) {
			continue
		}
		plan.flags[flag] = c.flags[flag]
		for _, value := range c.flags[flag] {
			if plan.args = append(plan.args, arg); value != "" {
				plan.args = append(plan.args, value)
			}
		}
	}
	return plan
}

// filesOf returns the files that a command runs.
func (s *story) filesOf(c command) []*site.File {
	if c.has("--with-required") && c.file == s.site.Main {
		return s.site.Files()
	}
	return []*site.File{c.file}
}

// stepsOf returns the steps of one of those files that a command covers.
func (*story) stepsOf(c command, file *site.File) []*site.Step {
	if last := slices.IndexFunc(file.Steps, func(step *site.Step) bool { return step.Name == c.value("--through") }); last >= 0 {
		return file.Steps[:last+1]
	}
	return file.Steps
}
