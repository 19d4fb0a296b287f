package notes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sub/sub/lockfile"
)

// Ledger is one host's part of a Census.
type Ledger struct {
	*lockfile.Ledger
	Notes []Note
	// LastBegan holds, for each of StepsFromEarlierBoots, the turn in which it last began here.
	LastBegan map[string]int
	// Err is why it cannot be read or trusted. Nothing else is then set.
	Err error
}

// Census is every ledger of an inventory, in its order.
type Census []Ledger

// State is how a fleet step stands.
type State int

// The states, of which the first that fits wins.
const (
	Done        State = iota // Checksum
	Unread                   // Host
	Foreign                  // another generation knows it: Host, Generation
	Running                  // Host
	Interrupted              // on Host, which is there to be resolved
	Unstarted                // Attempt has no end, and is not under way on its machine, Host
	Lost                     // Attempt has no end, and its machine is not in the census, or is Host and cannot tell
	Clear                    // it may be attempted
)

// Standing is a State, and what goes with it. Host is an index in the census.
type Standing struct {
	State                State
	Host                 int
	Attempt              Note
	Checksum, Generation string
}

// Judge says how a generation's step stands. Where it has finished in several
// versions, one that the step is, or accepts, is preferred.
func (c Census) Judge(generation string, step lockfile.Step) Standing {
	best := Standing{State: Clear}
	consider := func(found Standing) {
		if found.State < best.State || found.State == Done && (found.Checksum == step.Checksum || step.Accepted(found.Checksum)) {
			best = found
		}
	}
	for i, ledger := range c {
		if ledger.Err != nil {
			consider(Standing{State: Unread, Host: i})
			continue
		}
		found := ledger.judgeOwnRecords(generation, step)
		found.Host = i
		consider(found)
		for _, note := range ledger.Notes {
			if note.Step == step.Name && note.Kind == Finished {
				consider(Standing{State: ofGeneration(Done, note.Generation == generation), Host: i, Checksum: note.Checksum, Generation: note.Generation})
			}
		}
	}
	for _, attempt := range c.Open() {
		if attempt.Step != step.Name {
			continue
		}
		state, host := Unstarted, c.holding(attempt.As(Here))
		if host < 0 {
			state, host = Lost, c.holding(attempt)
		} else if c[host].Turn.Alive {
			state = Running
		} else if c[host].cannotDeny(attempt) {
			state = Lost
		}
		consider(Standing{State: ofGeneration(state, attempt.Generation == generation), Host: host, Attempt: attempt, Generation: attempt.Generation})
	}
	if best.State != Done {
		best.Checksum = ""
	}
	return best
}

func ofGeneration(state State, ours bool) State {
	if !ours {
		return Foreign
	}
	return state
}

// judgeOwnRecords goes by the host's locks and turn, which no note can overrule.
func (l Ledger) judgeOwnRecords(generation string, step lockfile.Step) Standing {
	found := Standing{Generation: l.Generation}
	switch lock, locked := l.Locks[step.Name]; {
	case locked && !lock.Skipped && (!lock.Repeatable || step.Accepted(lock.Checksum)):
		found.State, found.Checksum = Done, lock.Checksum
	case l.Turn.Open == nil || l.Turn.Open.Step != step.Name || l.Turn.Open.Lock.Repeatable:
		return Standing{State: Clear}
	case l.Turn.Alive:
		found.State = Running
	default:
		found.State = Interrupted
	}
	found.State = ofGeneration(found.State, l.Generation == generation)
	return found
}

// RebootedSince reports whether this is an attempt's machine, in another boot than that in which it was noted.
func (l Ledger) RebootedSince(attempt Note) bool {
	here := l.index(attempt.As(Here))
	return here >= 0 && l.Notes[here].Boot != "" && !lockfile.SameBoot(l.Notes[here].Boot, l.Boot)
}

// StepsFromEarlierBoots names the steps with an open attempt, since which this machine has rebooted.
func (l Ledger) StepsFromEarlierBoots() (steps []string) {
	for _, attempt := range (Census{l}).Open() {
		if l.RebootedSince(attempt) {
			steps = append(steps, attempt.Step)
		}
	}
	return steps
}

// cannotDeny reports whether an attempt may have started on this machine, which has no record of
// that. Only the same boot can tell: a later one may be of a disk that was restored from a copy.
func (l Ledger) cannotDeny(attempt Note) bool {
	return l.RebootedSince(attempt) && !l.Has(attempt.As(Barred)) && l.LastBegan[attempt.Step] <= l.Notes[l.index(attempt.As(Here))].Turn
}

func (c Census) holding(note Note) int {
	return slices.IndexFunc(c, func(l Ledger) bool { return l.Has(note) })
}

// Has reports whether the ledger holds the note.
func (l Ledger) Has(note Note) bool { return l.index(note) >= 0 }

func (l Ledger) index(note Note) int {
	return slices.IndexFunc(l.Notes, func(n Note) bool { return n.Kind == note.Kind && n.Attempt == note.Attempt })
}

// Open returns the Begun note of each attempt that no ledger knows the end of.
func (c Census) Open() (open []Note) {
	seen := map[string]bool{}
	for _, ledger := range c {
		for _, note := range ledger.Notes {
			if note.Kind == Finished || note.Kind == Failed || note.Kind == Cancelled {
				seen[note.Attempt] = true
			}
		}
	}
	for _, ledger := range c {
		for _, note := range ledger.Notes {
			if note.Kind == Begun && !seen[note.Attempt] {
				open, seen[note.Attempt] = append(open, note), true
			}
		}
	}
	return open
}

// Ending returns the note of how an attempt ended, if any ledger has one.
func (c Census) Ending(attempt Note) (Note, bool) {
	for _, kind := range []Kind{Finished, Failed, Cancelled} {
		for _, ledger := range c {
			if i := ledger.index(attempt.As(kind)); i >= 0 {
				return ledger.Notes[i], true
			}
		}
	}
	return Note{}, false
}

// Attempts counts those that have been made of a step.
func (c Census) Attempts(step string) int {
	seen := map[string]bool{}
	for _, ledger := range c {
		for _, note := range ledger.Notes {
			if note.Step == step {
				seen[note.Attempt] = true
			}
		}
	}
	return len(seen)
}

// Machines returns the hosts on which attempts of a step were to run, that of the latest
// attempt first. It leaves out the attempt except.
func (c Census) Machines(generation, step, except string) []int {
	latest := map[int]int{}
	for i, ledger := range c {
		for _, note := range ledger.Notes {
			if note.Kind == Here && note.Generation == generation && note.Step == step && note.Attempt != except {
				latest[i] = max(latest[i], note.Number())
			}
		}
	}
	return slices.SortedFunc(maps.Keys(latest), func(a, b int) int { return cmp.Or(latest[b]-latest[a], a-b) })
}
