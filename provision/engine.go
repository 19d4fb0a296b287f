package provision

import (
	"context"
	"crypto/rand"
	"errors"
	"runtime"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// Options is what one run adds to a Program.
type Options struct {
	Inputs
	Dialer   *remote.Dialer
	Parallel int
	// Reconnect is how long to keep trying a host that was lost in mid-run.
	Reconnect time.Duration
	// Through, if set, is the last step to run or adopt.
	Through                     string
	AllowAhead, AllowOutOfOrder bool

	// Operator, Commit and Committed go into the ledger.
	Operator  string
	Commit    string
	Committed time.Time

	// Diff makes Plan compare files, and Follow makes steps raise StepOutput.
	Diff, Follow bool
	// Verify checks hosts after each batch of a rollout, and before Adopt. It
	// returns an error, or nil, for each.
	Verify func(ctx context.Context, hosts []inventory.Host) []error
	// Withhold, if set, is asked before a once-step starts; if it says so, the
	// host fails there instead. The version changes when the step or its inputs do.
	Withhold func(host, step, version string) bool
	// Stop, once closed, lets running steps finish and starts nothing new. To
	// leave at once, cancel the context.
	Stop <-chan struct{}
	// Events is called from many goroutines.
	Events func(Event)
}

// Engine applies a program to a set of hosts.
type Engine struct {
	options  Options
	program  *Program
	bindings []*binding
	through  int
	run      string // tells this run's turns and marks from others'
}

// NewEngine renders every template for every host. It touches no host. The
// hosts carry all their vars; see inventory.Scope.
func NewEngine(program *Program, hosts []inventory.Host, options Options) (*Engine, error) {
	if options.Dialer == nil {
		return nil, errors.New("an engine needs a dialer")
	}
	e := &Engine{options: options, program: program, run: rand.Text()[:12]}
	binder, err := program.newBinder(options.Inputs)
	if err != nil {
		return nil, err
	}
	if e.through, err = program.Through(options.Through); err != nil {
		return nil, err
	}
	type outcome struct {
		bound *binding
		err   error
	}
	for _, each := range parallel.Map(runtime.GOMAXPROCS(0), hosts, func(host inventory.Host) outcome {
		bound, err := binder.bind(host)
		return outcome{bound, err}
	}) {
		if each.err != nil {
			return nil, each.err
		}
		e.bindings = append(e.bindings, each.bound)
	}
	return e, nil
}

// Provision runs what is pending, and returns a result for each host, in order.
func (e *Engine) Provision(ctx context.Context) []Result {
	if e.program.spec.Rollout != nil {
		return e.rollOut(ctx)
	}
	return e.eachHost(ctx, (*job).converge)
}

// Plan reports what Provision would do. It runs only probes, and writes nothing.
func (e *Engine) Plan(ctx context.Context) []Result { return e.eachHost(ctx, (*job).plan) }

func (e *Engine) eachHost(ctx context.Context, work func(*job) error) []Result {
	return parallel.Map(e.options.Parallel, e.bindings, func(bound *binding) Result {
		j := e.newJob(ctx, bound)
		defer j.close()
		j.emit(Event{Kind: HostBegan})
		j.perform(work)
		return e.announce(j.result)
	})
}

func (e *Engine) announce(result Result) Result {
	e.raise(Event{Kind: HostEnded, Host: result.Host, Result: &result})
	return result
}

func (e *Engine) raise(event Event) {
	if e.options.Events != nil {
		e.options.Events(event)
	}
}

func (e *Engine) stopped() bool { return parallel.Closed(e.options.Stop) }

func (e *Engine) holder() string {
	return lockfile.Holder{Operator: e.options.Operator, Since: time.Now(), Run: e.run}.String()
}
