package provision

import (
	"cmp"
	"context"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

const adoptionFinished = "the adoption is finished"

// Adopt locks once-steps without running them, on the hosts that Options.Verify,
// if set, passes. With from, it replaces the ledgers of that generation, keeping
// the old ones, and changes no others; that is also how a damaged one is rebuilt.
// A host that is known to lack a step is refused, unless it is among those that are named.
func (e *Engine) Adopt(ctx context.Context, from string, named func(host string) bool) []Result {
	r := e.newRun()
	defer r.close()
	r.options.Claim, r.options.AllowOutOfOrder, r.options.AllowMoved = from == "", true, true
	peerLocks := r.peerLocks(ctx, cmp.Or(from, e.program.Spec.Generation))
	objections := map[string]error{}
	if e.options.Verify != nil {
		untilStopped, cancel := r.options.Operator.UntilStopped(ctx)
		defer cancel()
		for i, objection := range e.options.Verify(untilStopped, e.listed()) {
			objections[e.hosts[i].Host.Name] = objection
		}
	}
	return r.eachHost(ctx, func(h *host.Run) func() error {
		name := h.Bound().Host.Name
		return (&adopter{run: h, options: r.options, from: from, named: named(name), peerLocks: peerLocks, objection: objections[name]}).adopt
	})
}

// adopter adopts one host.
type adopter struct {
	run       *host.Run
	options   *host.Options
	from      string
	named     bool
	peerLocks func() map[string]peerLock
	objection error // why the host has not passed the tests
	finished  bool  // whether it has finished an adoption that was cut short
}

func (a *adopter) adopt() error {
	h := a.run
	state, err := h.AwaitIdle()
	if err != nil {
		return err
	}
	if begun := state.Turn.Adoption; begun != nil && state.Decision.Reason == lockfile.Interrupted {
		if err := h.Runner().FinishAdoption(h.NextTurn(state), *begun); err != nil {
			return err
		}
		a.finished = true
		return host.ErrReread
	}
	replace := a.replaces(state)
	if replace {
		err = a.checkOldGeneration(state)
	} else if state.Decision.Verdict != lockfile.Proceed {
		err = h.Decline(state)
	}
	if err != nil {
		return err
	}

	adoption := a.newAdoption(state, replace)
	switch nothing := !replace && (a.from != "" || len(adoption.Steps) == 0 && !state.Decision.Claim); {
	case nothing && a.finished:
		h.SetStatus(Changed, adoptionFinished)
		return nil
	case nothing:
		h.SetStatus(OK, "nothing to adopt")
		return nil
	case a.objection != nil:
		return &Problem{Fault: Unverified, Message: "not adopted, because it has not passed the tests", Detail: a.objection.Error(), Err: a.objection}
	}
	if err := a.checkNothingForgotten(state); err != nil {
		return err
	} else if err := a.checkNoLockDropped(state, replace); err != nil {
		return err
	} else if err := a.checkNotBehind(state, adoption, replace); err != nil {
		return err
	} else if err := h.Runner().Adopt(h.NextTurn(state), adoption); err != nil {
		return err
	}
	return concludeChange(h, describeAdoption(adoption, state, replace))
}

// replaces is true of a ledger of the old generation, and of a damaged one
// that does not say whose it is. Nothing rewrites a newer format.
func (a *adopter) replaces(state host.Reading) bool {
	if a.from == "" {
		return false
	} else if damage := state.Damage; damage != nil {
		return !damage.Newer && !state.Turn.Alive && (state.Generation == a.from || state.Generation == "")
	}
	return state.Generation == a.from && a.from != a.run.Bound().Spec.Generation
}

// checkOldGeneration judges the ledger as that generation's operator would, with
// no steps to compare.
func (a *adopter) checkOldGeneration(state host.Reading) error {
	h := a.run
	state.Decision = lockfile.Decide(lockfile.Wanted{Generation: a.from, AllowAhead: true, Run: a.options.Operator.Run}, state.Ledger.Ledger)
	switch {
	case state.Decision.Verdict == lockfile.Wait:
		return cmp.Or(h.AwaitIdleAs(a.from), host.ErrReread)
	case state.Decision.Verdict == lockfile.Refuse && state.Decision.Reason != lockfile.Damaged:
		return h.Decline(state)
	}
	return nil
}

func (a *adopter) newAdoption(state host.Reading, replace bool) runner.Adoption {
	h := a.run
	adoption := runner.Adoption{Generation: h.Bound().Spec.Generation, KeepLocks: !replace && len(state.Locks) > 0}
	for i, s := range h.Bound().Steps[:a.options.Through] {
		if _, locked := state.Locks[s.Name]; s.Repeatable || locked && !replace {
			continue
		}
		lock := h.NewLock(i)
		lock.Adopted, lock.Boot, lock.Turn = true, state.Boot, state.Turn.Number+1
		adoption.Steps = append(adoption.Steps, runner.Step{Name: s.Name, Script: s.Script, Manifest: h.Bound().ManifestFor(s, lock, program.Beside{}), Lock: lock})
	}
	return adoption
}

func describeAdoption(adoption runner.Adoption, before host.Reading, replaced bool) string {
	note := "adopted"
	var names []string
	for _, step := range adoption.Steps {
		names = append(names, step.Name)
	}
	if len(names) > 0 {
		note += "; locked without running: " + outcome.SomeNames(names)
	}
	for name := range before.Locks {
		if replaced && before.OwesReboot(name) {
			note += "; the reboot after " + name + " never happened, and is now up to you"
		}
	}
	return note
}
