package report

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

func pageOf(hosts ...provision.Result) string {
	var out, remarks strings.Builder
	New(Stream{Writer: &out}, Stream{Writer: &remarks}, Options{Format: Markdown}).Plan(&fleet.Report{Generation: "g1", Hosts: hosts})
	return out.String()
}

// markupOf returns what CommonMark reads outside code spans and fenced blocks.
func markupOf(t *testing.T, page string) string {
	t.Helper()
	var markup strings.Builder
	fence := ""
	for line := range strings.Lines(page) {
		bare := strings.TrimSpace(line)
		switch ticks := bare[:len(bare)-len(strings.TrimLeft(bare, "`"))]; {
		case fence != "":
			if bare == ticks && len(ticks) >= len(fence) {
				fence = ""
			}
		case len(ticks) >= 3 && !strings.Contains(bare[len(ticks):], "`"):
			fence = ticks
		default:
			open, from := "", 0
			for _, at := range backticks.FindAllStringIndex(line, -1) {
				if run := line[at[0]:at[1]]; open == "" {
					markup.WriteString(line[from:at[0]])
					open, from = run, at[0]
				} else if run == open {
					open, from = "", at[1]
				}
			}
			markup.WriteString(line[from:])
		}
	}
	assert.Empty(t, fence, "a fence is left open")
	return markup.String()
}

func pendingHost(name, value, diff string) provision.Result {
	return provision.Result{Host: name, Status: provision.Pending, Steps: []provision.StepResult{{
		Name: "app", Status: provision.StepPending, Need: lockfile.Changed,
		Causes: []provision.Cause{{Kind: provision.CauseVar, Name: "v", Change: provision.WasAdded, New: &value}},
		Files:  []provision.FileChange{{Dest: "/etc/" + value, Summary: "content", Diff: diff}},
	}}}
}

func FuzzTextStaysTextInMarkdown(f *testing.F) {
	for _, seed := range []string{"", "`", "``", "\n```\n", "\r```\r", "\n   ````\n", "\n\n# ", "\x1b[0m`\x1b[0m", `\`, "</details>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text += "<img>@all" + text
		pending := pendingHost(text, text, text)
		pending.Note, pending.Warnings, pending.Steps[0].Note = text, []string{text}, text
		page := pageOf(pending, pendingHost("b", "other", ""),
			provision.Result{Host: text + "2", Status: provision.Unreachable, Err: errors.New(text + "\n" + text)},
			provision.Result{Host: "c", Status: provision.Skipped, Reason: lockfile.OtherGeneration, Generation: text})
		assert.NotContains(t, markupOf(t, page), "<img>")
		assert.NotContains(t, page, "\x1b")
	})
}

func TestAPageFitsAComment(t *testing.T) {
	for name, test := range map[string]struct {
		host func(i int, name string) provision.Result
		want string
	}{
		"each with its own diff": {func(i int, name string) provision.Result {
			return pendingHost(name, name, strings.Repeat(fmt.Sprintf("+%0200d\n", i), 300))
		}, "Other details, not shown, on"},
		"each with its own steps": {func(_ int, name string) provision.Result {
			host := pendingHost(name, name, "+a")
			host.Steps[0].Name = name
			return host
		}, "This page is cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			var hosts []provision.Result
			for i := range 300 {
				hosts = append(hosts, test.host(i, fmt.Sprintf("web-%034d.example.org", i)))
			}
			edit := &provision.Problem{Fault: provision.Refusal, Step: "old", Message: "step old has been edited", Checksum: strings.Repeat("a", 64)}
			page := pageOf(append(hosts, provision.Result{Host: "last", Status: provision.Refused, Reason: lockfile.Edited, Err: edit})...)
			assert.Less(t, len(page), 61_000)
			assert.Contains(t, markupOf(t, page), test.want)
			assert.Contains(t, page, "300 pending, 1 refused")
			assert.Contains(t, page, "accepts")
		})
	}
}
