// Package statuspage writes the status of an estate as one HTML page, which loads nothing. What needs attention comes first.
package statuspage

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
)

// Page is all that is shown. Its texts are masked, and not yet escaped.
type Page struct {
	Made  time.Time
	Files []File
	// Hosts and Findings are in the order in which they are shown.
	Hosts    []Host
	Findings []Finding
	Warnings []string
	// Unseen counts the hosts that have no row, since a filter could not reach them.
	Unseen int
	// Failure, if set, is why there is no status, and Next what to do about it.
	Failure string
	Next    []Hint
}

// File is a column of the grid.
type File struct {
	Path, Title, Generation string
	Hosts                   int
}

// Standing is a status, and how much it matters.
type Standing struct {
	Status provision.Status
	// Stuck is whether work is pending because a run has stopped: at a step that failed, or with the host out of service.
	Stuck bool
}

// Host is a row of the grid.
type Host struct {
	// Standing is the worst of its Cells'.
	Standing
	Name    string
	HasRole bool
	// Cells has one for each file, which is nil where that does not have the host.
	Cells []*Cell
}

// Cell is how a host stands in one file.
type Cell struct {
	Standing
	Summary string
	// Problem is why it failed or is refused, and Quote what the host has to show for that.
	Problem, Quote string
	Warnings       []string
	Done, Skipped  []string
	Open           []Step
	Next           []Hint
}

// Step is one that has yet to run. Its Quote is what its probe printed.
type Step struct {
	Name, Why, Quote string
	Causes           []string
}

// Finding is one trouble, or one kind of pending work, on any number of hosts. Its Causes and Quote are the first host's.
type Finding struct {
	Standing
	File, Title, Quote string
	Hosts              []Link
	Causes             []string
	Next               []Hint
}

// Link leads to a host's row, if it has one.
type Link struct {
	Name   string
	Row    int
	HasRow bool
}

// Hint is some words, and perhaps a command after them.
type Hint struct{ Words, Command string }

// The kinds that the filters choose from.
const trouble, pending, noRole, inOrder = "trouble", "pending", "norole", "ok"

// Kind returns one of those.
func (s Standing) Kind() string {
	switch {
	case s.Status.Bad() || s.Stuck:
		return trouble
	case s.Status == provision.OK || s.Status == provision.Skipped:
		return inOrder
	}
	return pending
}

// Kinds returns those that the host is of. One without a role may be in trouble too, and is never in order.
func (h Host) Kinds() string {
	if h.HasRole {
		return h.Kind()
	}
	return strings.TrimPrefix(h.Kind()+" "+noRole, inOrder+" ")
}

// Count returns how many hosts are of a kind.
func (p Page) Count(kind string) (count int) {
	for _, host := range p.Hosts {
		if slices.Contains(strings.Fields(host.Kinds()), kind) {
			count++
		}
	}
	return count
}

// Headline says in a few words whether anyone has to act.
func (p Page) Headline() string {
	have := func(count int, one, many string) string {
		return plaintext.Counted(count, "host") + " " + map[bool]string{true: one, false: many}[count == 1]
	}
	switch {
	case p.Failure != "":
		return "The status could not be read"
	case p.Count(trouble) > 0:
		return have(p.Count(trouble), "needs", "need") + " attention"
	case p.Unseen > 0:
		return have(p.Unseen, "does", "do") + " not answer"
	case p.Count(pending) > 0:
		return have(p.Count(pending), "has", "have") + " work pending"
	case p.Count(noRole) > 0:
		return have(p.Count(noRole), "has", "have") + " no role"
	}
	return "Every host is in order"
}

// Kind returns that of the page as a whole.
func (p Page) Kind() string {
	for _, kind := range []string{trouble, pending, noRole} {
		if p.Count(kind) > 0 || p.Failure != "" || p.Unseen > 0 {
			return kind
		}
	}
	return inOrder
}

// widestGrid is the most files that get a column each. With more, a row lists the host's own, as it does on a phone.
const widestGrid = 10

// HasColumns reports whether a wide screen shows a column for each file.
func (p Page) HasColumns() bool { return len(p.Files) <= widestGrid }

// These many are shown before the rest is folded away, or only counted.
const findingsShown, linksShown = 6, 8

// FirstFindings returns those that are shown at once.
func (p Page) FirstFindings() []Finding { return p.Findings[:min(len(p.Findings), findingsShown)] }

// OtherFindings returns the rest.
func (p Page) OtherFindings() []Finding { return p.Findings[len(p.FirstFindings()):] }

// FirstHosts returns those that are named.
func (f Finding) FirstHosts() []Link { return f.Hosts[:min(len(f.Hosts), linksShown)] }

// OtherHosts counts the rest.
func (f Finding) OtherHosts() int { return len(f.Hosts) - len(f.FirstHosts()) }

// Rows returns the numbers of the hosts' rows, between spaces.
func (f Finding) Rows() string {
	linked := slices.DeleteFunc(slices.Clone(f.Hosts), func(link Link) bool { return !link.HasRow })
	return strings.Join(lists.Map(linked, func(link Link) string { return strconv.Itoa(link.Row) }), " ")
}

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// Write escapes every text for its place. The page's policy lets nothing run or load but its own script and style.
func (p Page) Write(to io.Writer) error {
	parsed, err := template.New("page").Funcs(template.FuncMap{
		"counted": plaintext.Counted, "join": strings.Join,
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
		"policy": func() string {
			return fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src %s; script-src %s", hashOf(style), hashOf(script))
		},
	}).Parse(layout)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(to)
	return errors.Join(parsed.Execute(buffered, p), buffered.Flush())
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
