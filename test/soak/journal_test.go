package soak

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A journal records what really ran, independently of the ledger. Each
// line is "EVENT STEP PID". Steps append start, and then finish or fail; the
// operator appends asked before a resolve --retry, and a host that has gone past a
// fleet step appends past.
type journal string

// verdict lists the ways in which the promise was broken.
type verdict struct{ twice, overlaps, falseLocks, early []string }

// finished reports whether the step's latest attempt reached its last line.
func (j journal) finished(step string) bool {
	return strings.LastIndex(string(j), "finish "+step+" ") > strings.LastIndex(string(j), "start "+step+" ")
}

// answer returns the flag of a truthful resolve. It enters a retry in the journal.
func answer(t *testing.T, path, step string) string {
	text, err := os.ReadFile(path)
	if !assert.NoError(t, err) || journal(text).finished(step) {
		return "--done"
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if assert.NoError(t, err) {
		defer file.Close()
		fmt.Fprintln(file, "asked", step)
	}
	return "--retry"
}

func (j journal) judge(locks []string) verdict {
	var v verdict
	spent, finished, latest := map[string]bool{}, map[string]bool{}, ""
	for line := range strings.Lines(string(j)) {
		event, attempt, _ := strings.Cut(strings.TrimSpace(line), " ")
		step, _, _ := strings.Cut(attempt, " ")
		switch event {
		case "start":
			if spent[step] {
				v.twice = append(v.twice, attempt)
			}
			spent[step], latest = true, attempt
		case "asked":
			spent[step] = false
		case "past":
			if !finished[step] {
				v.early = append(v.early, attempt)
			}
		default:
			if attempt != latest {
				v.overlaps = append(v.overlaps, fmt.Sprint(attempt, " with ", latest))
			}
			spent[step], finished[step] = event == "finish", event == "finish"
		}
	}
	for _, step := range locks {
		if !j.finished(step) {
			v.falseLocks = append(v.falseLocks, step)
		}
	}
	return v
}

func TestTheJudgeSeesEachBreach(t *testing.T) {
	for text, want := range map[string]verdict{
		"start a 1,finish a 1,start b 2":                   {},
		"start a 1,fail a 1,start a 2,finish a 2":          {},
		"start a 1,asked a,start a 2,finish a 2":           {},
		"start a 1,start a 2,finish a 2":                   {twice: []string{"a 2"}},
		"start a 1,finish a 1,start a 2,finish a 2":        {twice: []string{"a 2"}},
		"start a 1,asked a,start a 2,start a 3,finish a 3": {twice: []string{"a 3"}},
		"start a 1,start b 2,finish a 1":                   {overlaps: []string{"a 1 with b 2"}},
		"start a 1,fail a 1":                               {falseLocks: []string{"a"}},
		"start a 1,finish a 1,past a 2":                    {},
		"start a 1,past a 2,finish a 1":                    {early: []string{"a 2"}},
		"asked b":                                          {falseLocks: []string{"a"}},
	} {
		assert.Equal(t, want, journal(strings.ReplaceAll(text, ",", "\n")).judge([]string{"a"}), text)
	}
}
