package inventory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/remote"
)

// Stage is one generator or filter of this package.
type Stage interface {
	// Type is the stage's name in the file, such as "gen/list".
	Type() string
}

type generator interface {
	source() source
	generate(ctx context.Context, options Options, to sink) error
}

type filter interface {
	// dropReasons returns, for each host, why it is dropped, or "" to keep it.
	dropReasons(ctx context.Context, options Options, hosts []Host) ([]string, error)
}

// Options is what the stages work with.
type Options struct {
	// Dir is where relative paths and local commands start.
	Dir string
	// FS, if set, holds the files that FromFile reads, in place of Dir.
	FS    fs.FS
	Scope Scope
	// Dialer is needed by IfPing, IfPort and IfSSH.
	Dialer *remote.Dialer
	// Reachable, if set, is asked about each host, by name, that those
	// three would probe. An answer that is known is taken, and nothing is dialled.
	Reachable func(host string) (reachable, known bool)
	// Other finds the hosts of the file that a FromOther names. It is needed only for that.
	Other func(ctx context.Context, id string) (Borrowed, error)
	// Known, if set, holds more names that a filter may read, though no host here has them.
	Known *value.Names
	// Parallel is how many hosts a filter logs in to, looks up or runs a command
	// for at once; one, if zero.
	Parallel int
	// Warn, if set, is told what may surprise the user, but stops nothing.
	Warn func(message string)
	// OnSecret, if set, is told of each var that came from an encrypted file, once for
	// each host that has it, and before any filter runs.
	OnSecret func(name string, value any)
	// OnListed, if set, is told at least once of each host that a generator gives, whether or not it is kept.
	OnListed func(Host)

	ports *parallel.Memo[error] // what came of each of IfPort's connections
}

// Inventory is the outcome of the stages.
type Inventory struct {
	// Hosts have only their own vars; see Scope.Apply.
	Hosts   []Host
	Filters []Filtering
	// ProbedOut holds the hosts that only IfPing, IfPort or IfSSH keep out of Hosts.
	ProbedOut []ProbedOut
	// Names are the vars and groups that the scope and the generators gave, to hosts that were dropped too.
	Names *value.Names
}

// Filtering is what one filter did.
type Filtering struct {
	Type    string
	Judged  int // how many hosts it was given
	Dropped []Dropped
}

// Dropped is a host that a filter did not keep.
type Dropped struct{ Name, Why string }

// StageError is a stage that failed.
type StageError struct {
	Index int
	Type  string
	Err   error
}

func (e *StageError) Error() string { return fmt.Sprintf("%s: %v", e.Type, e.Err) }

// Unwrap returns the stage's own error.
func (e *StageError) Unwrap() error { return e.Err }

// Collect runs the stages in order. It returns a *StageError for the first that
// fails; an inventory without hosts is not an error.
func Collect(ctx context.Context, stages []Stage, options Options) (*Inventory, error) {
	options.ports = new(parallel.Memo[error])
	c := &collector{Options: options, stages: stages, names: new(value.Names)}
	c.names.Add(options.Scope.Vars(), nil)
	c.names.Join(options.Known)
	for i, stage := range stages {
		var err error
		switch work := stage.(type) {
		case generator:
			err = c.generate(ctx, i, work)
			c.announceListed()
		case prober:
			err = c.probe(ctx, stage, work)
		case filter:
			err = c.filter(ctx, stage, work)
		default:
			err = errors.New("not a stage of this package")
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, &StageError{i, stage.Type(), err}
		} else if len(c.unfit) > 0 && !c.matchFollows(i) {
			return nil, c.unfit[0].err
		}
	}
	if err := c.checkOverrides(); err != nil {
		return nil, err
	}
	return &Inventory{Hosts: c.all.hosts, Filters: c.filters, ProbedOut: c.stillProbedOut(), Names: c.names}, nil
}

// RunsLocalCommands reports whether a stage may run a command of the user's on this machine.
func RunsLocalCommands(stage Stage) bool {
	return slices.Contains([]string{FromCommand{}.Type(), FromAnsible{}.Type(), FromOther{}.Type(), IfCommand{}.Type()}, stage.Type())
}
