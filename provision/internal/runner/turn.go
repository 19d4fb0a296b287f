package runner

import (
	"strconv"
	"time"

	"github.com/sub/sub/lockfile"
)

// TurnRequest asks for the right to change a ledger. It fails with ErrTurnLost
// if anyone has taken a turn since the ledger was read.
type TurnRequest struct {
	// Number is one more than that of the last turn.
	Number int
	Holder lockfile.Holder
	About  lockfile.About
	// Patience is how long the runner waits for a silent operator before it ends.
	Patience time.Duration
	// Claim, if set, is the generation for which a blank host is taken.
	Claim string
	// TornLock, if set, names the half-written lock that the turn removes.
	TornLock string
	// Task goes into a mark.
	Task lockfile.TaskMark
}

// call formats a function that takes a turn. The lines follow the holder's in its record.
func (t TurnRequest) call(function, lines string, more ...string) string {
	if t.TornLock != "" {
		lines = "\ntorn " + t.TornLock + lines
	}
	lines = "\n" + t.About.String() + lines
	return call(function, append([]string{strconv.Itoa(t.Number - 1), wholeSeconds(t.Patience), t.Holder.String() + lines}, more...)...)
}

func wholeSeconds(d time.Duration) string {
	return strconv.Itoa(max(1, int((d+time.Second-1)/time.Second)))
}

func (t TurnRequest) begin() string { return t.call("begin_turn", "", t.Claim, t.TornLock) }

// BeginTurn takes a turn for steps, and clears up after runners that died.
func (r *Runner) BeginTurn(turn TurnRequest) error {
	return r.change(turn.begin(), stepLibrary, "took")
}

// Flush puts the lock of the step that has just finished on disk.
func (r *Runner) Flush() error { return r.change("settle", turnLibrary, "settled") }

// EndTurn is Flush, and then gives up the turn.
func (r *Runner) EndTurn() error {
	if r.turnEnding {
		r.turnEnding = false
		return r.expect("closed")
	}
	return r.change("end_turn", turnLibrary, "closed")
}

// FlushAll puts on disk whatever a runner that was killed had written.
func (r *Runner) FlushAll() error { return r.change("flush_all", diskLibrary, "flushed") }
