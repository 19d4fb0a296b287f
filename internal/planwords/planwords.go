// Package planwords is the one wording of a plan, which each front end lays out in its own way.
package planwords

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

const filesListed = 30

// ProbeLines is how many lines of a probe's output are shown.
const ProbeLines = 20

// Steps returns the steps that a pending host has something to do about.
func Steps(result provision.Result, through string) []provision.StepResult {
	if last := slices.IndexFunc(result.Steps, func(s provision.StepResult) bool { return s.Name == through }); last >= 0 {
		result.Steps = result.Steps[:last+1]
	}
	return slices.DeleteFunc(slices.Clone(result.Steps), func(s provision.StepResult) bool {
		return s.Status == provision.StepDone || s.Need == lockfile.Done
	})
}

// Detail is one thing that a plan says of a step. Its text is fit for a terminal.
type Detail struct{ Line, Diff string }

// Details says why a step runs, and then what it is given and what it installs.
func Details(step provision.StepResult) []Detail {
	newDetail := func(line, diff string) Detail {
		return Detail{plaintext.Shorten(strings.ReplaceAll(plaintext.Clean(line), "\n", " ")), plaintext.Escape(diff)}
	}
	var details, files []Detail
	listed := map[string]bool{}
	for _, file := range step.Files {
		files, listed[file.Dest] = append(files, newDetail(file.Dest+": "+file.Summary, file.Diff)), true
	}
	lets := maps.Clone(step.Vars)
	for _, cause := range step.Causes {
		if items := changedItems(cause.Old, cause.New); items != "" {
			details = append(details, newDetail(provision.Cause{Kind: cause.Kind, Name: cause.Name, Change: cause.Change}.String(), items))
		} else if cause.Kind != provision.CauseFile {
			details = append(details, newDetail(cause.String(), cmp.Or(cause.Diff, quoted(cause.Output))))
		} else if !listed[cause.Name] && cause.Change == provision.WasRemoved { // which is not to say from the host
			files = append(files, newDetail(cause.Name+": no longer in the step", ""))
		} else if !listed[cause.Name] {
			files = append(files, newDetail(cause.String(), ""))
		}
		if cause.Kind == provision.CauseVar && cause.New != nil {
			delete(lets, cause.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lets)) {
		details = append(details, newDetail(name+" = "+plaintext.CompactJSON(lets[name]), ""))
	}
	if extra := len(files) - filesListed; extra > 0 {
		files = append(files[:filesListed], Detail{Line: "and " + plaintext.Counted(extra, "file") + " more"})
	}
	return append(details, files...)
}

// quoted marks the lines of a probe's output, so that none passes for a line of a diff.
func quoted(output string) string {
	if output == "" {
		return ""
	}
	return "| " + strings.Join(plaintext.FirstLines(output, ProbeLines), "\n| ")
}

// Title says what the host does about a step, such as "run", and why.
func Title(host string, step provision.StepResult) (verb, why string) {
	verb, why = "run", string(step.Need)
	switch {
	case step.Status == provision.StepSkipped:
		verb, why = "skip", "its when is false"
	case step.On != "" && step.On != host:
		verb, why = "wait for", "it runs once, on "+step.On
	case step.Status != provision.StepPending:
		why = string(step.Status) + " last time"
	case step.Uncertain:
		verb = "maybe run"
	case step.On != "":
		why += "; here, once for the fleet"
	}
	if step.Need == lockfile.Unknown {
		why = step.Note
	} else if step.Note != "" {
		why += "; " + step.Note
	}
	return verb, plaintext.Clean(why)
}
