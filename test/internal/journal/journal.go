// Package journal checks the promise against a record that steps keep themselves,
// apart from any ledger.
package journal

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A Journal has lines of "EVENT STEP PID". Steps append start, and then finish or
// fail; the operator appends asked before a resolve --retry, and a host that has gone
// past a fleet step appends past.
type Journal string

// Verdict lists the ways in which the promise was broken.
type Verdict struct{ Twice, Overlaps, FalseLocks, Early []string }

// Finished reports whether the step's latest attempt reached its last line.
func (j Journal) Finished(step string) bool {
	return strings.LastIndex(string(j), "finish "+step+" ") > strings.LastIndex(string(j), "start "+step+" ")
}

// Starts counts the attempts.
func (j Journal) Starts() int { return strings.Count(string(j), "start ") }

// Answer returns the flag of a truthful resolve, given the journal's file.
func Answer(t *testing.T, path, step string) string {
	text, err := os.ReadFile(path)
	if !assert.NoError(t, err) || Journal(text).Finished(step) {
		return "--done"
	}
	return Retry(t, path, step)
}

// Retry enters in the journal's file that the step is asked for again, and returns the flag that asks.
func Retry(t *testing.T, path, step string) string {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if assert.NoError(t, err) {
		defer file.Close()
		fmt.Fprintln(file, "asked", step)
	}
	return "--retry"
}

// Judge also holds the steps that have locks against the journal.
func (j Journal) Judge(locks []string) Verdict {
	var v Verdict
	spent, finished, latest := map[string]bool{}, map[string]bool{}, ""
	for line := range strings.Lines(string(j)) {
		event, attempt, _ := strings.Cut(strings.TrimSpace(line), " ")
		step, _, _ := strings.Cut(attempt, " ")
		switch event {
		case "start":
			if spent[step] {
				v.Twice = append(v.Twice, attempt)
			}
			spent[step], latest = true, attempt
		case "asked":
			spent[step] = false
		case "past":
			if !finished[step] {
				v.Early = append(v.Early, attempt)
			}
		default:
			if attempt != latest {
				v.Overlaps = append(v.Overlaps, fmt.Sprint(attempt, " with ", latest))
			}
			spent[step], finished[step] = event == "finish", event == "finish"
		}
	}
	for _, step := range locks {
		if !j.Finished(step) {
			v.FalseLocks = append(v.FalseLocks, step)
		}
	}
	return v
}
