package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/cmd/internal/statuspage"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// pageLimit is in bytes. GitHub takes 65,536 characters, and a workflow may add a few lines.
const pageLimit = 60_000

// brevity is how much of each thing a page has room for.
type brevity struct {
	names    int // in a list of hosts
	variants int // of a step's details or a trouble's, where hosts differ
	lines    int // of one diff
}

// brevities are tried in turn, until the page fits.
var brevities = []brevity{{100, 10, planDiffLines}, {20, 3, 60}, {5, 1, 20}, {3, 1, 4}}

// page is Markdown. Whatever is not sub's own wording goes into it through code or
// fenced, where no markup, mention or link has any effect.
type page struct {
	brevity
	// command prints all that the page has no room for.
	command string
	blocks  []string
}

// fittedPage fills a page ever more briefly, until it fits.
func fittedPage(command string, fill func(*page)) string {
	var g page
	for _, brief := range brevities {
		g = page{brevity: brief, command: command}
		if fill(&g); g.size() <= pageLimit {
			break
		}
	}
	return g.String()
}

func (g *page) noteShortened() {
	if g.brevity != brevities[0] {
		g.add("Lists and diffs are shortened to fit. `%s` prints more.", g.command)
	}
}

func (g *page) add(format string, args ...any) {
	g.blocks = append(g.blocks, fmt.Sprintf(format, args...)+"\n\n")
}

func (g *page) size() (bytes int) {
	for _, block := range g.blocks {
		bytes += len(block)
	}
	return bytes
}

// String leaves out the blocks that do not fit, whole, so that no fence stays open.
func (g *page) String() string {
	var text strings.Builder
	for i, block := range g.blocks {
		if text.Len()+len(block) > pageLimit {
			fmt.Fprintf(&text, "**This page is cut short**, by %s. `%s` prints it all.\n", plaintext.Counted(len(g.blocks)-i, "paragraph"), g.command)
			break
		}
		text.WriteString(block)
	}
	return strings.TrimRight(text.String(), "\n") + "\n"
}

var backticks = regexp.MustCompile("`+")

// delimiter returns more backticks than the text has in a row.
func delimiter(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// code quotes text within a line.
func code(text string) string {
	text = plaintext.Shorten(strings.ReplaceAll(plaintext.Clean(text), "\n", " "))
	ticks := delimiter(text, 1)
	if len(ticks) > 1 || text == "" {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// fenced quotes lines.
func fenced(language string, lines ...string) string {
	text := plaintext.Escape(strings.Join(lines, "\n"))
	fence := delimiter(text, 3)
	return fence + language + "\n" + text + "\n" + fence
}

func (g *page) hosts(names []string) string { return plaintext.Some(lists.Map(names, code), g.names) }

// AbortPage prints a page that says why there is no plan, or no status. It does
// nothing in a format that has no pages.
func (p *Printer) AbortPage(err error) {
	if p.Format == HTML && !p.printed {
		p.statusPage(statuspage.Page{Failure: plaintext.Clean(err.Error()), Next: commandsOf(fleet.Hints(err))})
	} else if p.Format == Markdown && !p.printed {
		g := page{command: map[bool]string{false: "sub plan", true: "sub rehearse"}[p.OfRehearsal]}
		g.add("## %s: failed", g.command)
		g.add("%s", fenced("text", slices.Concat(plaintext.FirstLines(plaintext.Clean(err.Error()), 40), fleet.Hints(err))...))
		p.result(g.String())
	}
}

func (g *page) warnings(all []string) {
	if len(all) > 0 {
		g.add("### Warnings\n\n%s", fenced("text", plaintext.FirstLines(strings.Join(all, "\n"), min(g.lines, 40))...))
	}
}

// heading names the file too, if the run has several.
func (g *page) heading(run *fleet.Report, status provision.Status, hosts []string) {
	title := strings.ToUpper(string(status[:1])) + string(status[1:]) + ": " + plaintext.Counted(len(hosts), "host")
	if run.File != "" {
		title += ", in " + code(run.File)
	}
	g.add("### %s\n\n%s", title, g.hosts(hosts))
}

func (g *page) trouble(run *fleet.Report, trouble fleet.Trouble) {
	name := func(host fleet.TroubledHost) string { return host.Name }
	first := slices.IndexFunc(run.Hosts, func(r provision.Result) bool { return r.Host == trouble.Hosts[0].Name })
	g.heading(run, run.Hosts[first].Status, lists.Map(trouble.Hosts, name))
	message, language := trouble.Message, "text"
	if trouble.Reason != "" {
		message = string(trouble.Reason) + ": " + message
	}
	if trouble.Reason == lockfile.Edited {
		language = "diff"
	}
	g.add("%s", fenced("text", message))
	addVariants(g, trouble.Hosts, name, func(host fleet.TroubledHost) string {
		if host.Detail == "" {
			return ""
		}
		return fenced(language, plaintext.FirstLines(host.Detail, g.lines)...)
	})
	if len(trouble.Hints) > 0 {
		g.add("Next:\n\n%s", fenced("text", lists.Map(trouble.Hints, func(hint string) string {
			if len(hint) > 100*g.names { // a part of a command would mean something else
				return "(a command that is too long for this page; " + g.command + " prints it)"
			}
			return hint
		})...))
	}
}

// addVariants shows each different block once, with its hosts if they are not all.
func addVariants[Host any](g *page, hosts []Host, name, block func(Host) string) {
	variants := lists.GroupBy(hosts, block)
	var unshown []string
	for i, variant := range variants {
		switch names := lists.Map(variant.Items, name); {
		case variant.Key == "":
		case i >= g.variants:
			unshown = append(unshown, names...)
		case len(variants) == 1:
			g.add("%s", variant.Key)
		default:
			g.add("On %s:\n\n%s", g.hosts(names), variant.Key)
		}
	}
	if len(unshown) > 0 {
		g.add("Other details, not shown, on %s.", g.hosts(unshown))
	}
}
