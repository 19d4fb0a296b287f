package harness

import (
	"encoding/json"
	"slices"
	"strings"
)

// Report is what a command prints with --format json. It follows the manual,
// and shares no type with the code under test.
type Report struct {
	Hosts []HostReport
	Error string
	// Task and ID are set by run. An estate's has only Files, each of which has its File.
	Task, ID, File string
	Files          []Report
}

// HostReport is one host in a Report. Each command fills in its own fields.
type HostReport struct {
	Name, Gen, Status, Reason, Error, Note, Output string

	Hints, Warnings []string
	Marked          bool
	Task, ID        string
	Batch           int
	Steps           []struct{ Name, Status, Why string }
	Facts           map[string]any
	Errors          map[string]string
}

// ParseReport reads a command's standard output.
func ParseReport(stdout []byte) (report Report, err error) {
	err = json.Unmarshal(stdout, &report)
	return report, err
}

// Statuses returns each host's status and reason, as in "changed refused:busy"; or, for an estate, "a.toml: ok; b.toml: changed".
func (r Report) Statuses() string {
	var words []string
	for _, file := range r.Files {
		words = append(words, strings.TrimSpace(file.File+": "+file.Statuses()))
	}
	if words != nil {
		return strings.Join(words, "; ")
	}
	for _, host := range r.Hosts {
		words = append(words, host.statusAndReason())
	}
	return strings.Join(words, " ")
}

func (h HostReport) statusAndReason() string { return strings.TrimSuffix(h.Status+":"+h.Reason, ":") }

// Summary returns the host's status and its steps', as in "refused:interrupted a=done b=interrupted".
func (h HostReport) Summary() string {
	summary := h.statusAndReason()
	for _, step := range h.Steps {
		summary += " " + step.Name + "=" + step.Status
	}
	return summary
}

// StepsThat returns the names of the steps that have one of these statuses.
func (h HostReport) StepsThat(statuses ...string) (names []string) {
	for _, step := range h.Steps {
		if slices.Contains(statuses, step.Status) {
			names = append(names, step.Name)
		}
	}
	return names
}
