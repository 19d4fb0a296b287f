package provision

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

// stepTime is how long each step takes on a memoryHost, by synctest's clock.
const stepTime = time.Second

// memoryHost keeps a ledger as the shell does, and runs no script. The test says
// how each step ends, and where the link breaks.
type memoryHost struct {
	// exits holds the statuses of each step's attempts. Beyond them, it exits 0.
	exits map[string][]int
	// cut is asked before each request arrives, and again before its reply does.
	cut func(request string, arrived bool) bool
	// quick has all steps but one named slow take a hundredth of stepTime, so that one command starts several.
	quick bool
	// refuse may fail a login. They count from 1.
	refuse func(login int) error

	mu       sync.Mutex
	boots    int
	files    map[string]string
	turns    []string
	holder   *memoryRunner // of the live turn
	marker   *memoryRunner // whose mark it is, while that lives
	logins   int
	started  []string
	commands []string              // the steps of each start command, joined by +
	envs     map[string]remote.Env // of each step's latest start
	notes    []notes.Note
}

func (h *memoryHost) login(ctx context.Context) (hostRunner, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.logins++; h.refuse != nil {
		if err := h.refuse(h.logins); err != nil {
			return nil, err
		}
	}
	if h.files == nil {
		h.files, h.envs = map[string]string{}, map[string]remote.Env{}
	}
	r := &memoryRunner{host: h, closed: make(chan struct{})}
	context.AfterFunc(ctx, r.Close)
	return r, nil
}

func (h *memoryHost) starts() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.Join(h.started, " ")
}

func (h *memoryHost) boot() string { return fmt.Sprint("boot", h.boots) }

func (h *memoryHost) note(format string, args ...any) {
	h.turns[len(h.turns)-1] += fmt.Sprintf(format, args...) + "\n"
}

// memoryRunner is one login to a memoryHost.
type memoryRunner struct {
	hostRunner // nil, so that a request that no test expects panics
	host       *memoryHost
	closed     chan struct{}
	gone       bool
	running    bool
	turnErr    error
	ended      chan runner.End
	arrived    time.Time // when the latest start command did
}

var errCut = &remote.Error{Cause: remote.Lost, Message: "the connection was lost"}

// request does the work, unless the link breaks first.
func (r *memoryRunner) request(name string, work func(*memoryHost) error) error {
	h := r.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if !r.gone && (h.cut == nil || !h.cut(name, false)) {
		if err := work(h); h.cut == nil || !h.cut(name, true) {
			return err
		}
	}
	r.hangUp()
	return errCut
}

func (r *memoryRunner) acknowledge(name string) error {
	return r.request(name, func(*memoryHost) error { return nil })
}

func (r *memoryRunner) Close() {
	r.host.mu.Lock()
	defer r.host.mu.Unlock()
	r.hangUp()
}

func (r *memoryRunner) hangUp() {
	if !r.gone {
		r.gone = true
		close(r.closed)
	}
	if !r.running {
		r.closeTurn()
	}
}

func (r *memoryRunner) takeTurn(turn runner.TurnRequest, lines ...string) error {
	h := r.host
	if turn.Number != len(h.turns)+1 {
		return runner.ErrTurnLost
	}
	h.turns, h.holder = append(h.turns, ""), r
	h.note("%s", strings.Join(append([]string{"runner " + h.boot() + " 1 1 " + turn.Holder.String()}, lines...), "\n"))
	if turn.Claim != "" {
		h.files["format"], h.files["generation"] = "1", turn.Claim
	}
	return nil
}

func (r *memoryRunner) closeTurn() {
	if r.host.holder == r {
		r.host.note("closed")
		r.host.holder = nil
	}
}

// inTurn is a request that takes a turn and ends it.
func (r *memoryRunner) inTurn(name string, turn runner.TurnRequest, work func(*memoryHost), lines ...string) error {
	return r.request(name, func(h *memoryHost) error {
		err := r.takeTurn(turn, lines...)
		if err == nil {
			work(h)
			r.closeTurn()
		}
		return err
	})
}

// ReadLedgerIn finds every other folder blank.
func (r *memoryRunner) ReadLedgerIn(string) (runner.Ledger, error) {
	return runner.Ledger{Ledger: lockfile.Read(lockfile.Snapshot{})}, nil
}

func (r *memoryRunner) ReadLedger() (ledger runner.Ledger, err error) {
	err = r.request("ReadLedger", func(h *memoryHost) error {
		snapshot := lockfile.Snapshot{
			Boot: h.boot(), Files: maps.Clone(h.files), HasLocks: true, LastTurn: len(h.turns),
			TurnAlive: h.holder != nil, MarkAlive: h.marker != nil && !h.marker.gone,
		}
		if len(h.turns) > 0 {
			snapshot.TurnText = h.turns[len(h.turns)-1]
		}
		ledger.Ledger = lockfile.Read(snapshot)
		return nil
	})
	return ledger, err
}

func (r *memoryRunner) TurnRun(turn int) (run string, err error) {
	err = r.request("TurnRun", func(h *memoryHost) error {
		if turn <= len(h.turns) {
			run = strings.Fields(h.turns[turn-1])[6]
		}
		return nil
	})
	return run, err
}

func (r *memoryRunner) LatestAttempts(steps []string) ([]lockfile.Latest, error) {
	latest := make([]lockfile.Latest, len(steps))
	return latest, r.request("LatestAttempts", func(h *memoryHost) (err error) {
		for i, step := range steps {
			for _, turn := range h.turns {
				lines := regexp.MustCompile(`(?m)^(runner|[a-z]+ `+step+`) .*$`).FindAllString(turn, -1)
				if len(lines) > 1 && err == nil {
					latest[i], err = lockfile.ReadLatest(strings.Join(lines, "\n"))
				}
			}
		}
		return err
	})
}

func (r *memoryRunner) Release(turn runner.TurnRequest, failed lockfile.Attempt, _ *lockfile.Attempt) error {
	return r.inTurn("Release", turn, func(*memoryHost) {}, failed.Release())
}

func (r *memoryRunner) BeginTurn(turn runner.TurnRequest) error {
	return r.request("BeginTurn", func(*memoryHost) error { return r.takeTurn(turn) })
}

func (r *memoryRunner) Start(command runner.StartCommand) error {
	return r.request("Start", func(h *memoryHost) error {
		if command.BeginTurn != nil {
			if r.turnErr = r.takeTurn(*command.BeginTurn); r.turnErr != nil {
				return nil //nolint:nilerr // AwaitTurn tells of it
			}
		}
		h.commands = append(h.commands, strings.Join(lists.Map(command.Starts, func(s runner.Start) string { return s.Name }), "+"))
		r.arrived, r.ended = time.Now(), make(chan runner.End, len(command.Starts))
		r.startStep(command)
		return nil
	})
}

// startStep starts the command's first.
func (r *memoryRunner) startStep(command runner.StartCommand) {
	h, step, takes := r.host, command.Starts[0].Step, stepTime
	step.Lock.Boot, step.Lock.Turn = h.boot(), len(h.turns)
	h.note("%s", lockfile.Attempt{Step: step.Name, Lock: step.Lock})
	delete(h.files, "locks/"+step.Name)
	h.started, h.envs[step.Name], r.running = append(h.started, step.Name), step.Env, true
	if command.Starts = command.Starts[1:]; h.quick && step.Name != "slow" {
		takes /= 100
	}
	time.AfterFunc(takes, func() { r.endStep(step, command) })
}

func (r *memoryRunner) endStep(step runner.Step, rest runner.StartCommand) {
	h := r.host
	h.mu.Lock()
	defer h.mu.Unlock()
	var end runner.End
	if exits := h.exits[step.Name]; len(exits) > 0 {
		end.Failure, h.exits[step.Name] = &lockfile.Failure{Status: exits[0], Killed: exits[0] == 137}, exits[1:]
	}
	switch {
	case end.Failure == nil:
		h.files["locks/"+step.Name] = step.Lock.String()
		h.note("end %s ok", step.Name)
	case end.Failure.Killed:
		h.note("killed %s 137", step.Name)
		r.closeTurn()
	default:
		h.note("end %s failed %d", step.Name, end.Failure.Status)
	}
	// It is never told that the connection has closed, as when the link goes silent.
	end.Next = end.Failure == nil && len(rest.Starts) > 0 && time.Since(r.arrived) < 100*time.Millisecond && !parallel.Closed(rest.Stop)
	if r.running = false; end.Next {
		r.startStep(rest)
	} else if r.gone {
		r.closeTurn()
	}
	r.ended <- end
}

func (r *memoryRunner) AwaitTurn() error { return cmp.Or(r.acknowledge("AwaitTurn"), r.turnErr) }

func (r *memoryRunner) AwaitStarted() error { return r.acknowledge("AwaitStarted") }

func (r *memoryRunner) AwaitEnd(*runner.LogCursor) (runner.End, error) {
	select {
	case end := <-r.ended:
		return end, r.acknowledge("AwaitEnd")
	case <-r.closed:
		return runner.End{}, errCut
	}
}

func (r *memoryRunner) EndTurn() error {
	return r.request("EndTurn", func(*memoryHost) error {
		r.closeTurn()
		return nil
	})
}

func (r *memoryRunner) Mark(turn runner.TurnRequest) error {
	return r.inTurn("Mark", turn, func(h *memoryHost) { h.files["rolling"], h.marker = h.turns[turn.Number-1], r })
}

func (r *memoryRunner) Unmark(turn runner.TurnRequest) error {
	return r.inTurn("Unmark", turn, func(h *memoryHost) { delete(h.files, "rolling") })
}

func (r *memoryRunner) Resolve(turn runner.TurnRequest, attempt lockfile.Attempt, done bool) error {
	return r.inTurn("Resolve", turn, func(h *memoryHost) {
		if attempt.Lock.Turn = turn.Number; done {
			h.files["locks/"+attempt.Step] = attempt.Lock.String()
		} else {
			h.note("end %s retry", attempt.Step)
		}
	}, attempt.String())
}

func (r *memoryRunner) LockUnrun(step runner.Step) error {
	return r.request("LockUnrun", func(h *memoryHost) error {
		h.files["locks/"+step.Name] = step.Lock.String()
		return nil
	})
}

func (r *memoryRunner) ReadNotes() (present []notes.Note, err error) {
	err = r.request("ReadNotes", func(h *memoryHost) error {
		present = slices.Clone(h.notes)
		return nil
	})
	return present, err
}

func (r *memoryRunner) AddNotes(added ...notes.Note) error {
	return r.request("AddNotes", func(h *memoryHost) error {
		h.notes = append(h.notes, added...)
		return nil
	})
}

func (r *memoryRunner) CancelAttempt(turn runner.TurnRequest, attempt notes.Note) error {
	return r.inTurn("CancelAttempt", turn, func(h *memoryHost) {
		h.notes = append(h.notes, attempt.As(notes.Barred), attempt.As(notes.Cancelled))
	})
}

func (r *memoryRunner) Reboot(string) error {
	return r.request("Reboot", func(h *memoryHost) error {
		h.boots++
		r.hangUp()
		return nil
	})
}

func (r *memoryRunner) AwaitRebootCommand() (int, string, error) { return 0, "", errCut }
func (r *memoryRunner) Heartbeat() error                         { return r.acknowledge("Heartbeat") }
func (r *memoryRunner) FlushAll() error                          { return r.acknowledge("FlushAll") }
func (r *memoryRunner) LogEnd(step string) string                { return "the log of " + step }
func (r *memoryRunner) WhyFailed(string) runner.Why              { return runner.Why{} }
func (r *memoryRunner) Past(string, int) (runner.Past, error)    { return runner.Past{}, nil }
