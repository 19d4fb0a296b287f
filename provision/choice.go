package provision

import (
	"maps"
	"slices"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// choice is what a host does with a step that is decided late. With no flag, it runs it.
type choice struct {
	skipped   bool // its When is false
	elsewhere bool // it is a fleet step, and has finished
	later     bool // a dry run cannot tell
	unread    bool // the run stops short of it, and lacks its inputs
	vars      inventory.Vars
	dropped   bool // the host is past it, and vars has been let go
	// chosen is the host of a fleet step, in a dry run that knows it.
	chosen string
}

// unrun is whether a once-step needs only its lock.
func (c choice) unrun() bool { return c.skipped || c.elsewhere }

func (b *binding) undecided(s *step) bool {
	_, decided := b.choices[s]
	return s.decidedLate() && !decided
}

// runs reports whether the step, where it is pending, is known to run here, and with what.
func (b *binding) runs(s *step) bool { return b.wouldRun(s) && !b.lacksSecrets(s) }

// wouldRun is runs, were the secrets at hand.
func (b *binding) wouldRun(s *step) bool {
	return !b.undecided(s) && !b.choices[s].unrun() && !b.choices[s].later && !b.choices[s].unread
}

// hostFor returns the host with a step's own vars.
func (b *binding) hostFor(s *step) inventory.Host {
	host := b.host
	if vars := b.choices[s].vars; len(vars) > 0 {
		host.Vars = inventory.Vars{}
		maps.Copy(host.Vars, b.host.Vars)
		maps.Copy(host.Vars, vars)
	}
	return host
}

// copied returns a binding that one run may change.
func (b *binding) copied() *binding {
	own := *b
	own.choices, own.rendered = maps.Clone(b.choices), maps.Clone(b.rendered)
	return &own
}

func (b *binding) choose(s *step, made choice) error {
	if b.choices == nil {
		b.choices = map[*step]choice{}
	}
	if b.choices[s] = made; !b.runs(s) {
		return nil
	}
	return b.renderAll(s)
}

// settle records what this run does with a step on this host.
func (h *hostRun) settle(index int, made choice) error {
	s, options := h.bound.steps[index], h.run.options
	shown := maps.Clone(made.vars)
	for _, let := range s.lets {
		if value, known := made.vars[let.name]; known && let.secret {
			shown[let.name] = mask.Masked
			if options.OnSecret != nil {
				options.OnSecret(inventory.Vars{"": value}.Env()[""])
			}
		} else if known && h.bound.letMayBeSecret(s, let) {
			shown[let.name] = mask.Masked
		}
	}
	defer h.seat.cohort.takeCore()()
	h.bound = h.bound.copied()
	if err := h.bound.choose(s, made); err != nil {
		return &Problem{Fault: Blocked, Step: s.Name, Message: err.Error(), Err: err}
	}
	h.bound.describe(&h.history.Steps[index], s, h.bound.host.Vars.Env())
	if !options.Diff {
		shown = nil
	}
	h.report.outlooks[index] = made.outlook(s, shown)
	return nil
}

func (h *hostRun) unsettle(index int) {
	h.bound = h.bound.copied()
	delete(h.bound.choices, h.bound.steps[index])
	h.probed = min(h.probed, index)
}

// outlook says what a step's need does not.
func (c choice) outlook(s *step, shown map[string]any) StepResult {
	result := StepResult{On: c.chosen, Vars: shown}
	switch {
	case c.elsewhere:
		result.Status, result.Note = StepDone, "it has run on another host"
	case c.later && c.vars != nil:
		unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Let)), func(name string) bool { _, known := c.vars[name]; return known })
		result.Note = "known only later: " + nameSome(unknown)
	case c.later && c.chosen == "" && s.Fleet:
		result.Uncertain, result.Note = true, "once for the fleet; its host is known only later"
	case c.later && c.chosen == "" && s.When != "":
		result.Uncertain, result.Note = true, "its when is known only later"
	case c.later && c.chosen == "":
		result.Note = "known only later: " + nameSome(slices.Sorted(maps.Keys(s.Let)))
	}
	return result
}

// dropPastVars is for a host that is about to wait. Every host may, each with a list of all the others.
func (h *hostRun) dropPastVars() {
	for i, s := range h.bound.steps[:h.probed] {
		if len(h.bound.choices[s].vars) > 0 && h.seat.progress.passed(i) {
			h.bound = h.bound.copied()
			h.bound.choices[s] = choice{dropped: true}
		}
	}
}

// needsDroppedVars reports whether a step is pending again without its vars, as when
// another operator has run it with others. Such steps are then decided afresh.
func (h *hostRun) needsDroppedVars(pending []int) bool {
	dropped := func(i int) bool { return h.bound.choices[h.bound.steps[i]].dropped }
	if !slices.ContainsFunc(pending, dropped) {
		return false
	}
	for i := range h.bound.steps {
		if dropped(i) {
			h.unsettle(i)
		}
	}
	return true
}

// lockUnrun locks a once-step that is not to run here.
func (t *stepTurn) lockUnrun(index int) error {
	h, s := t.host, t.host.bound.steps[index]
	lock := h.newLock(index)
	lock.Inputs, lock.Reboot, lock.Boot, lock.Turn = "", false, h.ledger.Boot, t.request.Number
	lock.Skipped, lock.Elsewhere = h.bound.choices[s].skipped, h.bound.choices[s].elsewhere
	if err := h.run.mayStart(); err != nil {
		return err
	}
	h.report.changed = true // even if the reply is lost
	if err := h.conn.runner.LockUnrun(runner.Step{Name: s.Name, Script: s.Script, Manifest: h.bound.manifestFor(s, lock), Lock: lock}); err != nil {
		return err
	}
	h.attempts.flushed()
	h.report.settled(s.Name)
	return nil
}

// assumeUnchanged gives the steps whose inputs are not known those that they last
// ran with, so that they pass neither for changed nor for taken back.
func (h *hostRun) assumeUnchanged(ledger *lockfile.Ledger) {
	for i, s := range h.bound.steps {
		if !h.bound.runs(s) {
			h.history.Steps[i].Inputs = ledger.LastRun(s.Name).Inputs
		}
	}
}

// showFleetSteps names the host on the fleet steps that it has run.
func (h *hostRun) showFleetSteps() {
	for i := range h.report.Steps {
		lock, locked := h.ledger.Locks[h.report.Steps[i].Name]
		if locked && h.bound.steps[i].Fleet && !lock.Elsewhere && !lock.Adopted && !lock.Skipped {
			h.report.Steps[i].On = h.report.Host
		}
	}
}
