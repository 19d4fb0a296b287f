package provision

import (
	"context"
	"math"
	"sync"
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
	asking    sync.Mutex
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
		if renewal := j.settled == math.MaxInt; renewal && !h.owns(seen) {
			return h.yield()
		} else if !renewal {
			h.inherited = h.inherited || seen.Mark != nil && !h.owns(seen)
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

func (h *hold) owns(seen survey) bool { return seen.Mark != nil && seen.Mark.Run == h.run }

// yield gives up a host that another run has marked since this one's mark died.
// What this run knew of it, that it is drained or has passed its tests, is stale.
func (h *hold) yield() error {
	h.result.Status, h.result.Reason = Refused, lockfile.Busy
	h.result.Err = &Problem{Fault: Refusal, Message: "another rollout took this host over while this one was cut off"}
	return errConcluded
}

func (h *hold) beat() {
	ctx, cancel := context.WithCancel(h.ctx)
	done := make(chan struct{})
	h.quiet = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		for alive := true; alive; {
			alive = parallel.Sleep(ctx, h.options.Dialer.Silence()/4) && h.answers()
		}
	}()
}

// answers reports whether the mark's process lives, so that the host is still ours.
func (h *hold) answers() bool {
	h.asking.Lock()
	defer h.asking.Unlock()
	_, _, err := h.ask(turnLibrary, "reply heard")
	return err == nil
}

// confirm marks the host anew if the mark has died, as it does in a reboot.
func (h *hold) confirm() {
	if !h.holding || !h.answers() {
		h.take()
	}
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

// ensure is confirm for a job that has just read the ledger. If it ends that
// job's work, the hold's result says why.
func (h *hold) ensure(seen survey) error {
	if h.holding && h.owns(seen) && seen.Mark.Alive && h.answers() {
		return nil
	}
	h.take()
	if h.holding {
		return errAgain
	}
	return errStopped
}

// unmark removes the mark. The job's result is bad if it could not.
func (h *hold) unmark() {
	if h.holding {
		h.quiet()
		h.holding = false
	}
	// The host is back in service, and a request to stop must not hide that.
	unstoppable := *h.Engine
	unstoppable.options.Stop = nil
	h.Engine = &unstoppable
	h.perform(func(j *job) error {
		seen, decision, err := j.await()
		switch {
		case err != nil:
			return err
		case decision.Reason == lockfile.Damaged || decision.Reason == lockfile.Busy || decision.Reason == lockfile.Interrupted:
			return j.decline(seen, decision) // a turn of ours would hide that
		case seen.Mark != nil && !h.owns(seen):
			return h.yield()
		case seen.Mark != nil:
			err = j.change(mendLibrary, call("unmark", j.turnArgs(seen, "", seen.TornLock)...), "closed")
		}
		j.result.Marked = err != nil
		return err
	})
}
