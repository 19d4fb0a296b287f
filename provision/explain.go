package provision

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
)

const (
	mayHoldSecrets = "not shown: it may hold secrets"
	// editsNamed is the most differences that a refusal's text lists.
	editsNamed = 20
)

// explainPending says why a step that has run on the host is to run again.
func explainPending(h *hostRun, index int) error {
	s, result := h.bound.steps[index], &h.report.Steps[index]
	switch {
	case h.bound.choices[s].unrun() || h.ledger.LastRun(s.Name).Checksum == "":
		return nil
	case result.Need == lockfile.Drifted && h.failedProbes[s.Name] != "":
		result.Causes = []Cause{{Kind: CauseProbe, Note: "its probe " + h.failedProbes[s.Name]}}
		return nil
	case result.Need == lockfile.Drifted:
		result.Causes = []Cause{filesDrifted}
		return nil
	}
	last, err := compareWithLastRun(h, s)
	if err != nil {
		return err
	}
	inputs, differ := last.inputs()
	result.Causes = slices.Concat(inputs, last.edits())
	if differ && result.Need == lockfile.Unknown && h.bound.wouldRun(s) { // whatever its secrets are
		result.Need, result.Uncertain, result.Note = lockfile.Changed, false, ""
	}
	return nil
}

var filesDrifted = Cause{Kind: CauseDrift, Note: "its files have been changed on the host"}

// noteProbe remembers how a probe that found drift ended.
func (h *hostRun) noteProbe(step string, status int, err error) {
	if h.failedProbes == nil {
		h.failedProbes = map[string]string{}
	}
	if h.failedProbes[step] = ""; err != nil {
		h.failedProbes[step] = err.Error()
	} else if status != 0 {
		h.failedProbes[step] = fmt.Sprintf("exited with status %d", status)
	}
}

// explainEdit asks the host what it ran. The refusal stands without the answer.
func explainEdit(h *hostRun, name string) *Problem {
	index, lock := h.bound.index(name), h.ledger.LastRun(name)
	edited := h.bound.steps[index]
	problem := &Problem{Fault: Refusal, Step: name, Checksum: lock.Checksum}
	if lock.Checksum == edited.checksum {
		problem.Message = fmt.Sprintf("step %s ran here as a once-step, and is now repeatable", name)
		return problem
	}
	problem.Message = fmt.Sprintf("step %s has been edited since it ran here", name)
	last, err := compareWithLastRun(h, edited)
	if err != nil {
		return problem
	} else if last.past.HasScript && strings.TrimSpace(last.past.Script) == edited.Script {
		problem.Message += ": its script is the same, and its files, shell, when, let or scope are not"
	}
	h.report.Steps[index].Causes = last.edits()
	problem.Detail = describeEdits(h.report.Steps[index].Causes)
	return problem
}

// describeEdits quotes no value but whole, so that the text can still be masked.
func describeEdits(causes []Cause) string {
	var lines []string
	diff := ""
	for _, cause := range causes {
		if cause.Kind == CauseScript {
			diff = cause.Diff
			continue
		}
		before, after := cause.Old, cause.New
		cause.Old, cause.New = nil, nil
		line := cause.String()
		if before != nil {
			line += "\n-" + strings.ReplaceAll(*before, "\n", "\n-")
		}
		if after != nil {
			line += "\n+" + strings.ReplaceAll(*after, "\n", "\n+")
		}
		lines = append(lines, line)
	}
	if extra := len(lines) - editsNamed; extra > 0 {
		lines = append(lines[:editsNamed], "and "+plaintext.Counted(extra, "more file"))
	}
	return strings.TrimSpace(strings.Join(append(lines, diff), "\n"))
}
