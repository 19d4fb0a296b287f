package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/runner"
)

// takeCensus reads every ledger of the inventory. Its indexes are those of Engine.everyone.
func (c *cohort) takeCensus(ctx context.Context) notes.Census {
	return parallel.Map(cap(c.slots), c.run.everyone, func(host inventory.Host) notes.Ledger { return c.readRecords(ctx, host) })
}

// judge takes a census, and says how a step stands. An attempt that is noted during a
// census may show on every host but its machine, so it is lost only if the next agrees.
func (c *cohort) judge(ctx context.Context, step lockfile.Step) (notes.Census, notes.Standing) {
	for suspect := ""; ; {
		census := c.takeCensus(ctx)
		standing := census.Judge(c.run.spec.Generation, step)
		if standing.State != notes.Lost || standing.Attempt.Attempt == suspect {
			return census, standing
		}
		suspect = standing.Attempt.Attempt
	}
}

// readRecords adds the notes, if the ledger is of the generation, and then reads it.
// Of two attempts that both do so on one host, at least one sees the other.
func (c *cohort) readRecords(ctx context.Context, host inventory.Host, added ...notes.Note) (records notes.Ledger) {
	err := c.visit(ctx, host, func(runner hostRunner) (err error) {
		ledger, err := runner.ReadLedger()
		if records.Ledger = ledger.Ledger; err != nil {
			return err
		} else if err := c.run.checkTrusted(ledger.Ledger); err != nil {
			return err
		}
		if len(added) > 0 && c.run.owns(records) {
			if err := c.run.mayStart(); err != nil {
				return err
			} else if err := c.claimAhead(runner, host, ledger.Ledger); err != nil {
				return err
			} else if err := runner.AddNotes(added...); err != nil {
				return err
			}
		}
		records.Notes, err = runner.ReadNotes()
		return err
	})
	if err != nil {
		return notes.Ledger{Err: err}
	}
	return records
}

// checkTrusted fails for a ledger that may not show all that has run.
func (r *run) checkTrusted(ledger *lockfile.Ledger) error {
	switch other, _ := ledger.Elsewhere(r.spec.Generation); {
	case ledger.Damage != nil:
		return fmt.Errorf("its ledger is damaged: %s", ledger.Damage.What)
	case ledger.Turn.Adoption != nil:
		return errors.New("an adoption has begun there, and not finished")
	case other.SameName:
		return fmt.Errorf("its ledger is in %s", other.Dir)
	}
	return nil
}

// owns counts a blank host that the file would claim.
func (r *run) owns(ledger notes.Ledger) bool {
	return ledger.Err == nil && (ledger.Generation == r.spec.Generation || ledger.Generation == "" && r.spec.Claim)
}

// claimAhead claims a blank host of a later batch. Those of this cohort have seen to that themselves.
func (c *cohort) claimAhead(host hostRunner, which inventory.Host, ledger *lockfile.Ledger) error {
	if ledger.Generation != "" || ledger.Turn.Alive || c.byName[which.Name] != nil || !c.run.queued[which.Name] {
		return nil
	}
	turn := c.run.turnAfter(ledger)
	turn.Claim = c.run.spec.Generation
	if err := host.BeginTurn(turn); errors.Is(err, runner.ErrTurnLost) {
		return nil // somebody else is at work there
	} else if err != nil {
		return err
	}
	return host.EndTurn()
}

// spread adds notes to some hosts, even after a request to stop, and returns the
// names of those that did not take them.
func (c *cohort) spread(hosts []int, added ...notes.Note) (missed []string) {
	missed = parallel.Map(cap(c.slots), hosts, func(index int) string {
		host := c.run.everyone[index]
		if err := c.visit(c.lasting, host, func(runner hostRunner) error { return runner.AddNotes(added...) }); err != nil {
			return host.Name
		}
		return ""
	})
	return slices.DeleteFunc(missed, func(name string) bool { return name == "" })
}

// spreadEnding gives a note to each ledger that knows of its attempt, and not yet of that.
func (c *cohort) spreadEnding(census notes.Census, ending notes.Note) (missed []string) {
	return c.spread(slices.DeleteFunc(indexesOf(census), func(i int) bool {
		return !census[i].Has(ending.As(notes.Begun)) || census[i].Has(ending)
	}), ending)
}

// spreadKnown tells each ledger how the attempts that it has open ended, so that
// nothing hangs on the one host that knows. With the checksum of a step that has
// finished, it ends them all. A later run tries any host that is missed.
func (c *cohort) spreadKnown(census notes.Census, step, finishedAs string) {
	seen := map[string]bool{}
	for _, ledger := range census {
		for _, attempt := range (notes.Census{ledger}).Open() {
			if attempt.Step != step || attempt.Generation != c.run.spec.Generation || seen[attempt.Attempt] {
				continue
			}
			seen[attempt.Attempt] = true
			if ending, known := census.Ending(attempt); known {
				c.spreadEnding(census, ending)
			} else if finishedAs != "" {
				attempt.Checksum = finishedAs
				c.spreadEnding(census, attempt.As(notes.Finished))
			}
		}
	}
}
