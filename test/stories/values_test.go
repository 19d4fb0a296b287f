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
		v.settled = v.settled && (len(v.changed()) == 0 || e.Exit == 0)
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
	mayChange := e.changesHosts() && e.Exit != 2
	if mayChange && slices.Contains(e.chosen, v.host) {
		return
	}
	for _, path := range v.changed() {
		if note := inLedger(path) && strings.Contains(path, "/fleet/"); !note || !mayChange { // a fleet step's notes go to every host
			s.fail(strayWrite, "%s on %s", path, v.Name)
		}
	}
	if slices.Contains(e.hooks, "before "+v.Name+"\n") {
		s.fail(strayWrite, "a hook ran for %s", v.Name)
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
