package stories

import (
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/site"
)

// Invariant 1: no once-step has run twice, nor a task's step twice for one id, and no lock lacks its effect.
const (
	ranTwice        verdict = "1: a once-step ran twice"
	fleetRanTwice   verdict = "1: a fleet step ran on two hosts"
	falseLock       verdict = "1: a lock lacks its effect"
	falseSkip       verdict = "1: a step was locked as skipped where its when holds"
	falseElsewhere  verdict = "1: a fleet step was locked as done elsewhere, and ran nowhere"
	falseAdoption   verdict = "1: adopt locked a step that a managed host lacks, and --limit did not name the host"
	builtOnNothing  verdict = "1: a step ran before one that its file requires"
	wentPastFailure verdict = "1: a script went on after a command failed"
)

// attempt is how a step's latest attempt on a host ended, by the journal.
type attempt int

const (
	none attempt = iota // it never began, or the operator has asked for it again
	begun
	failed
	finished
)

// cutShort returns the steps that began, and that nobody has settled.
func (h *host) cutShort() (steps []string) {
	for step, how := range h.attempts {
		if how == begun && !h.vouched[step] {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	return steps
}

// spent is whether a once-step must not start on the host.
func (h *host) spent(step string) bool {
	return h.attempts[step] == begun || h.done(step)
}

func (h *host) done(step string) bool { return h.attempts[step] == finished || h.vouched[step] }

func (s *story) checkOnceSteps(e *event) {
	for _, v := range e.visits {
		if slices.Contains(e.chosen, v.host) && v.loggedIn {
			s.heedOperator(e, v)
		}
	}
	s.repeatsAllowed = s.repeatsAllowed || e.runsSteps() && (e.allows("moved") || e.allows("dropped"))
	spentBefore := map[string]bool{}
	for _, step := range s.instances() {
		spentBefore[step.key] = len(s.spentOn(step.key)) > 0 || slices.Contains(s.doneOnLostHosts, step.key)
	}
	for _, v := range e.visits {
		for _, line := range v.journal {
			s.follow(e, v, line)
		}
	}
	s.checkFleetSteps(e, spentBefore)
	for _, adopted := range []bool{true, false} { // another host's lock may rest on an adoption
		for _, v := range e.visits {
			for _, lock := range locksIn(v.files) {
				if v.before[lock.path].Text != v.files[lock.path].Text && adopted == (lock.fields["how"] == "adopted") {
					s.checkLock(e, v, lock)
				}
			}
		}
	}
}

// heedOperator records what the operator has said of a host's steps.
func (s *story) heedOperator(e *event, v visit) {
	switch {
	case e.verb == "resolve":
		for _, step := range v.cutShort() {
			if !settles(e, v, step) {
				continue
			}
			v.vouched[step] = e.has("--done")
			if e.has("--retry") && len(v.changed()) > 0 {
				v.attempts[step] = none
			}
		}
	case e.verb == "provision" && e.allows("moved") && generation(v.before, e.file) == "":
		for _, step := range s.instances() {
			if slices.Contains(e.file.AllSteps(), step.Step) {
				v.attempts[step.key], v.vouched[step.key] = none, false
			}
		}
	case e.verb == "run" && e.allows("moved"):
		for _, step := range s.instances() {
			if _, run := splitKey(step.key); run == e.run && v.before[step.lock].Text == "" && v.done(step.key) {
				v.attempts[step.key], v.vouched[step.key] = none, false
			}
		}
	}
}

// settles reports whether a resolve is about a step. Unless it names a run, it takes in the one that has marked the host.
func settles(e *event, v visit, key string) bool {
	_, run := splitKey(key)
	marker, _ := markOf(v.before, e.file.Ledger())
	return run == e.run || e.run == taskRun{} && run == marker
}

func (s *story) follow(e *event, v visit, line journalLine) {
	switch line.event {
	case "start":
		if step := s.step(line.step); step != nil && !step.Repeatable && v.spent(line.step) {
			s.fail(ranTwice, "%s on %s", line.step, v.Name)
		}
		s.checkRequired(e, v, line.step)
		v.succeeded[line.step] = v.succeeded[line.step] || v.vouched[line.step]
		v.attempts[line.step], v.vouched[line.step] = begun, false
	case "fail":
		v.attempts[line.step] = failed
	case "finish":
		if v.attempts[line.step] == failed {
			s.fail(wentPastFailure, "%s on %s", line.step, v.Name)
		}
		v.attempts[line.step], v.succeeded[line.step] = finished, true
	}
}

// spentOn returns the hosts on which a step must not start again.
func (s *story) spentOn(step string) []*host {
	return slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool { return !h.spent(step) })
}

// checkFleetSteps looks at those that have just started. One that failed may be tried on another host.
func (s *story) checkFleetSteps(e *event, spentBefore map[string]bool) {
	for _, v := range e.visits {
		for _, name := range v.steps("start") {
			if s.step(name).Fleet && !s.repeatsAllowed && (spentBefore[name] || len(s.spentOn(name)) > 1) {
				s.fail(fleetRanTwice, "%s on %s", name, v.Name)
			}
		}
	}
}

// checkRequired is for a step that starts.
func (s *story) checkRequired(e *event, v visit, name string) {
	if s.site.Base == nil || e.allows("requires") || !slices.Contains(s.site.Main.Steps, s.step(name)) {
		return
	}
	for _, required := range s.site.Base.Steps {
		conditional := required.When != nil || required.UntilDone || required.Fleet
		if required.Scripted && !conditional && !v.done(required.Name) && !v.succeeded[required.Name] {
			s.fail(builtOnNothing, "%s on %s, which lacks %s", name, v.Name, required.Name)
		}
	}
}

// checkLock judges a lock that the command wrote.
func (s *story) checkLock(e *event, v visit, l lock) {
	s.tally["a lock was checked"]++
	step := s.step(l.step)
	switch {
	case step == nil: // resolve can lock one that has left the file
	case l.fields["how"] == "adopted":
		s.checkAdoption(e, v, step)
		v.vouched[l.step] = true
	case l.fields["elsewhere"] == "true":
		ran := slices.ContainsFunc(s.hosts, func(h *host) bool { return h.done(l.step) }) || slices.Contains(s.doneOnLostHosts, l.step)
		if !ran && !s.repeatsAllowed {
			s.fail(falseElsewhere, "%s on %s", l.path, v.Name)
		}
	case l.fields["skipped"] == "true":
		if step.AppliesTo(v.values) {
			s.fail(falseSkip, "%s on %s", l.path, v.Name)
		}
	case step.Scripted && !v.done(l.step):
		s.fail(falseLock, "%s on %s", l.path, v.Name)
	}
}

func (s *story) checkAdoption(e *event, v visit, step *site.Step) {
	if e.verb != "adopt" {
		s.fail(falseLock, "%s on %s is locked as adopted", step.Name, v.Name)
	}
	if v.done(step.Name) || generation(v.before, e.file) == "" || slices.Contains(strings.Split(e.value("--limit"), ","), v.Name) {
		return
	}
	peerHasIt := slices.ContainsFunc(e.visits, func(peer visit) bool {
		sameGeneration := generation(peer.before, e.file) == generation(v.before, e.file)
		return sameGeneration && slices.Contains(e.chosen, peer.host) && peer.loggedIn && peer.attempts[step.Name] == finished && isLocked(peer.before, e.file, step)
	})
	if v.attempts[step.Name] == failed || peerHasIt && !step.Fleet && !isLocked(v.before, e.file, step) {
		s.fail(falseAdoption, "%s on %s", step.Name, v.Name)
	}
}
