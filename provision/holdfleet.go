package provision

import (
	"context"
	"errors"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/notes"
)

// fleetFailure is a fleet step's latest attempt, which has failed. With Options.HoldFailures no other
// host may make one: only this host's inputs can be compared with those of the attempt.
type fleetFailure struct{ host string }

func (f *fleetFailure) Error() string { return "the fleet step has failed on " + f.host }

// block returns the problem of every other host.
func (f *fleetFailure) block(s *step) error {
	return blocked(s, "runs once for the fleet", &hindrance{host: f.host, why: "has failed at it", lasting: true})
}

// checkHeld returns a *fleetFailure if the step's latest attempt, but for the one that is excepted, holds it.
func (k *clearance) checkHeld(ctx context.Context, census notes.Census, except string) error {
	c := k.cohort
	if !c.run.options.HoldFailures {
		return nil
	}
	for _, machine := range census.Machines(c.run.spec.Generation, k.step.Name, except) {
		host := c.run.everyone[machine]
		var found []lockfile.Latest
		err := c.visit(ctx, host, func(runner hostRunner) (err error) {
			if _, err = runner.ReadLedger(); err == nil {
				found, err = runner.LatestAttempts([]string{k.step.Name})
			}
			return err
		})
		if err != nil {
			return blocked(k.step, "runs once for the fleet, so its last attempt must be read first", cannotBeRead(host.Name, err))
		}
		switch latest, h := found[0], k.chosen; {
		case latest.Step == "": // it never started there
		case latest.Failure == nil || !k.step.definedAs(latest.Lock):
			return nil
		case h != nil && h.report.Host == host.Name && !h.holds(h.bound.index(k.step.Name), latest):
			return nil
		default:
			return &fleetFailure{host.Name}
		}
	}
	return nil
}

// heedFailure is for the chosen host, which a failure may have overtaken since the
// election. If that is its own, it comes to the step afresh, and is held there.
func (s *seat) heedFailure(index int, err error) error {
	failure, failed := errors.AsType[*fleetFailure](err)
	if !failed {
		return err
	} else if failure.host != s.host.Name {
		return failure.block(s.work.bound.steps[index])
	}
	s.work.unsettle(index)
	return nil
}
