package provision

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/provision/internal/runner"
)

// This file keeps an adoption from passing over a step that a host is known to lack, unless the operator
// names the host, and from leaving to run again one that it has had.

// peerLock says of a once-step which host has it, and whether every host that does has only adopted it.
type peerLock struct {
	host        string
	onlyAdopted bool
}

// peerLocks returns what reads, once, the once-steps that a generation has locked on any host that answers.
func (r *run) peerLocks(ctx context.Context, generation string) func() map[string]peerLock {
	return sync.OnceValue(func() map[string]peerLock {
		peers, all := r.engine.options.Fleet, map[string]peerLock{}
		if peers == nil {
			peers = r.engine.listed()
		}
		ctx, cancel := r.options.Operator.UntilStopped(ctx)
		defer cancel()
		for i, locks := range parallel.MapInSlots(ctx, r.engine.options.Parallel, peers, func(ctx context.Context, peer inventory.Host) map[string]bool {
			if peer.Unmanaged {
				return nil
			}
			login, err := r.options.Dial(ctx, peer.Target)
			if err != nil {
				return nil
			}
			defer login.Close()
			locks, _ := login.OnceLocks(generation) // a host that cannot tell shows nobody to be behind
			return locks
		}) {
			for step, adopted := range locks {
				if known, has := all[step]; !has || known.onlyAdopted && !adopted {
					all[step] = peerLock{peers[i].Name, adopted}
				}
			}
		}
		return all
	})
}

// checkNothingForgotten refuses, even for a named host, an adoption that stops short of a ledger left behind.
// Nothing looks at that ledger once the new one has a lock, so its later steps would run again.
func (a *adopter) checkNothingForgotten(state host.Reading) error {
	other, bound := state.LeftBehind, a.run.Bound()
	if other == nil {
		return nil
	}
	for _, step := range bound.Steps[a.options.Through:] {
		if !step.Repeatable && other.Rivals(bound.Spec.Generation, []lockfile.Step{{Name: step.Name}}) {
			message := fmt.Sprintf("not adopted, because step %s would be left to run, and its ledger in %s does not rule out that it has run", step.Name, other.Dir)
			return a.run.Refuse(lockfile.Moved, &Problem{Fault: Refusal, Step: step.Name, Message: message})
		}
	}
	return nil
}

// checkNoLockDropped refuses, even for a named host, to replace a ledger that has run a step beyond the adoption's last.
func (a *adopter) checkNoLockDropped(state host.Reading, replace bool) error {
	if !replace || state.Damage != nil {
		return nil
	}
	for _, step := range a.run.Bound().Steps[a.options.Through:] {
		lock := state.Locks[step.Name]
		if !step.Repeatable && state.HasBegunOnce(step.Name) && (lock.Checksum == step.Checksum || step.Identity().Accepted(lock.Checksum)) {
			message := fmt.Sprintf("not adopted, because step %s has run here under generation %s, and would be left to run again", step.Name, state.Generation)
			return a.run.Refuse(lockfile.Moved, &Problem{Fault: StepMoved, Step: step.Name, Message: message})
		}
	}
	return nil
}

// checkNotBehind refuses a host that is known to lack a step which the adoption would count as done.
func (a *adopter) checkNotBehind(state host.Reading, adoption runner.Adoption, replace bool) error {
	h := a.run
	if a.named || state.Damage != nil {
		return nil
	}
	lockless := slices.DeleteFunc(lists.Map(adoption.Steps, func(s runner.Step) string { return s.Name }), func(step string) bool { return hasLock(state.Ledger.Ledger, step) })
	refuse := func(step, format string, args ...any) error {
		return h.Refuse(lockfile.Behind, &Problem{Fault: Refusal, Step: step, Message: "not adopted, because " + fmt.Sprintf(format, args...)})
	}
	if other := state.LeftBehind; other != nil {
		if i := slices.IndexFunc(lockless, func(step string) bool { return !hasLock(other.Ledger, step) }); i >= 0 {
			return refuse(lockless[i], "its ledger in %s does not show that step %s has run", other.Dir, lockless[i])
		}
	}
	if state.Generation == "" {
		return nil
	}
	if failure := state.Turn.Failure; replace && failure != nil && !state.LastRun(failure.Step).Repeatable {
		lockless = append(lockless, failure.Step)
	}
	if step, err := firstBegun(h.Runner(), lockless); err != nil {
		return err
	} else if step != "" {
		return refuse(step, "step %s has begun here, and not succeeded", step)
	}
	peers := a.peerLocks()
	if a.options.Operator.Stopped() { // which may have cut their reading short
		return operator.ErrStopped
	}
	for _, step := range slices.Sorted(maps.Keys(peers)) {
		if !hasLock(state.Ledger.Ledger, step) && (replace || slices.Contains(lockless, step) && !peers[step].onlyAdopted) {
			return refuse(step, "it lacks step %s, which %s has", step, peers[step].host)
		}
	}
	return nil
}

func hasLock(ledger *lockfile.Ledger, step string) bool {
	_, locked := ledger.Locks[step]
	return locked
}

// firstBegun returns the first of the steps to have had an attempt, or "".
func firstBegun(login host.Runner, steps []string) (string, error) {
	if len(steps) == 0 {
		return "", nil
	}
	attempts, err := login.LatestAttempts(steps)
	if i := slices.IndexFunc(attempts, func(latest lockfile.Latest) bool { return latest.Step != "" }); i >= 0 {
		return attempts[i].Step, nil
	}
	return "", err
}
