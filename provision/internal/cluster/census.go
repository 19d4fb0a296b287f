package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/runner"
)

// takeCensus reads every ledger of the inventory. Its indexes are those of Cluster.everyone.
func (g *group) takeCensus(ctx context.Context) notes.Census {
	return parallel.Map(cap(g.slots), lists.Indexes(g.everyone), func(i int) notes.Ledger {
		if i >= g.firstDropped {
			return g.readDropped(ctx, g.options.Dropped[i-g.firstDropped])
		}
		return g.readRecords(ctx, g.everyone[i])
	})
}

// judge takes a census, and says how a step stands. An attempt that is noted during a
// census may show on every host but its machine, so it is lost only if the next agrees.
func (g *group) judge(ctx context.Context, step lockfile.Step) (notes.Census, notes.Standing) {
	for suspect := ""; ; {
		census := g.takeCensus(ctx)
		standing := census.Judge(g.program.Spec.Generation, step)
		if standing.State != notes.Lost || standing.Attempt.Attempt == suspect {
			return census, standing
		}
		suspect = standing.Attempt.Attempt
	}
}

// noGeneration is that of a host which is only read. No file has it.
const noGeneration = "(not managed)"

// readRecords adds the notes, if the ledger is of the generation, and then reads it.
// Of two attempts that both do so on one host, at least one sees the other.
func (g *group) readRecords(ctx context.Context, host inventory.Host, added ...notes.Note) (records notes.Ledger) {
	if host.Unmanaged {
		return notes.Ledger{Ledger: &lockfile.Ledger{Generation: noGeneration}}
	}
	err := g.visit(ctx, host, func(runner Runner) (err error) {
		ledger, err := runner.ReadLedger()
		records.Ledger = ledger.Ledger
		if err != nil {
			return err
		} else if err := g.checkTrusted(runner, ledger); err != nil {
			return err
		}
		if len(added) > 0 && g.owns(records) {
			if err := g.operator.MayStart(); err != nil {
				return err
			} else if err := g.claimAhead(runner, host, ledger.Ledger); err != nil {
				return err
			} else if err := runner.AddNotes(lists.Map(added, func(n notes.Note) notes.Note { return n.On(ledger.Ledger) })...); err != nil {
				return err
			}
		}
		if records.Notes, err = runner.ReadNotes(); err == nil {
			records.LastBegan, err = lastBegan(runner, records.StepsFromEarlierBoots())
		}
		return err
	})
	if err != nil {
		return notes.Ledger{Err: err}
	}
	return records
}

// lastBegan returns the turn in which each of the steps last began on a host.
func lastBegan(host Runner, steps []string) (map[string]int, error) {
	turns := map[string]int{}
	if len(steps) == 0 {
		return turns, nil
	}
	attempts, err := host.LatestAttempts(steps)
	for _, latest := range attempts {
		turns[latest.Step] = latest.Lock.Turn
	}
	return turns, err
}

// checkTrusted fails for a ledger that may not show all that has run.
func (c *Cluster) checkTrusted(login Runner, ledger runner.Ledger) error {
	if err := host.FindLeftBehind(ledger, c.program, login.ReadLedgerIn); err != nil {
		return err
	}
	switch {
	case ledger.Damage != nil:
		return fmt.Errorf("its ledger is damaged: %s", ledger.Damage.What)
	case ledger.Turn.Adoption != nil:
		return errors.New("an adoption has begun there, and not finished")
	case ledger.LeftBehind != nil && !c.options.AllowMoved:
		return fmt.Errorf("its ledger is in %s", ledger.LeftBehind.Dir)
	}
	return nil
}

// owns counts a blank host that the file would claim.
func (c *Cluster) owns(ledger notes.Ledger) bool {
	return ledger.Err == nil && (ledger.Generation == c.program.Spec.Generation || ledger.Generation == "" && c.program.Spec.Claim)
}

// claimAhead claims a blank host of a later batch. Those of this group have seen to that themselves.
func (g *group) claimAhead(host Runner, which inventory.Host, ledger *lockfile.Ledger) error {
	if ledger.Generation != "" || ledger.Turn.Alive || g.byName[which.Name] != nil || !g.queued[which.Name] {
		return nil
	}
	turn := g.operator.TurnAfter(ledger)
	turn.Claim = g.program.Spec.Generation
	if err := host.BeginTurn(turn); errors.Is(err, runner.ErrTurnLost) {
		return nil // somebody else is at work there
	} else if err != nil {
		return err
	}
	return host.EndTurn()
}

// spread adds notes to some hosts, even after a request to stop, and returns the
// names of those that did not take them.
func (g *group) spread(hosts []int, added ...notes.Note) (missed []string) {
	missed = parallel.Map(cap(g.slots), hosts, func(index int) string {
		host := g.everyone[index]
		if err := g.visit(g.lasting, host, func(runner Runner) error { return runner.AddNotes(added...) }); err != nil {
			return host.Name
		}
		return ""
	})
	return slices.DeleteFunc(missed, func(name string) bool { return name == "" })
}

// spreadEnding gives a note to each ledger that knows of its attempt, and not yet of that.
func (g *group) spreadEnding(census notes.Census, ending notes.Note) (missed []string) {
	return g.spread(slices.DeleteFunc(lists.Indexes(census), func(i int) bool {
		return !census[i].Has(ending.As(notes.Begun)) || census[i].Has(ending)
	}), ending)
}

// spreadKnown tells each ledger how the attempts that it has open ended, so that
// nothing hangs on the one host that knows. With the checksum of a step that has
// finished, it ends them all. A later run tries any host that is missed.
func (g *group) spreadKnown(census notes.Census, step, finishedAs string) {
	seen := map[string]bool{}
	for _, ledger := range census {
		for _, attempt := range (notes.Census{ledger}).Open() {
			if attempt.Step != step || attempt.Generation != g.program.Spec.Generation || seen[attempt.Attempt] {
				continue
			}
			seen[attempt.Attempt] = true
			if ending, known := census.Ending(attempt); known {
				g.spreadEnding(census, ending)
			} else if finishedAs != "" {
				attempt.Checksum = finishedAs
				g.spreadEnding(census, attempt.As(notes.Finished))
			}
		}
	}
}
