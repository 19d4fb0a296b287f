package provision

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/cluster"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/rollout"
	"github.com/sub/sub/remote"
)

// Engine applies a program to a set of hosts. Each of its methods returns a
// result for every host, in order. Calls may overlap, and then treat each other
// as two operators do.
type Engine struct {
	options Options
	program *program.Program
	hosts   []*program.Binding
	through int // how many of the steps may run
	// login returns a way to log in with a dialer, and to find a ledger there.
	login func(*remote.Dialer, Spec) loginFunc
}

// NewEngine renders every template for every host. It touches no host. The
// hosts carry all their vars; see inventory.Scope.
func NewEngine(steps *Program, hosts []inventory.Host, options Options) (e *Engine, err error) {
	e = &Engine{options: options, program: steps.compiled, login: loginWith}
	if e.through, err = steps.Through(options.Through); err != nil {
		return nil, err
	} else if e.hosts, err = e.program.Bind(hosts, options.Inputs, e.through); err != nil {
		return nil, err
	}
	return e, nil
}

// Provision runs what is pending.
func (e *Engine) Provision(ctx context.Context) []Result {
	r := e.newRun()
	defer r.close()
	policy := e.rolloutPolicy()
	if policy == nil {
		mayStart := e.mayStartHost()
		return r.together(ctx, cluster.ToChange, func(run *host.Run, peers host.Peers) Result {
			if mayStart() {
				run.Converge(peers, nil)
			} else {
				run.SetStatus(NotStarted, rollout.NoBatchNow)
			}
			return run.Result()
		})
	}
	if groundwork := e.options.Groundwork; groundwork != nil {
		r.options.HasGroundwork = groundwork.Pending
	}
	return r.rollout(ctx, *policy).Run(ctx, e.hosts)
}

// mayStartHost returns Options.MayStartBatch for a run without a rollout. Hosts that may wait for each other are one batch.
func (e *Engine) mayStartHost() func() bool {
	switch ask := e.options.MayStartBatch; {
	case ask == nil:
		return func() bool { return true }
	case slices.ContainsFunc(e.program.Steps, func(s *program.Step) bool { return s.Fleet || s.AsksOthers || s.Parallel > 0 }):
		return sync.OnceValue(ask)
	default:
		return ask
	}
}

func (r *run) rollout(ctx context.Context, policy Rollout) *rollout.Rollout {
	e, verify := r.engine, r.engine.options.Verify
	if e.options.Leaving {
		policy.After, verify = "", nil
	}
	return &rollout.Rollout{
		Policy: policy, Program: e.program, Cluster: r.cluster, Host: r.options, Parallel: e.options.Parallel,
		Descriptors: e.options.Dialer.Descriptors(), Verify: verify, Missing: e.options.Missing, Dropped: r.judgeDropped(ctx),
		Groundwork: e.options.Groundwork, Order: e.options.Order, MayStartBatch: e.options.MayStartBatch,
	}
}

// rolloutPolicy returns nil if the hosts are not changed in batches.
func (e *Engine) rolloutPolicy() *Rollout {
	return withBatches(e.program.Spec.Rollout, e.options.Batches)
}

func withBatches(own *Rollout, batches []Batch) *Rollout {
	if len(batches) == 0 {
		return own
	}
	policy := *cmp.Or(own, &Rollout{})
	policy.Batches = batches
	return &policy
}

// Halted reports whether a Provision, with these Options.Batches and these results, had a rollout that stopped.
func (p *Program) Halted(batches []Batch, results []Result) bool {
	policy := withBatches(p.compiled.Spec.Rollout, batches)
	return policy != nil && rollout.Halted(*policy, results)
}
