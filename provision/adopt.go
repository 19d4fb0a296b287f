package provision

import (
	"cmp"
	"context"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

const adoptionFinished = "the adoption is finished"

// Adopt locks once-steps without running them, on the hosts that Options.Verify,
// if set, passes. With from, it replaces the ledgers of that generation, keeping
// the old ones, and changes no others; that is also how a damaged one is rebuilt.
func (e *Engine) Adopt(ctx context.Context, from string) []Result {
	if e.options.NoSecrets {
		return e.refuseWithoutSecrets()
	}
	r := e.newRun()
	untilStopped, cancel := parallel.Until(ctx, e.options.Stop, errStopped)
	defer cancel()
	objections := map[*binding]error{}
	for i, objection := range r.verify(untilStopped, e.hosts) {
		objections[e.hosts[i]] = objection
	}
	return r.eachHost(ctx, func(h *hostRun) {
		h.history.Claim, h.history.AllowOutOfOrder = from == "", true
		h.perform(adopter{h, from, objections[h.bound]}.adopt)
	})
}

// adopter adopts one host.
type adopter struct {
	host      *hostRun
	from      string
	objection error // why the host has not passed the tests
}

func (a adopter) adopt() error {
	h := a.host
	state, err := h.awaitIdle()
	if err != nil {
		return err
	}
	if begun := state.Turn.Adoption; begun != nil && state.decision.Reason == lockfile.Interrupted {
		if err := h.conn.runner.FinishAdoption(h.nextTurn(state), *begun); err != nil {
			return err
		}
		h.report.changed = true
		return errReread
	}
	replace := a.replaces(state)
	if replace {
		err = a.checkOldGeneration(state)
	} else if state.decision.Verdict != lockfile.Proceed {
		err = decline(h, state)
	}
	if err != nil {
		return err
	}

	adoption := a.newAdoption(state, replace)
	switch nothing := !replace && (a.from != "" || len(adoption.Steps) == 0 && !state.decision.Claim); {
	case nothing && h.report.changed:
		h.report.set(Changed, adoptionFinished)
		return nil
	case nothing:
		h.report.set(OK, "nothing to adopt")
		return nil
	case a.objection != nil:
		return &Problem{Fault: Unverified, Message: "not adopted, because it has not passed the tests", Detail: a.objection.Error(), Err: a.objection}
	}
	if err := h.conn.runner.Adopt(h.nextTurn(state), adoption); err != nil {
		return err
	}
	return concludeChange(h, describeAdoption(adoption, state, replace))
}

// replaces is true of a ledger of the old generation, and of a damaged one
// that does not say whose it is. Nothing rewrites a newer format.
func (a adopter) replaces(state reading) bool {
	if a.from == "" {
		return false
	} else if damage := state.Damage; damage != nil {
		return !damage.Newer && !state.Turn.Alive && (state.Generation == a.from || state.Generation == "")
	}
	return state.Generation == a.from && a.from != a.host.run.spec.Generation
}

// checkOldGeneration judges the ledger as that generation's operator would, with
// no steps to compare.
func (a adopter) checkOldGeneration(state reading) error {
	h := a.host
	state.decision = lockfile.Decide(lockfile.History{Generation: a.from, AllowAhead: true, Run: h.run.id}, state.Ledger.Ledger)
	switch {
	case state.decision.Verdict == lockfile.Wait:
		h.history.Generation = a.from
		_, err := h.awaitIdle()
		h.history.Generation = h.run.spec.Generation
		return cmp.Or(err, errReread)
	case state.decision.Verdict == lockfile.Refuse && state.decision.Reason != lockfile.Damaged:
		return decline(h, state)
	}
	return nil
}

func (a adopter) newAdoption(state reading, replace bool) runner.Adoption {
	h := a.host
	adoption := runner.Adoption{Generation: h.run.spec.Generation, KeepLocks: !replace && len(state.Locks) > 0}
	for i, s := range h.bound.steps[:h.run.through] {
		if _, locked := state.Locks[s.Name]; s.Repeatable || locked && !replace {
			continue
		}
		lock := h.newLock(i)
		lock.Adopted, lock.Boot, lock.Turn = true, state.Boot, state.Turn.Number+1
		adoption.Steps = append(adoption.Steps, runner.Step{Name: s.Name, Script: s.Script, Manifest: h.bound.manifestFor(s, lock), Lock: lock})
	}
	return adoption
}

func describeAdoption(adoption runner.Adoption, before reading, replaced bool) string {
	note := "adopted"
	var names []string
	for _, step := range adoption.Steps {
		names = append(names, step.Name)
	}
	if len(names) > 0 {
		note += "; locked without running: " + nameSome(names)
	}
	for name, lock := range before.Locks {
		if replaced && lock.Reboot && !lock.Adopted && lockfile.SameBoot(lock.Boot, before.Boot) {
			note += "; the reboot after " + name + " never happened, and is now up to you"
		}
	}
	return note
}
