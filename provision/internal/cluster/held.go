package cluster

import (
	"context"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/program"
)

// fleetFailure is a fleet step's latest attempt, which has failed. With Options.HoldFailures no other
// host may make one: only this host's inputs can be compared with those of the attempt.
type fleetFailure struct{ host string }

func (f *fleetFailure) Error() string { return "the fleet step has failed on " + f.host }

// block returns the problem of every other host.
func (f *fleetFailure) block(s *program.Step) error {
	return blocked(s, "runs once for the fleet", &blockedError{host: f.host, why: "has failed at it", lasting: true})
}

// checkHeld returns a *fleetFailure if the step's latest attempt, but for the one that is excepted, holds it.
func (c *attemptCheck) checkHeld(ctx context.Context, census notes.Census, except string) error {
	g := c.group
	if !g.options.HoldFailures {
		return nil
	}
	for _, machine := range census.Machines(g.program.Spec.Generation, c.step.Name, except) {
		host := g.everyone[machine]
		var found []lockfile.Latest
		err := g.visit(ctx, host, func(runner Runner) (err error) {
			if _, err = runner.ReadLedger(); err == nil {
				found, err = runner.LatestAttempts([]string{c.step.Name})
			}
			return err
		})
		if err != nil {
			return blocked(c.step, "runs once for the fleet, so its last attempt must be read first", cannotBeRead(host.Name, err))
		}
		switch latest, m := found[0], c.chosen; {
		case latest.Step == "": // it never started there
		case latest.Failure == nil || !c.step.Version("").Is(latest.Lock):
			return nil
		case m != nil && m.host.Name == host.Name && !m.worker.IsHeld(g.program.IndexOf(c.step.Name), latest):
			return nil
		default:
			return &fleetFailure{host.Name}
		}
	}
	return nil
}
