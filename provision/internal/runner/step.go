package runner

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// Step is a script as the host is to run it.
type Step struct {
	Name, Script string
	// Manifest is kept beside the script, for a later plan to compare with.
	Manifest string
	// Interpreter runs the script. Without one, a strict bash or sh does.
	Interpreter []string
	// Tolerant leaves that bash or sh without its strict flags.
	Tolerant bool
	Env      remote.Env
	Timeout  time.Duration // none, if zero
	// HasFiles is whether the files that were last staged are installed first.
	HasFiles bool
	// Lock is what the host writes if the step succeeds.
	Lock lockfile.Lock
}

// Start is one attempt of a step.
type Start struct {
	Step
	// Again is whether the step has a lock to give up. Otherwise a lock stops it.
	Again bool
	// Files, if set, are staged first.
	Files *Packed
}

// Size is about how many bytes it takes to send.
func (s Start) Size() int {
	size := len(s.Script) + len(s.Manifest)
	for name, value := range s.Env {
		size += len(name) + len(value)
	}
	if s.Files != nil {
		size += len(s.Files.staging) + len(s.Files.placement)
	}
	return size
}

func (s Start) request(follow bool) string {
	kind, fields := "new", remote.Quote(s.lockFields())
	if s.Again {
		kind = "again"
	}
	files := cmp.Or(s.Files, &Packed{})
	switch {
	case files.placement == "":
		return files.staging + s.call(kind, fields, s.watchErrors(), follow)
	case s.Script == "" && s.Timeout == 0:
		return files.staging + "run_placement " + s.beginning(kind, fields, false) + " " + files.placement
	}
	s.HasFiles = false
	return files.staging + s.call(kind, fields, "; place_new "+files.placement+" || exit"+s.watchErrors(), follow)
}

// StartCommand lets the first of its attempts start. Each of the others, whose files must be
// Packed, follows the success of the one before, unless the command has lapsed by then: after
// 100 ms, at a changed login, at the connection's end, or once Stop is closed.
type StartCommand struct {
	Starts []Start
	Stop   <-chan struct{}
	// Follow has the output of a lone step sent while it runs.
	Follow bool
	// BeginTurn, if set, is taken first; EndTurn has the last step's success end the
	// turn. Each saves a round trip.
	BeginTurn *TurnRequest
	EndTurn   bool
}

func (c StartCommand) request() string {
	request := strings.Join(lists.Map(c.Starts, func(s Start) string { return s.request(c.Follow) }), " && chain_is_open && ")
	turn := ""
	if c.BeginTurn != nil {
		turn = c.BeginTurn.begin() + " && "
	}
	if c.EndTurn {
		request += " && end_turn"
	}
	if len(c.Starts) == 1 {
		return turn + request
	}
	return fmt.Sprintf("time_chain; %sopen_chain %d && %s", turn, len(c.Starts)-1, request)
}

// Start sends the command, and waits for nothing. Even if it fails, the step may
// be running. Call AwaitTurn if the command takes one; then AwaitStarted and AwaitEnd,
// and those two again for as long as the End says Next.
func (r *Runner) Start(command StartCommand) error {
	r.endsTurn = command.EndTurn
	needs, chained := []*library{errorsLibrary}, len(command.Starts) > 1
	if chained {
		needs = append(needs, chainLibrary)
	}
	if slices.ContainsFunc(command.Starts, func(s Start) bool { return s.Files != nil }) {
		needs = append(needs, packedLibrary)
	}
	err := r.send(command.request(), needs...)
	if err == nil && chained {
		r.chain = newChain(r.shell, len(command.Starts)-1, command.Stop)
	}
	return err
}

var (
	// With these, a script would see the trap run, or share it.
	tracesItself = regexp.MustCompile(`\btrap\b.*\s(?i:err|debug)\b|BASH_XTRACEFD`)
	hasFunctions = regexp.MustCompile(`\w\s*\(\s*\)|\bfunction\s`)
	// Only errtrace takes a trap into functions. It also keeps a subshell from becoming its
	// last command, after which the $! of "(cd /srv && server) &" would not be the server's.
	mindsErrtrace = regexp.MustCompile(`(?m)(^|[\s;&|({])(\.|source|coproc)\s|[^&|<>]&([^&>]|$)|SHELLOPTS|\$\{?PPID`)
)

// watchErrors returns the shell, if any, that has bash record where the step fails.
// Nothing may change how a trap of the script's own behaves, nor one in a file that it reads.
func (s Step) watchErrors() string {
	if _, own := s.Env["BASH_ENV"]; own || s.Script == "" || shellvar.Mentions(s.Script, "ERR") || tracesItself.MatchString(s.Script) {
		return ""
	}
	inFunctions := "+"
	if hasFunctions.MatchString(s.Script) && !mindsErrtrace.MatchString(s.Script) {
		inFunctions = "-"
	}
	switch program := slices.DeleteFunc(slices.Clone(s.Interpreter), func(word string) bool { return path.Base(word) == "env" }); {
	case len(s.Interpreter) == 0:
		return "; watch_default_shell " + inFunctions
	case len(program) > 0 && path.Base(program[0]) == "bash" && !slices.ContainsFunc(program[1:], readsNoBashEnv.MatchString):
		return "; watch_errors " + inFunctions
	}
	return ""
}

// With these, BASH_ENV would be left for the script's children, or errtrace be turned off.
var readsNoBashEnv = regexp.MustCompile(`^-\w*[pE]|posix|errtrace`)

func (s Step) lockFields() string { return strings.Join(s.Lock.Fields(), " ") }

// call formats run_step. kind and fields are shell words already, and moreExports
// is shell text that the host adds to the step's export command.
func (s Step) call(kind, fields, moreExports string, follow bool) string {
	env, giveVars := hideVars(s.Env)
	exports, prelude := remote.Quote(env.Export()+moreExports), ""
	if s.HasFiles && s.Script == "" {
		prelude = cmp.Or(giveVars, "give_vars() { :; }") + `; . "$0"; exit`
	} else if s.HasFiles {
		prelude = cmp.Or(giveVars, "give_vars() { :; }") + `; . "$0"; give_vars`
	} else if giveVars != "" {
		prelude = giveVars + "; give_vars"
	}
	return strings.Join([]string{"run_step", s.beginning(kind, fields, follow), exports, remote.Quote(prelude), s.command()}, " ")
}

// beginning formats the arguments of begin_step.
func (s Step) beginning(kind, fields string, follow bool) string {
	following := "0"
	if follow {
		following = "1"
	}
	timeout := strconv.FormatFloat(s.Timeout.Seconds(), 'f', -1, 64)
	return strings.Join([]string{s.Name, kind, fields, remote.Quote(s.Script), timeout, following, remote.Quote(s.Manifest), s.copyName()}, " ")
}

// command returns the shell words that run the script, without its path.
func (s Step) command() string {
	switch {
	case len(s.Interpreter) > 0:
		return remote.Quote(s.Interpreter...)
	case s.Tolerant:
		return "$tolerant"
	}
	return "$strict"
}

// copyName names the copy of the script that runs, so that "pgrep -f" does not find the step's
// name. Each step has its own, since a daemon that it started may read $0 again.
func (s Step) copyName() string {
	sum := sha256.Sum256([]byte(s.Name))
	return fmt.Sprint(".", binary.BigEndian.Uint64(sum[:]))
}

// AwaitTurn learns whether the turn that went with a start command was won.
func (r *Runner) AwaitTurn() error {
	err := r.expect("took")
	if err != nil {
		r.endChain()
	}
	return err
}

// AwaitStarted returns once the step's beginning is on disk, and with it the
// lock of the step before. It may fail with ErrUnready, which ends the command.
func (r *Runner) AwaitStarted() error {
	err := r.expect("started")
	if err != nil {
		r.endChain()
	} else if r.chain != nil {
		r.chain.heard()
	}
	return err
}

// End is how an attempt ended. With neither Failure nor Unrecorded it is a
// success, whose lock is written and not yet known to be on disk.
type End struct {
	// Failure, if set, is how it failed. Its Step and Retry are left out.
	Failure *lockfile.Failure
	// Unrecorded, if set, is why the host has no result for it, and Status what
	// the step had exited with.
	Unrecorded *Error
	Status     int
	// LoginChanged is whether the turn has changed something that is fixed at login.
	LoginChanged bool
	// Next is whether the host is going on to the command's next step. If not, the command is over.
	Next bool
}

// AwaitEnd waits for the step. If it is followed, its output goes to live.
func (r *Runner) AwaitEnd(live *LogCursor) (End, error) {
	got, err := r.receiveInto(live)
	if err == nil && got.kind == "finished" && got.yes("next") && r.chain != nil && r.chain.left > 0 {
		r.chain.left--
		return End{Next: true}, nil
	}
	whole := r.endChain()
	if err != nil {
		return End{}, err
	}
	status := got.number("status")
	switch got.kind {
	case "finished":
		r.turnEnding = r.endsTurn && whole
		return End{LoginChanged: got.yes("relogin")}, nil
	case "failed", "timeout", "killed":
		return End{Failure: &lockfile.Failure{Status: status, TimedOut: got.kind == "timeout", Killed: got.kind == "killed"}}, nil
	case "unrecorded":
		trouble, _ := r.receive() // without the cause, the rest is still worth saying
		return End{Unrecorded: writeError("its result in "+r.stateDir, trouble.body), Status: status}, nil
	case "unflushed":
		trouble, _ := r.receive() // as above
		return End{Unrecorded: &Error{Cause: WritesLost, Message: "not all that was written has reached the disk", Detail: trouble.body}}, nil
	case "vanished":
		message := "it removed the ledger in " + r.stateDir + ", or mounted over it; without its ledger the host would read as blank, and run every step again"
		return End{Unrecorded: &Error{Cause: LedgerGone, Message: message}, Status: status}, nil
	}
	return End{}, got.unexpected()
}
