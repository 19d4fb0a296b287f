package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

// Requirement is another program, with a ledger of its own, whose steps a host must have had.
type Requirement struct {
	program.Required
	Ledger OtherLedger
	// Met and Foreseen hold the hosts that are taken to meet it, and Unfinished those that
	// are taken not to, whatever their ledgers say.
	Met, Foreseen, Unfinished map[string]bool
}

// checkRequirements looks at the host's other ledgers, once, after a decision to proceed.
// A requirement that is not met becomes the result, and ends the operation.
func (h *Run) checkRequirements(state Reading) error {
	if h.requirementsMet {
		return nil
	}
	for _, required := range h.options.Requires {
		if problem, err := required.check(h, state.Mark != nil && !state.Mark.Alive); err != nil {
			return err
		} else if problem != nil {
			return h.Refuse(lockfile.Requires, problem)
		}
	}
	h.requirementsMet = true
	return nil
}

// check returns no problem for a host that meets the requirement. On one that a rollout has left
// marked, an earlier success will not do: the step's failure may be why the host is out of service.
func (r Requirement) check(h *Run, leftMarked bool) (problem *outcome.Problem, err error) {
	unmet := &outcome.UnmetError{Name: r.Name}
	refuse := func(why string) *outcome.Problem {
		return &outcome.Problem{Fault: outcome.Refusal, Message: fmt.Sprintf("%s is required, and %s", r.Name, why), Err: unmet}
	}
	if host := h.bound.Host.Name; r.Unfinished[host] {
		return refuse("did not finish here"), nil
	} else if r.Met[host] || r.Foreseen[host] {
		return nil, nil //nolint:nilnil // it is met
	}
	found, err := r.read(h)
	if failure, ok := errors.AsType[*remote.Error](err); ok && !remote.Temporary(failure) {
		unmet.Reason = lockfile.Damaged
		problem = refuse("its ledger cannot be read without its own login, which failed: " + failure.Message)
		problem.Detail, problem.Err = failure.Detail, errors.Join(unmet, failure)
		return problem, nil
	} else if err != nil {
		return nil, err
	}
	if leftMarked {
		found.succeeded = nil
	}
	var why string
	if unmet.Reason, why = whyUnmet(r.Program, *found.Ledger, found.succeeded); why != "" {
		unmet.Generation, problem = found.Generation, refuse(why)
	}
	return problem, nil
}

// requiredLedger is that of a required program.
type requiredLedger struct {
	*lockfile.Ledger
	// succeeded holds the steps that ever have. It is read only if a repeatable step has given up its lock, or never had one.
	succeeded map[string]bool
}

func (r Requirement) read(h *Run) (found requiredLedger, err error) {
	err = r.Ledger.read(h, func(login ledgerReader, ledger runner.Ledger) (err error) {
		found.Ledger = ledger.Ledger
		if ledger.Damage == nil && ledger.Generation != "" && slices.ContainsFunc(r.Program.Steps, func(s *program.Step) bool {
			_, locked := ledger.Locks[s.Name]
			return s.Repeatable && s.IsRequired() && !locked
		}) {
			found.succeeded, err = login.FinishedSteps(r.Ledger.Dir)
		}
		return err
	})
	return found, err
}

// OtherLedger is a file's ledger, and the way to it.
type OtherLedger struct {
	Dir  string
	Sudo bool
	// Dial logs in as that file does. OtherLogin is whether that differs from this run's in more than sudo.
	Dial       DialFunc
	OtherLogin bool
}

// read uses the host's present login, unless the ledger is closed to that account or in another's home.
func (l OtherLedger) read(h *Run, then func(ledgerReader, runner.Ledger) error) error {
	sameAccount := l.Sudo == h.bound.Spec.Sudo && (l.Sudo || !l.OtherLogin)
	if sameAccount || !strings.HasPrefix(l.Dir, "~/") {
		ledger, err := h.conn.runner.ReadLedgerIn(l.Dir)
		if err != nil {
			return err
		} else if sameAccount || ledger.Damage == nil || !ledger.Damage.Unreadable {
			return then(h.conn.runner, ledger)
		}
	}
	own, err := l.Dial(h.stop.ctx, h.bound.Host.Target)
	if err != nil {
		return otherLoginError{err}
	}
	defer own.Close()
	ledger, err := own.ReadLedgerIn(l.Dir)
	if err == nil {
		err = then(own, ledger)
	}
	if err != nil {
		return otherLoginError{err}
	}
	return nil
}

// otherLoginError is one that says nothing of the host's present login.
type otherLoginError struct{ error }

func (e otherLoginError) Unwrap() error { return e.error }

// whyUnmet says why a ledger does not show that a program's steps have run, or ""
// if it does. One that has gone further, or is being worked on, may still show it.
func whyUnmet(p *program.Program, ledger lockfile.Ledger, succeeded map[string]bool) (lockfile.Reason, string) {
	working := ledger.Turn.Alive
	ledger.Mark, ledger.LayerTask = nil, nil
	if working {
		ledger.Turn = lockfile.Turn{}
	}
	steps := p.Identities()
	decision := lockfile.Decide(lockfile.Wanted{Generation: p.Spec.Generation, Claim: true, Steps: steps, AllowAhead: true, AllowOutOfOrder: true}, &ledger)
	var lacking []string
	for i, step := range steps {
		neverSucceeded := decision.Needs[i] == lockfile.New && !succeeded[step.Name]
		if !step.Repeatable && decision.Needs[i] != lockfile.Done || step.Repeatable && p.Steps[i].IsRequired() && neverSucceeded {
			lacking = append(lacking, step.Name)
		}
	}
	switch reason, dir := decision.Reason, p.Spec.StateDir; {
	case reason == lockfile.Damaged:
		return reason, fmt.Sprintf("its ledger in %s cannot be used: %s", dir, ledger.Damage.What)
	case reason == lockfile.OtherGeneration:
		return reason, fmt.Sprintf("its ledger in %s is of generation %s, not %s", dir, ledger.Generation, p.Spec.Generation)
	case reason == lockfile.Interrupted && decision.Step == "":
		return reason, "its adoption did not finish here"
	case reason == lockfile.Interrupted:
		return reason, fmt.Sprintf("its step %s was interrupted here", decision.Step)
	case reason == lockfile.Edited:
		return reason, fmt.Sprintf("its step %s has been edited since it ran here", decision.Step)
	case decision.Verdict != lockfile.Proceed:
		return reason, "it refuses this host: " + string(reason)
	case len(lacking) > 0 && working:
		return "", "a run of it is under way here, and has yet to finish: " + outcome.SomeNames(lacking)
	case len(lacking) > 0:
		return "", "this host lacks its steps: " + outcome.SomeNames(lacking)
	case decision.Reboot != "":
		return "", "a reboot is owed after its step " + decision.Reboot
	}
	return "", ""
}
