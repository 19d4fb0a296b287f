package stories

import (
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/site"
)

// Invariant 2: after provision or run exits 0, a plan is empty, and the run did nothing that its plan had not named.
const (
	unplanned   verdict = "2: a run did what its plan had not named"
	planIsLeft  verdict = "2: a run exited 0, and a plan is not empty"
	workIsLeft  verdict = "2: a run exited 0, and a host is not as the file says"
	leftDrained verdict = "2: a run exited 0, and a host is out of service"
)

// checkPlanned holds what the hosts show of a run against the plan that was made just before it.
func (s *story) checkPlanned(plan, run *event) {
	for _, v := range run.visits {
		var named, paths []string
		for _, h := range plan.report.allHosts() {
			if s.host(h.Name) == v.host {
				named = append(named, h.StepsThat("pending", "failed", "interrupted")...)
			}
		}
		for _, step := range s.stepsAtStake(run.command) {
			// The one repair: a later step of this run wrote to a step's file.
			if slices.ContainsFunc(v.journal, func(line journalLine) bool { return slices.Contains(step.Paths(), line.path) }) {
				named = append(named, step.Name)
			}
			if slices.Contains(named, step.Name) {
				paths = append(append(paths, step.Paths()...), step.Scribbles)
			}
		}
		for _, key := range v.steps("start") {
			if step, _ := splitKey(key); !slices.Contains(named, step) {
				s.fail(unplanned, "%s ran on %s", step, v.Name)
			}
		}
		for _, path := range v.changed() {
			if !inLedger(path) && !strings.HasPrefix(path, "story/") && !slices.Contains(paths, path) {
				s.fail(unplanned, "%s changed on %s", path, v.Name)
			}
		}
	}
}

// checkUpToDate compares the hosts with the file, without asking sub.
func (s *story) checkUpToDate(run *event) {
	for _, v := range run.visits {
		if !slices.Contains(run.chosen, v.host) || !s.takes(run, v) {
			continue
		}
		for _, file := range s.filesOf(run.command) {
			for _, step := range s.stepsOf(run.command, file) {
				s.checkStepDone(run, v, file, step)
			}
		}
		hooks := slices.DeleteFunc(slices.Clone(run.hooks), func(line string) bool { return !strings.HasSuffix(line, " "+v.Name+"\n") })
		if len(hooks) > 0 && !strings.HasSuffix(hooks[len(hooks)-1], "after "+v.Name+"\n") {
			s.fail(leftDrained, "%q", hooks)
		}
		if marker, marked := markOf(v.files, run.file.Ledger()); run.verb == "run" && marked {
			s.fail(leftDrained, "%s is marked by %s", v.Name, marker)
		}
		v.settled = v.settled || run.verb == "provision" && !run.has("--through") && len(s.filesOf(run.command)) == len(s.site.Files())
	}
}

// takes is false for a host that the run's file leaves alone.
func (*story) takes(run *event, v visit) bool {
	gen := generation(v.before, run.file)
	return gen == run.file.Gen || gen == "" && run.verb == "provision" && (run.file.Claims || run.has("--claim"))
}

func (s *story) checkStepDone(run *event, v visit, file *site.File, step *site.Step) {
	switch {
	case step.Task != "":
		s.checkTaskStepDone(v, s.instanceOf(step, run.run))
		return
	case !step.Repeatable:
		if !isLocked(v.files, file, step) {
			s.fail(workIsLeft, "%s has no lock on %s", step.Name, v.Name)
		}
		return
	case !step.AppliesTo(v.values):
		return
	case step.UntilDone:
		if !v.has(step.Effect()) {
			s.fail(workIsLeft, "%s lacks %s, so the when of %s holds", v.Name, step.Effect(), step.Name)
		}
		return
	case step.Scripted && slices.Contains(run.flags["--rerun"], step.Name) && !slices.Contains(v.steps("finish"), step.Name):
		s.fail(workIsLeft, "%s was not run again on %s", step.Name, v.Name)
	case step.Scripted && !v.vouched[step.Name]:
		s.compare(workIsLeft, v.host, step.Effect(), step.WantEffect(s.site, v.values))
	}
	for _, entry := range step.Entries {
		for path, want := range entry.Want(s.site, step, v.values) {
			s.compare(workIsLeft, v.host, path, want)
		}
		for _, path := range entry.Gone() {
			// A folder's file is pruned only by the step, and in the ledger, that has a record of it.
			if v.has(path) && (entry.Kind == site.Absent || !s.recordsSplit && !v.isOriginal(path)) {
				s.fail(workIsLeft, "%s still has %s", v.Name, path)
			}
		}
	}
}

func (s *story) compare(why verdict, h *host, path, want string) {
	s.tally["a file was compared"]++
	if got := h.files[path].Text; got != want {
		s.fail(why, "%s on %s is %q, and should be %q", path, h.Name, got, want)
	}
}

// checkNothingLeft makes the run's plan again.
func (s *story) checkNothingLeft(run *event) {
	if slices.ContainsFunc(run.chosen, (*host).Down) { // it went down after its last reply
		return
	}
	plan := s.sub(run.asPlan("--rerun"))
	for _, h := range plan.report.allHosts() {
		if h.Status != "ok" && h.Status != "skipped" {
			s.fail(planIsLeft, "%s: %s", h.Name, h.Summary())
		}
	}
	if plan.Exit != 0 || len(plan.report.Hosts) == 0 {
		s.fail(planIsLeft, "it exited %d", plan.Exit)
	}
}
