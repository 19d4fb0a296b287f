package provision

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
)

// hold keeps a host's rollout mark alive. It has a connection of its own, whose
// shell only listens: a runner could not, in mid-step, notice that it had been cut off.
type hold struct {
	*job
	// inherited is whether the mark was there already, from a run that did not finish.
	inherited bool
	holding   bool
	lost      atomic.Bool
	quiet     func() // ends the heartbeat
}

// take marks the host. If that does not come about, the job's result says why.
func (h *hold) take() {
	h.release()
	h.perform(func(j *job) error {
		seen, decision, err := j.decide()
		if err != nil {
			return err
		}
		if j.settled != math.MaxInt { // the first time
			h.inherited = seen.Mark != nil && seen.Mark.Run != j.run
			if decision, err = j.lookForDrift(seen, decision); err != nil {
				return err
			}
			if seen.Mark == nil && len(j.pending(decision)) == 0 && !decision.Claim && decision.Reboot == "" {
				j.result.Status = OK // somebody else has done it meanwhile
				return nil
			}
		}
		claim := ""
		if decision.Claim {
			claim = j.spec.Generation
		}
		if err := j.change(mendLibrary, call("mark", j.turnArgs(seen, "", claim, seen.TornLock)...), "closed"); err != nil {
			return err
		}
		// From here on, failed steps are the business of the job that runs them.
		h.holding, j.settled, j.giveUpAt = true, math.MaxInt, time.Time{}
		j.result.Status, j.result.Marked, j.result.Generation = Pending, true, j.spec.Generation
		return j.protect(true) // the mark outlasts any step that is waited for
	})
	if h.holding {
		h.beat()
	}
}

func (h *hold) beat() {
	ctx, cancel := context.WithCancel(h.ctx)
	done := make(chan struct{})
	h.lost.Store(false)
	h.quiet = func() {
		cancel()
		<-done
	}
	go func(shell *session) {
		defer close(done)
		for parallel.Sleep(ctx, h.Dialer.Silence()/4) {
			if _, _, err := shell.ask(turnLibrary, "reply heard"); err != nil {
				h.lost.Store(true)
				return
			}
		}
	}(h.session)
}

// release lets the mark's process end. The mark itself stays.
func (h *hold) release() {
	if h.holding {
		h.Close()
		h.quiet()
		h.holding = false
	}
	h.hangUp()
}

// ensure marks the host anew if the mark has died, as it does in a reboot.
func (h *hold) ensure(seen survey) error {
	if h.holding && !h.lost.Load() && seen.Mark != nil && seen.Mark.Alive {
		return nil
	}
	if h.take(); h.holding {
		return errAgain
	}
	if h.result.Err != nil {
		return &Problem{Fault: HostFault, Message: "the rollout's mark could not be renewed", Detail: h.result.Err.Error()}
	}
	return errStopped
}

// unmark removes the mark. The job's result is bad if it could not.
func (h *hold) unmark() {
	if h.holding {
		h.quiet()
		h.holding = false
	}
	h.perform(func(j *job) error {
		seen, decision, err := j.await()
		switch {
		case err != nil:
			return err
		case decision.Reason == lockfile.Damaged || decision.Reason == lockfile.Busy || decision.Reason == lockfile.Interrupted:
			return j.decline(seen, decision) // a turn of ours would hide that
		case seen.Mark != nil:
			err = j.change(mendLibrary, call("unmark", j.turnArgs(seen, "", seen.TornLock)...), "closed")
		}
		j.result.Marked = err != nil
		return err
	})
}
