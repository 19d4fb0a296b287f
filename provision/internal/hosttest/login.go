package hosttest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/runner"
)

// login is one login to a Host. Its methods are those of *runner.Runner.
type login struct {
	host.Runner // nil, so that a request that no test expects panics
	machine     *Host
	closed      chan struct{}
	gone        bool
	running     bool
	turnErr     error
	ended       chan runner.End
	arrived     time.Time // when the latest start command did
}

// request does the work, unless the link breaks first.
func (r *login) request(name string, work func(*Host) error) error {
	h := r.machine
	h.Mu.Lock()
	defer h.Mu.Unlock()
	if !r.gone && (h.Cut == nil || !h.Cut(name, false)) {
		if err := work(h); h.Cut == nil || !h.Cut(name, true) {
			return err
		}
	}
	r.hangUp()
	return ErrCut
}

func (r *login) acknowledge(name string) error {
	return r.request(name, func(*Host) error { return nil })
}

func (r *login) Close() {
	r.machine.Mu.Lock()
	defer r.machine.Mu.Unlock()
	r.hangUp()
}

func (r *login) hangUp() {
	if !r.gone {
		r.gone = true
		close(r.closed)
	}
	if !r.running {
		r.closeTurn()
	}
}

func (r *login) takeTurn(turn runner.TurnRequest, lines ...string) error {
	h := r.machine
	if turn.Number != len(h.Turns)+1 {
		return runner.ErrTurnLost
	}
	h.Turns, h.holder = append(h.Turns, ""), r
	h.note("%s", strings.Join(append([]string{"runner " + h.boot() + " 1 1 " + turn.Holder.String()}, lines...), "\n"))
	if turn.Claim != "" {
		h.Files["format"], h.Files["generation"] = "1", turn.Claim
	}
	return nil
}

func (r *login) closeTurn() {
	if r.machine.holder == r {
		r.machine.note("closed")
		r.machine.holder = nil
	}
}

// inTurn is a request that takes a turn and ends it.
func (r *login) inTurn(name string, turn runner.TurnRequest, work func(*Host), lines ...string) error {
	return r.request(name, func(h *Host) error {
		err := r.takeTurn(turn, lines...)
		if err == nil {
			work(h)
			r.closeTurn()
		}
		return err
	})
}

// ReadLedgerIn finds every other folder blank.
func (r *login) ReadLedgerIn(string) (runner.Ledger, error) {
	return runner.Ledger{Ledger: lockfile.Read(lockfile.Snapshot{})}, nil
}

func (r *login) ReadLedger() (ledger runner.Ledger, err error) {
	err = r.request("ReadLedger", func(h *Host) error {
		snapshot := lockfile.Snapshot{
			Boot: h.boot(), Files: maps.Clone(h.Files), HasLocks: true, LastTurn: len(h.Turns),
			TurnAlive: h.holder != nil, MarkAlive: h.marker != nil && !h.marker.gone,
		}
		if len(h.Turns) > 0 {
			snapshot.TurnText = h.Turns[len(h.Turns)-1]
		}
		ledger.Ledger = lockfile.Read(snapshot)
		return nil
	})
	return ledger, err
}

func (r *login) TurnRun(turn int) (run string, err error) {
	err = r.request("TurnRun", func(h *Host) error {
		if turn <= len(h.Turns) {
			run = strings.Fields(h.Turns[turn-1])[6]
		}
		return nil
	})
	return run, err
}

func (r *login) LatestAttempts(steps []string) ([]lockfile.Latest, error) {
	latest := make([]lockfile.Latest, len(steps))
	return latest, r.request("LatestAttempts", func(h *Host) (err error) {
		for i, step := range steps {
			for n, turn := range h.Turns {
				lines := regexp.MustCompile(`(?m)^(runner|[a-z]+ `+step+`) .*$`).FindAllString(turn, -1)
				if len(lines) > 1 && err == nil {
					latest[i], err = lockfile.ReadLatest(strings.Join(lines, "\n"))
					latest[i].Ended = h.written[n]
				}
			}
		}
		return err
	})
}

func (r *login) Release(turn runner.TurnRequest, failed lockfile.Attempt, _ *lockfile.Attempt) error {
	return r.inTurn("Release", turn, func(*Host) {}, failed.Release())
}

func (r *login) NoteWhenFalse(turn runner.TurnRequest, step string) error {
	return r.inTurn("NoteWhenFalse", turn, func(h *Host) { h.Files["locks/"+step] += "when=false\n" })
}

func (r *login) BeginTurn(turn runner.TurnRequest) error {
	return r.request("BeginTurn", func(*Host) error { return r.takeTurn(turn) })
}

func (r *login) Start(command runner.StartCommand) error {
	return r.request("Start", func(h *Host) error {
		if command.BeginTurn != nil {
			if r.turnErr = r.takeTurn(*command.BeginTurn); r.turnErr != nil {
				return nil //nolint:nilerr // AwaitTurn tells of it
			}
		}
		h.Commands = append(h.Commands, strings.Join(lists.Map(command.Starts, func(s runner.Start) string { return s.Name }), "+"))
		r.arrived, r.ended = time.Now(), make(chan runner.End, len(command.Starts))
		r.startStep(command)
		return nil
	})
}

// startStep starts the command's first.
func (r *login) startStep(command runner.StartCommand) {
	h, step, takes := r.machine, command.Starts[0].Step, StepTime
	step.Lock.Boot, step.Lock.Turn = h.boot(), len(h.Turns)
	h.note("%s", lockfile.Attempt{Step: step.Name, Lock: step.Lock})
	delete(h.Files, "locks/"+step.Name)
	h.Started, h.Envs[step.Name], r.running = append(h.Started, step.Name), step.Env, true
	command.Starts = command.Starts[1:]
	if h.Quick && step.Name != "slow" {
		takes /= 100
	}
	time.AfterFunc(takes, func() { r.endStep(step, command) })
}

func (r *login) endStep(step runner.Step, rest runner.StartCommand) {
	h := r.machine
	h.Mu.Lock()
	defer h.Mu.Unlock()
	var end runner.End
	if exits := h.Exits[step.Name]; len(exits) > 0 {
		end.Failure, h.Exits[step.Name] = &lockfile.Failure{Status: exits[0], Killed: exits[0] == 137}, exits[1:]
	}
	switch {
	case end.Failure == nil:
		h.Files["locks/"+step.Name] = step.Lock.String()
		h.note("end %s ok", step.Name)
	case end.Failure.Killed:
		h.note("killed %s 137", step.Name)
		r.closeTurn()
	default:
		h.note("end %s failed %d", step.Name, end.Failure.Status)
	}
	// It is never told that the connection has closed, as when the link goes silent.
	end.Next = end.Failure == nil && len(rest.Starts) > 0 && time.Since(r.arrived) < 100*time.Millisecond && !parallel.Closed(rest.Stop)
	r.running = false
	if end.Next {
		r.startStep(rest)
	} else if r.gone {
		r.closeTurn()
	}
	r.ended <- end
}

func (r *login) AwaitTurn() error { return cmp.Or(r.acknowledge("AwaitTurn"), r.turnErr) }

func (r *login) AwaitStarted() error { return r.acknowledge("AwaitStarted") }

func (r *login) AwaitEnd(*runner.LogCursor) (runner.End, error) {
	select {
	case end := <-r.ended:
		return end, r.acknowledge("AwaitEnd")
	case <-r.closed:
		return runner.End{}, ErrCut
	}
}

func (r *login) EndTurn() error {
	return r.request("EndTurn", func(*Host) error {
		r.closeTurn()
		return nil
	})
}

func (r *login) Resolve(turn runner.TurnRequest, attempt lockfile.Attempt, done bool) error {
	return r.inTurn("Resolve", turn, func(h *Host) {
		attempt.Lock.Turn = turn.Number
		if done {
			h.Files["locks/"+attempt.Step] = attempt.Lock.String()
		} else {
			h.note("end %s retry", attempt.Step)
		}
	}, attempt.String())
}

func (r *login) LockWithoutRunning(step runner.Step) error {
	return r.request("LockWithoutRunning", func(h *Host) error {
		h.Files["locks/"+step.Name] = step.Lock.String()
		return nil
	})
}

func (r *login) ReadNotes() (present []notes.Note, err error) {
	err = r.request("ReadNotes", func(h *Host) error {
		present = slices.Clone(h.Notes)
		return nil
	})
	return present, err
}

func (r *login) AddNotes(added ...notes.Note) error {
	return r.request("AddNotes", func(h *Host) error {
		h.Notes = append(h.Notes, added...)
		return nil
	})
}

func (r *login) CancelAttempt(turn runner.TurnRequest, attempt notes.Note) error {
	return r.inTurn("CancelAttempt", turn, func(h *Host) {
		h.Notes = append(h.Notes, attempt.As(notes.Barred), attempt.As(notes.Cancelled))
	})
}

func (r *login) Reboot(string) error {
	return r.request("Reboot", func(h *Host) error {
		h.Boots++
		r.hangUp()
		return nil
	})
}

func (r *login) AwaitRebootCommand() (int, string, error) { return 0, "", ErrCut }
func (r *login) Heartbeat() error                         { return r.acknowledge("Heartbeat") }
func (r *login) FlushAll() error                          { return r.acknowledge("FlushAll") }
func (r *login) LogEnd(step string) mask.Quote            { return mask.Quoted("the log of " + step) }
func (r *login) WhyFailed(string) runner.Why              { return runner.Why{} }
func (r *login) Pasts(steps []string, _ int) ([]runner.Past, error) {
	return make([]runner.Past, len(steps)), nil
}

func (r *login) Manifests(_ string, steps []runner.StepName) ([]string, error) {
	return make([]string, len(steps)), nil
}
