package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

const (
	filesListed   = 30
	planDiffLines = 200
)

// Plan shows what provision would do. Hosts with the same plan share it.
func (p *Printer) Plan(run *fleet.Report) {
	if p.Format == Markdown {
		p.planPage(run)
		return
	}
	p.show(run, func(run *fleet.Report) string {
		var text strings.Builder
		for _, same := range lists.GroupBy(run.Hosts, func(r provision.Result) string { return p.planOf(r, run.Through) }) {
			names := lists.Map(same.Items, hostOf)
			heading := p.out.some(names, 5)
			if same.Items[0].Status == provision.Pending { // the operator will want to know which
				heading = p.out.names(names, 12)
			}
			verdict, steps, _ := strings.Cut(same.Key, "\n")
			text.WriteString(p.out.headed(heading, verdict) + "\n" + steps)
		}
		return text.String()
	})
}

func (p *Printer) planOf(result provision.Result, through string) string {
	status := p.out.paint(colourOf(result.Status), string(result.Status))
	if result.Status != provision.Pending {
		return strings.TrimSuffix(status+", "+plaintext.Clean(Summarize(provision.Result{
			Generation: result.Generation, Reason: result.Reason, Err: result.Err, Note: result.Note,
		})), ", ") + "\n"
	}
	var text strings.Builder
	text.WriteString(strings.TrimSuffix(status+", "+plaintext.Clean(result.Note), ", ") + "\n")
	for _, step := range stepsToShow(result, through) {
		text.WriteString(p.out.fit("  "+p.stepLine(result.Host, step), "    ") + "\n")
		for _, detail := range detailsOf(step) {
			text.WriteString(p.fitDetail("      "+detail.line) + "\n")
			if detail.diff != "" {
				text.WriteString(indent("        ", paintDiff(p.out, plaintext.FirstLines(detail.diff, planDiffLines))...))
			}
		}
	}
	return text.String()
}

// fitDetail breaks no quoted value, in which a space matters. A new one goes under the old.
func (p *Printer) fitDetail(line string) string {
	if !strings.Contains(line, `"`) {
		return p.out.fit(line, "  ")
	} else if p.out.Size != nil && columnsOf(line) > p.out.width() {
		return strings.Replace(line, `" -> "`, "\"\n        -> \"", 1)
	}
	return line
}

// stepsToShow returns the steps that a pending host has something to do about.
func stepsToShow(result provision.Result, through string) []provision.StepResult {
	if last := slices.IndexFunc(result.Steps, func(s provision.StepResult) bool { return s.Name == through }); last >= 0 {
		result.Steps = result.Steps[:last+1]
	}
	return slices.DeleteFunc(slices.Clone(result.Steps), func(s provision.StepResult) bool {
		return s.Status == provision.StepDone || s.Need == lockfile.Done
	})
}

// detail is one thing that a plan says of a step. Its text is fit for a terminal.
type detail struct{ line, diff string }

// detailsOf says why a step runs, and then what it is given and what it installs.
func detailsOf(step provision.StepResult) []detail {
	newDetail := func(line, diff string) detail {
		return detail{plaintext.Shorten(strings.ReplaceAll(plaintext.Clean(line), "\n", " ")), plaintext.Escape(diff)}
	}
	var details, files []detail
	listed := map[string]bool{}
	for _, file := range step.Files {
		files, listed[file.Dest] = append(files, newDetail(file.Dest+": "+file.Summary, file.Diff)), true
	}
	lets := maps.Clone(step.Vars)
	for _, cause := range step.Causes {
		if cause.Kind != provision.CauseFile {
			details = append(details, newDetail(cause.String(), cause.Diff))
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
		files = append(files[:filesListed], detail{line: "and " + plaintext.Counted(extra, "file") + " more"})
	}
	return append(details, files...)
}

func (p *Printer) stepLine(host string, step provision.StepResult) string {
	verb, colour, why := describeStep(host, step)
	return fmt.Sprintf("%s %s (%s)", p.out.paint(colour, verb), step.Name, why)
}

func describeStep(host string, step provision.StepResult) (verb string, colour style, why string) {
	verb, colour, why = "run", yellow, string(step.Need)
	switch {
	case step.Status == provision.StepSkipped:
		verb, colour, why = "skip", cyan, "its when is false"
	case step.On != "" && step.On != host:
		verb, colour, why = "wait for", cyan, "it runs once, on "+step.On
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
	return verb, colour, plaintext.Clean(why)
}
