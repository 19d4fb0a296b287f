package stories

import (
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/test/internal/harness"
)

// Invariant 5: the same values from another source or spelling choose the same hosts and give the
// same bytes, or an error. Package site says what they mean, so each spelling is held to that.
const (
	otherHosts   verdict = "5: a command chose other hosts than its values mean"
	strayWrite   verdict = "5: a command changed a host that it was to leave alone"
	otherBytes   verdict = "5: a step got other values than the file means"
	ranAgainst   verdict = "5: a step ran where its when is false"
	needlessWork verdict = "5: a run changed a host though no value had changed"
	outOfOrder   verdict = "5: a task did not take the hosts in its order"
	otherResult  verdict = "5: a test's result is not what its values mean"
)

func (s *story) checkValues(e *event) {
	s.checkChosen(e)
	for _, v := range e.visits {
		s.checkLeftAlone(e, v)
		for _, name := range v.steps("start") {
			if !s.step(name).AppliesTo(v.values) {
				s.fail(ranAgainst, "%s on %s", name, v.Name)
			}
		}
		for _, name := range v.steps("finish") {
			s.checkBytes(v, name)
		}
		if v.settled && e.verb == "provision" && !e.has("--rerun") {
			s.tally["a settled host was provisioned again"]++
			if changed := slices.DeleteFunc(v.changed(), inLedger); len(changed) > 0 {
				s.fail(needlessWork, "%s on %s", changed, v.Name)
			}
		}
		v.settled = v.settled && (len(v.changed()) == 0 || e.Exit == 0) && (e.verb != "run" || len(v.steps("scribble")) == 0)
	}
	for _, result := range e.report.Results {
		h := s.host(result.Host)
		if h != nil && !h.Down() && result.OK != (result.Test != "chosen" || s.site.Tested.Holds(h.values)) {
			s.fail(otherResult, "%s on %s", result.Test, h.Name)
		}
	}
}

// checkChosen compares the hosts of a report. That no other was changed is seen on the hosts.
func (s *story) checkChosen(e *event) {
	reported := lists.Map(e.report.Hosts, func(h harness.HostReport) *host { return s.host(h.Name) })
	if s.site.DropsUnreachable { // a host that is down may count all the same
		reported = slices.DeleteFunc(reported, func(h *host) bool { return h != nil && h.Down() && !slices.Contains(e.chosen, h) })
	}
	if len(reported) > 0 && !slices.Equal(reported, e.chosen) {
		s.fail(otherHosts, "it should have chosen %s", lists.Map(e.chosen, func(h *host) string { return h.Name }))
	}
}

func (s *story) checkLeftAlone(e *event, v visit) {
	mayChange := e.changesHosts() && e.Exit != 2 && !v.values.Unmanaged
	if v.values.Unmanaged && e.changesHosts() {
		s.tally["an unmanaged host was left alone"]++
	}
	if mayChange && slices.Contains(e.chosen, v.host) {
		return
	}
	for _, path := range v.changed() {
		if note := inLedger(path) && strings.Contains(path, "/fleet/"); !note || !mayChange { // a fleet step's notes go to every host
			s.fail(strayWrite, "%s on %s", path, v.Name)
		}
	}
	if slices.ContainsFunc(e.hooks, func(line string) bool { return strings.HasSuffix(line, " "+v.Name+"\n") }) {
		s.fail(strayWrite, "a hook ran for %s", v.Name)
	}
}

// checkOrder is for a run that stops at the first failure. A host begins only once those before it are through, unless it was marked.
func (s *story) checkOrder(e *event) {
	task := e.file.Task(e.run.task)
	if e.verb != "run" || task.Order == nil || e.file.ToleratesFailure {
		return
	}
	for _, later := range e.visits {
		if len(later.journal) == 0 || isMarked(later.before) {
			continue
		}
		for _, earlier := range e.visits {
			if !slices.Contains(e.chosen, earlier.host) || !s.takes(e, earlier) || task.Order.Rank(earlier.values) >= task.Order.Rank(later.values) {
				continue
			}
			s.tally["an order was checked"]++
			for _, step := range task.Steps {
				if key := s.instanceOf(step, e.run).key; step.When == nil && !step.Fleet && !earlier.done(key) {
					s.fail(outOfOrder, "%s began, and %s lacks %s", later.Name, earlier.Name, key)
				}
			}
			if len(earlier.journal) > 0 && later.JournalTime().Before(earlier.JournalTime()) {
				s.fail(outOfOrder, "%s ended before %s", later.Name, earlier.Name)
			}
		}
	}
}

// checkBytes is for a step that has just finished.
func (s *story) checkBytes(v visit, name string) {
	step := s.step(name)
	s.compare(otherBytes, v.host, step.Effect(), step.WantEffect(s.site, v.values))
	for _, entry := range step.Entries {
		for path, want := range entry.Want(s.site, step, v.values) {
			if !slices.ContainsFunc(v.journal, func(line journalLine) bool { return line.path == path }) {
				s.compare(otherBytes, v.host, path, want)
			}
		}
	}
}
