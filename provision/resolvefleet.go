package provision

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/notes"
)

// fleetResolver settles the attempts of fleet steps whose machines are gone. Those
// whose machines are there are settled on them, as any step is.
type fleetResolver struct {
	run        *run
	resolution Resolution

	mu       sync.Mutex
	outcomes map[string]fleetOutcome // by step
}

// fleetOutcome is what each host that knew of the attempt reports.
type fleetOutcome struct {
	status Status
	note   string
	err    error
}

// resolve is for a host that has nothing of its own to settle.
func (f *fleetResolver) resolve(h *hostRun) error {
	present, err := h.conn.runner.ReadNotes()
	if err != nil {
		return err
	}
	var steps []string
	for _, attempt := range (notes.Census{{Notes: present}}).Open() {
		// With Only, an attempt on this very machine goes by its turn, and not by its number.
		if own := (notes.Ledger{Notes: present}).Has(attempt.As(notes.Here)); !f.covers(attempt) || own && f.selective() {
			continue
		}
		if _, locked := h.ledger.Locks[attempt.Step]; !locked && attempt.Generation == f.run.spec.Generation {
			steps = append(steps, attempt.Step)
		}
	}
	for _, step := range steps {
		outcome := f.outcomeOf(h.stop.ctx, step)
		if outcome.err != nil {
			return outcome.err
		} else if outcome.note != "" {
			h.report.set(outcome.status, outcome.note)
		}
	}
	return nil
}

func (f *fleetResolver) selective() bool { return f.run.options.Only != Unsettled{} }

// covers reports whether Options.Only lets an attempt be settled.
func (f *fleetResolver) covers(attempt notes.Note) bool {
	return !f.selective() || f.run.options.Only == Unsettled{Step: attempt.Step, Turn: attempt.Number()}
}

func (f *fleetResolver) outcomeOf(ctx context.Context, step string) fleetOutcome {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.outcomes == nil {
		f.outcomes = map[string]fleetOutcome{}
	}
	if _, known := f.outcomes[step]; !known {
		f.outcomes[step] = f.settle(ctx, step)
	}
	return f.outcomes[step]
}

func (f *fleetResolver) settle(ctx context.Context, name string) fleetOutcome {
	s := &step{Step: Step{Name: name}}
	if f.run.options.Fleet == nil {
		return fleetOutcome{err: &SpecError{name, -1, errNeedsFleet}}
	}
	c, disband := f.run.newCohort(ctx, forReal)
	defer disband()
	switch census, standing := c.judge(c.ctx, lockfile.Step{Name: name}); standing.State {
	case notes.Done:
		if !f.selective() {
			c.spreadKnown(census, name, standing.Checksum)
		}
	case notes.Unread:
		return fleetOutcome{err: c.newClearance(s).explain(census, standing)}
	case notes.Running:
		if census[standing.Host].Turn.Run == f.run.id { // it is being settled there
			break
		}
		return fleetOutcome{status: Running, note: fmt.Sprintf("nothing to settle: the fleet step %s may be running on %s", name, f.run.everyone[standing.Host].Name)}
	case notes.Interrupted:
		return fleetOutcome{status: OK, note: fmt.Sprintf("nothing to settle here: the fleet step %s is settled on %s", name, f.run.everyone[standing.Host].Name)}
	case notes.Lost:
		if f.covers(standing.Attempt) {
			return f.end(c, census, standing.Attempt)
		}
	default:
	}
	return fleetOutcome{}
}

func (f *fleetResolver) end(c *cohort, census notes.Census, attempt notes.Note) fleetOutcome {
	ending, note := attempt.As(notes.Cancelled), fmt.Sprintf("the fleet step %s will be tried again by the next run", attempt.Step)
	if f.resolution == Done {
		ending, note = attempt.As(notes.Finished), fmt.Sprintf("the fleet step %s counts as done", attempt.Step)
	}
	ending.Operator, ending.Time = f.run.options.Operator, time.Now()
	if missed := c.spreadEnding(census, ending); len(missed) > 0 {
		slices.Sort(missed)
		return fleetOutcome{err: &Problem{Fault: HostFault, Step: attempt.Step, Message: fmt.Sprintf("%s, but the note of that did not reach %s", note, nameSome(missed))}}
	}
	return fleetOutcome{status: Changed, note: note}
}
