package report

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/provision"
)

func onTerminal() (*Printer, *bytes.Buffer) {
	screen := new(bytes.Buffer)
	stream := Stream{Writer: screen, Size: func() (int, int) { return 80, 24 }}
	return New(stream, stream, Options{}), screen
}

func longName(i int) string {
	return fmt.Sprintf("web%03d.frontend.production.eu-central1.example.org", i)
}

func TestWrapBreaksProseAndNoCommand(t *testing.T) {
	for line, want := range map[string]string{
		"  one two three four five":                  "  one two three four\n    five",
		"fix it, then: sub provision --var 'a=b  c'": "fix it, then:\n  sub provision --var 'a=b  c'",
		"compare with ssh -v web1.example.org true":  "compare with\n  ssh -v web1.example.org true",
		"to get it, run: sub add users lines":        "to get it, run:\n  sub add users lines",
		`add this line: accepts = ["a", "b"]`:        "add this line:\n  accepts = [\"a\", \"b\"]",
	} {
		assert.Equal(t, want, wrap(line, "  ", 20))
		assert.Equal(t, line, Stream{}.fit(line, "  "), "a pipe")
	}
}

func TestReportsOfLongNamesFitATerminal(t *testing.T) {
	for _, count := range []int{3, 300} {
		run := &fleet.Report{Generation: "g"}
		for i := range count {
			result := provision.Result{Host: longName(i), Generation: "g", Status: provision.Pending}
			result.Steps = []provision.StepResult{{Name: "install-the-packages", Status: provision.StepPending}}
			if i%2 == 1 {
				result.Status, result.Err = provision.Failed, &provision.Problem{Fault: provision.StepExited, Step: "a", Message: strings.Repeat("word ", 20)}
			}
			run.Hosts = append(run.Hosts, result)
		}
		for _, show := range []func(*Printer, *fleet.Report){(*Printer).Outcome, (*Printer).Plan, (*Printer).Status} {
			p, screen := onTerminal()
			show(p, run)
			assert.Less(t, strings.Count(screen.String(), "\n"), 24, screen.String())
			for line := range strings.Lines(screen.String()) {
				assert.True(t, columnsOf(line) <= 80 || strings.HasPrefix(strings.TrimSpace(line), "sub "), line)
			}
		}
	}
}

func TestWaitingHostsDoNotHideTheOneThatWorks(t *testing.T) {
	p, _ := onTerminal()
	p.Event(fleet.Event{Kind: fleet.RunBegan, Hosts: 300})
	defer p.Event(fleet.Event{Kind: fleet.RunEnded})
	for i := range 299 {
		p.Event(fleet.Event{Kind: fleet.Waiting, Host: longName(i), Text: "step join reads " + longName(299)})
	}
	p.Event(fleet.Event{Kind: fleet.StepBegan, Host: longName(299), Step: "make-the-key-of-the-cluster"})
	var lines []string
	p.Paused(func() { lines = p.progress.frame(80, 24) })
	assert.Regexp(t, `web299.*….*  make-the-key-of-the-cluster$`, lines[1])
	assert.Equal(t, []string{"  299 hosts waiting: step join reads", "    " + longName(299)}, lines[2:])
}

func TestHostsShareABlockOfFactsOnlyOnATerminal(t *testing.T) {
	report := &fleet.QueryReport{Facts: []string{"motd"}}
	for _, name := range []string{"a", "b"} {
		report.Hosts = append(report.Hosts, fleet.Answers{Host: name, Facts: map[string]any{"motd": "x\ny"}})
	}
	const block = "  gen   -\n  motd  x\n        y\n"
	p, screen := onTerminal()
	p.Facts(report)
	assert.Equal(t, "a, b\n"+block, screen.String())
	p, piped, _ := capture()
	p.Facts(report)
	assert.Equal(t, "a\n"+block+"b\n"+block, piped.String())
}

func TestAPlansCausesFitATerminal(t *testing.T) {
	before, after := strings.Repeat("a ", 25), strings.Repeat("b ", 25)
	p, screen := onTerminal()
	p.Plan(&fleet.Report{Hosts: []provision.Result{{Host: "web1", Status: provision.Pending, Steps: []provision.StepResult{{
		Name: "app", Status: provision.StepPending, Need: "changed",
		Causes: []provision.Cause{{Kind: provision.CauseVar, Name: "v", Change: provision.WasChanged, Old: &before, New: &after}},
		Files:  []provision.FileChange{{Dest: "/var/www/site/assets/old/index.html", Summary: "no longer in the step; stays without prune = true"}},
	}}}}})
	assert.Contains(t, screen.String(), fmt.Sprintf("      var v: %q\n        -> %q\n", before, after))
	assert.Contains(t, screen.String(), "stays without\n        prune = true\n")
}
