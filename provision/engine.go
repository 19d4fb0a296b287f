package provision

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// Options is what an Engine adds to a Program.
type Options struct {
	Inputs
	Dialer *remote.Dialer
	// Parallel is how many hosts are worked on at once: one, if zero.
	Parallel int
	// Reconnect is how long to keep trying a host that was lost in mid-run.
	Reconnect time.Duration
	// Through, if set, is the last step to run or adopt. Later ones need no secrets, and their templates may fail.
	Through                     string
	AllowAhead, AllowOutOfOrder bool
	// Rerun names repeatable steps that run even where they are done.
	Rerun []string
	// Batches, if any, replace those of the program's Rollout, or make one.
	Batches []Batch
	// Requires is what Plan and Provision refuse a host for lacking.
	Requires []Requirement

	// Operator, Commit and Committed go into the ledger.
	Operator  string
	Commit    string
	Committed time.Time
	// Note goes into each turn, and so does what Dirty returns: whether the checkout has
	// uncommitted changes, or nil. Dirty, if set, is called from many goroutines.
	Note  string
	Dirty func() *bool
	// Checkout and Definitions, which are the Program's, tell a stale branch from
	// a rewritten one. Without them, only Committed does.
	Checkout    lockfile.Checkout
	Definitions map[string]string

	// Diff makes Plan compare files, and Follow makes steps raise StepOutput.
	Diff, Follow bool
	// Verify checks hosts after each batch of a rollout, and before Adopt. It
	// returns an error, or nil, for each; or no list at all if every host passes.
	Verify func(ctx context.Context, hosts []inventory.Host) []error
	// Gather, if set, asks a host for the facts that an expression reads, in place
	// of query.Gather with Dialer. OnSecret, if set, is told of each Let that has read a secret one.
	Gather   func(ctx context.Context, host inventory.Host, facts []query.Fact) query.Answers
	OnSecret func(value string)
	// Withhold, if set, is asked before a once-step starts; if it says so, the
	// host fails there instead. The version changes when the step or its inputs do.
	// It may be asked more than once, and while earlier steps are pending. If no other step comes first, nothing is
	// written to the host, and no hook runs for it.
	Withhold func(host, step, version string) bool
	// HoldFailures goes by each host's ledger alone. If a step's latest attempt failed, and
	// the step has not changed since, the host fails there as it did then: for a once-step
	// until a Resolve with Only retries it, and for a repeatable one until Problem.RetryAt.
	HoldFailures bool
	// BackOff is the wait from the start of a repeatable step's first failure. It
	// doubles with each further run that fails, up to an hour or itself.
	BackOff time.Duration
	// Only, if set, is the one attempt that Resolve may act on. Retry then releases a failed one too.
	Only Unsettled
	// Missing names hosts that an earlier rollout left marked, and that are not
	// among this engine's. A rollout then starts no batch, and adds a result for each.
	Missing []string
	// Stop, once closed, lets running steps finish and starts nothing new. To
	// leave at once, cancel the context.
	Stop <-chan struct{}
	// MayStart, if set, is asked from many goroutines, right before Provision starts a step,
	// takes a turn, reboots or notes a fleet step's attempt. False is as if Stop were closed.
	MayStart func() bool
	// Events is called from many goroutines.
	Events func(Event)
}

// Engine applies a program to a set of hosts. Each of its methods returns a
// result for every host, in order. Calls may overlap, and then treat each other
// as two operators do.
type Engine struct {
	options Options
	program *Program
	spec    Spec
	hosts   []*binding
	// everyone is Options.Fleet and any of hosts that it lacks, and positions their indexes by name.
	everyone  []inventory.Host
	positions map[string]int
	through   int // how many of the steps may run
	dial      dialFunc
	// dialUnattended makes a login of its own, and fails rather than ask anything.
	dialUnattended dialFunc
	silence        time.Duration // after which a runner gives up on its operator
}

// NewEngine renders every template for every host. It touches no host. The
// hosts carry all their vars; see inventory.Scope.
func NewEngine(program *Program, hosts []inventory.Host, options Options) (*Engine, error) {
	if program == nil || program.spec.Generation == "" {
		return nil, errors.New("an engine needs a program that Compile has made")
	} else if options.Dialer == nil {
		return nil, errors.New("an engine needs a dialer")
	} else if options.BackOff < 0 {
		return nil, errors.New("the BackOff cannot be negative")
	} else if only := options.Only; only != (Unsettled{}) && (!lockfile.ValidName(only.Step) || only.Turn < 1) {
		return nil, errors.New("the attempt in Only needs both the name of its step, and its turn")
	} else if err := checkRequirements(options.Requires); err != nil {
		return nil, err
	}
	e := &Engine{options: options, program: program, spec: program.spec, dial: dialWith(options.Dialer, program.spec), silence: options.Dialer.Silence()}
	e.dialUnattended = dialWith(options.Dialer.Unattended(), program.spec)
	if len(options.Batches) > 0 {
		e.spec.Rollout = program.spec.Rollout.withBatches(options.Batches)
		if err := e.spec.Rollout.check(); err != nil {
			return nil, err
		}
	}
	if err := program.CheckRerun(options.Rerun, options.Through); err != nil {
		return nil, err
	}
	e.through, _ = program.Through(options.Through) // CheckRerun has accepted it
	binder, err := program.newBinder(options.Inputs, e.through)
	if err != nil {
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
		e.hosts = append(e.hosts, each.bound)
	}
	e.everyone, e.positions = slices.Clip(options.Fleet), maps.Clone(binder.positions)
	for i := 0; program.coordinated && i < len(hosts); i++ {
		if _, listed := e.positions[hosts[i].Name]; !listed {
			e.positions[hosts[i].Name], e.everyone = len(e.everyone), append(e.everyone, hosts[i])
		}
	}
	return e, nil
}

func (e *Engine) gather(ctx context.Context, host inventory.Host, facts []query.Fact) query.Answers {
	if e.options.NoSecrets {
		facts = slices.DeleteFunc(slices.Clone(facts), func(fact query.Fact) bool { return fact.Secret })
	}
	if e.options.Gather != nil {
		return e.options.Gather(ctx, host, facts)
	}
	options := query.Options{Dialer: e.options.Dialer, StateDir: e.spec.StateDir, StateSudo: e.spec.Sudo, Strict: true}
	return query.Gather(ctx, []inventory.Host{host}, facts, options)[0]
}

// Provision runs what is pending.
func (e *Engine) Provision(ctx context.Context) []Result {
	if e.options.NoSecrets {
		return e.refuseWithoutSecrets()
	}
	r := e.newRun()
	defer r.heedMayStart()()
	if e.spec.Rollout != nil {
		return rollout{r, e.spec.Rollout}.perform(ctx)
	}
	return r.eachHostTogether(ctx, forReal, func(h *hostRun) { (&converger{host: h}).perform() })
}
