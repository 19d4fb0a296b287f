package provision

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

// Requirement is another program, with a ledger of its own, whose once-steps a
// host must have.
type Requirement struct {
	// Name is what messages call it.
	Name    string
	Program *Program
	// Dialer, if set, logs in as that program does, where that is not as this one
	// does. It is used only if the host's present login cannot see the ledger.
	Dialer *remote.Dialer
	// Foreseen holds the hosts that are taken to meet it, and Unfinished those that
	// are taken not to, whatever their ledgers say.
	Foreseen, Unfinished map[string]bool
}

// UnmetError is the cause of a Problem for the reason lockfile.Requires.
type UnmetError struct {
	// Name is the Requirement's.
	Name string
	// Reason is why that program would skip or refuse the host. It is empty if running it would do.
	Reason lockfile.Reason
	// Generation is that of its ledger on the host, if there is one.
	Generation string
}

func (e *UnmetError) Error() string { return "requires " + e.Name }

func checkRequirements(requirements []Requirement) error {
	if slices.ContainsFunc(requirements, func(r Requirement) bool { return r.Program == nil || r.Program.spec.Generation == "" }) {
		return errors.New("a requirement needs a program that Compile has made")
	}
	return nil
}

// checkLayers looks at the host's other ledgers, once, after a decision to proceed.
// A requirement that is not met becomes the result, and ends the operation.
func (h *hostRun) checkLayers(state reading) error {
	if h.layersChecked {
		return nil
	}
	for _, required := range h.run.options.Requires {
		if problem, err := required.check(h); err != nil {
			return err
		} else if problem != nil {
			h.report.Status, h.report.Reason, h.report.Err = Refused, lockfile.Requires, problem
			return errConcluded
		}
	}
	err := warnOfChangedLayer(h, state)
	h.layersChecked = err == nil
	return err
}

// check returns no problem for a host that meets the requirement.
func (r Requirement) check(h *hostRun) (problem *Problem, err error) {
	unmet := &UnmetError{Name: r.Name}
	refuse := func(why string) *Problem {
		return &Problem{Fault: Refusal, Message: fmt.Sprintf("%s is required, and %s", r.Name, why), Err: unmet}
	}
	if host := h.bound.host.Name; r.Unfinished[host] {
		return refuse("did not finish here"), nil
	} else if r.Foreseen[host] {
		return nil, nil //nolint:nilnil // it is met
	}
	ledger, err := r.readLedger(h)
	if failure, ok := errors.AsType[*remote.Error](err); ok && !remote.Temporary(failure) {
		unmet.Reason = lockfile.Damaged
		problem = refuse("its ledger cannot be read without its own login, which failed: " + failure.Message)
		problem.Detail, problem.Err = failure.Detail, errors.Join(unmet, failure)
		return problem, nil
	} else if err != nil {
		return nil, err
	}
	var why string
	if unmet.Reason, why = r.Program.shortfall(*ledger.Ledger); why != "" {
		unmet.Generation, problem = ledger.Generation, refuse(why)
	}
	return problem, nil
}

// readLedger uses the host's present login, unless the ledger is closed to that
// account or in another's home.
func (r Requirement) readLedger(h *hostRun) (runner.Ledger, error) {
	theirs, ours := r.Program.spec, h.run.spec
	sameAccount := theirs.Sudo == ours.Sudo && (ours.Sudo || r.Dialer == nil)
	if sameAccount || !strings.HasPrefix(theirs.StateDir, "~/") {
		ledger, err := h.conn.runner.ReadLedgerIn(theirs.StateDir)
		if err != nil || sameAccount || ledger.Damage == nil || !ledger.Damage.Unreadable {
			return ledger, err
		}
	}
	dialer := r.Dialer
	if dialer == nil {
		dialer = h.run.options.Dialer
	}
	own, err := dialWith(dialer, theirs)(h.stop.ctx, h.bound.host.Target)
	if err != nil {
		return runner.Ledger{}, err
	}
	defer own.Close()
	return own.ReadLedger()
}

// shortfall says why a ledger does not vouch for the program's once-steps, or ""
// if it does. One that has gone further, or is being worked on, may.
func (p *Program) shortfall(ledger lockfile.Ledger) (lockfile.Reason, string) {
	working := ledger.Turn.Alive
	if ledger.Mark = nil; working {
		ledger.Turn = lockfile.Turn{}
	}
	steps := p.Steps()
	decision := lockfile.Decide(lockfile.History{Generation: p.spec.Generation, Claim: true, Steps: steps, AllowAhead: true, AllowOutOfOrder: true}, &ledger)
	var lacking []string
	for i, step := range steps {
		if !step.Repeatable && decision.Needs[i] != lockfile.Done {
			lacking = append(lacking, step.Name)
		}
	}
	switch reason, dir := decision.Reason, p.spec.StateDir; {
	case reason == lockfile.Damaged:
		return reason, fmt.Sprintf("its ledger in %s cannot be used: %s", dir, ledger.Damage.What)
	case reason == lockfile.OtherGeneration:
		return reason, fmt.Sprintf("its ledger in %s is of generation %s, not %s", dir, ledger.Generation, p.spec.Generation)
	case reason == lockfile.Interrupted && decision.Step == "":
		return reason, "its adoption did not finish here"
	case reason == lockfile.Interrupted:
		return reason, fmt.Sprintf("its step %s was interrupted here", decision.Step)
	case reason == lockfile.Edited:
		return reason, fmt.Sprintf("its step %s has been edited since it ran here", decision.Step)
	case decision.Verdict != lockfile.Proceed:
		return reason, "it refuses this host: " + string(reason)
	case len(lacking) > 0 && working:
		return "", "a run of it is under way here, and has yet to finish: " + nameSome(lacking)
	case len(lacking) > 0:
		return "", "this host lacks its steps: " + nameSome(lacking)
	case decision.Reboot != "":
		return "", "a reboot is owed after its step " + decision.Reboot
	}
	return "", ""
}

// warnOfChangedLayer is for a blank host that has run these steps under another
// layer. A generation's name alone says nothing: two layers may both be "v1".
func warnOfChangedLayer(h *hostRun, state reading) error {
	for _, other := range state.Layers {
		if other.Generation != h.history.Generation {
			continue
		}
		ledger, err := h.conn.runner.ReadLedgerIn(other.Dir)
		if err != nil {
			return err
		}
		ranThere := func(step lockfile.Step) bool { return ledger.Locks[step.Name].Checksum == step.Checksum }
		if slices.ContainsFunc(h.history.Steps, ranThere) {
			h.warnOfOtherLedger(other.Dir, "layer")
		}
	}
	return nil
}

// forExport returns what an exported script must find on the host.
func (r Requirement) forExport() runner.ScriptRequirement {
	once := slices.DeleteFunc(r.Program.Steps(), func(step lockfile.Step) bool { return step.Repeatable })
	return runner.ScriptRequirement{Name: r.Name, Generation: r.Program.spec.Generation, StateDir: r.Program.spec.StateDir, Steps: once}
}
