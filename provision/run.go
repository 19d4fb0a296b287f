package provision

import (
	"cmp"
	"context"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/cluster"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// run is one call of an Engine.
type run struct {
	engine  *Engine
	options *host.Options
	cluster *cluster.Cluster
}

// newRun returns one that must be closed.
func (e *Engine) newRun() *run {
	o := e.options
	by := operator.New(operator.Options{
		Name: o.Operator, Commit: o.Commit, Committed: o.Committed, Note: o.Note, Dirty: o.Dirty, Task: e.program.Spec.Task,
		Patience: o.Dialer.Silence(), Stop: o.Stop, MayStart: o.MayStart, Events: o.Events,
	})
	login, rollsOut := e.login(o.Dialer, e.program.Spec), e.rolloutPolicy() != nil
	return &run{
		engine: e,
		options: &host.Options{
			Operator: by, Dial: login.forHost, DialUnattended: e.login(o.Dialer.Unattended(), e.program.Spec).forHost, Reconnect: o.Reconnect,
			Through: e.through, Claim: e.program.Spec.Claim, Rerun: o.Rerun,
			AllowAhead: o.AllowAhead, AllowOutOfOrder: o.AllowOutOfOrder, AllowMoved: o.AllowMoved,
			Checkout: o.Checkout, Definitions: o.Definitions, Requires: lists.Map(o.Requires, e.requirement), OtherSecrets: lists.Map(o.OtherSecrets, e.otherSecrets),
			Failures: host.FailurePolicy{Remembered: o.Withhold, FromLedger: o.HoldFailures, BackOff: o.BackOff},
			RollsOut: rollsOut, Drained: o.Drained, Follow: o.Follow, Reboots: o.Dialer.Reboots(),
		},
		cluster: cluster.New(cluster.Options{
			Operator: by, Program: e.program, Fleet: o.Fleet, Hosts: e.listed(), Parallel: o.Parallel, Reconnect: o.Reconnect,
			Dial: login.forCluster, Gather: e.gather, NoSecrets: o.NoSecrets, HoldFailures: o.HoldFailures, RollsOut: rollsOut,
			Finished: o.Finished, AllowMoved: o.AllowMoved, Dropped: o.Dropped, DroppedFromRun: o.DroppedFromRun, Limits: o.Limits, Lacks: e.lacks,
		}),
	}
}

func (r *run) close() { r.options.Operator.Close() }

func (e *Engine) listed() []inventory.Host {
	return lists.Map(e.hosts, func(bound *program.Binding) inventory.Host { return bound.Host })
}

func (e *Engine) requirement(r Requirement) host.Requirement {
	return host.Requirement{Required: r.compiled(), Ledger: e.ledgerOf(r.Program.compiled.Spec, r.Dialer), Met: r.Met, Foreseen: r.Foreseen, Unfinished: r.Unfinished}
}

func (e *Engine) otherSecrets(file OtherSecrets) host.OtherSecrets {
	if file.Dialer != nil {
		file.Dialer = file.Dialer.Unattended()
	}
	return host.OtherSecrets{Ledger: e.ledgerOf(file.Spec, file.Dialer), Steps: file.Steps}
}

// ledgerOf takes a nil dialer for a file that logs in as this one does.
func (e *Engine) ledgerOf(spec Spec, dialer *remote.Dialer) host.OtherLedger {
	login := e.login(cmp.Or(dialer, e.options.Dialer), spec)
	return host.OtherLedger{Dir: spec.StateDir, Sudo: spec.Sudo, Dial: login.forHost, OtherLogin: dialer != nil}
}

// lacks names a requirement that this run knows to be pending or unfinished on a host.
func (e *Engine) lacks(host string) string {
	for _, required := range e.options.Requires {
		if required.Foreseen[host] || required.Unfinished[host] {
			return required.Name
		}
	}
	return ""
}

func (e *Engine) gather(ctx context.Context, asked inventory.Host, facts []query.Fact, login *query.Login) query.Answers {
	if e.options.NoSecrets {
		facts = slices.DeleteFunc(slices.Clone(facts), func(fact query.Fact) bool { return fact.Secret })
	}
	return e.options.Gather(ctx, asked, facts, login)
}

// judgeDropped returns a result for each dropped host that a rollout must reckon with, and does not miss already.
func (r *run) judgeDropped(ctx context.Context) []Result {
	o := r.engine.options
	if !r.options.RollsOut || len(o.DroppedFromRun) == 0 {
		return nil
	}
	return r.cluster.JudgeDropped(ctx, slices.DeleteFunc(slices.Clone(o.DroppedFromRun), func(out inventory.ProbedOut) bool { return slices.Contains(o.Missing, out.Name) }))
}

// eachHost performs an operation in which no host needs another.
func (r *run) eachHost(ctx context.Context, operationFor func(*host.Run) func() error) []Result {
	return parallel.MapInSlots(ctx, r.engine.options.Parallel, r.engine.hosts, func(ctx context.Context, bound *program.Binding) Result {
		return r.oneHost(ctx, bound, func(run *host.Run) Result {
			run.Perform(operationFor(run))
			return run.Result()
		})
	})
}

// together is for work in which hosts may wait for each other.
func (r *run) together(ctx context.Context, purpose cluster.Purpose, work func(*host.Run, host.Peers) Result) []Result {
	return r.cluster.Together(ctx, r.engine.listed(), purpose, func(ctx context.Context, i int, peers host.Peers) Result {
		return r.oneHost(ctx, r.engine.hosts[i], func(run *host.Run) Result { return work(run, peers) })
	})
}

func (r *run) oneHost(ctx context.Context, bound *program.Binding, work func(*host.Run) Result) Result {
	run := host.New(ctx, r.options, bound)
	defer run.Close()
	r.options.Operator.Raise(Event{Kind: HostBegan, Host: bound.Host.Name})
	return r.options.Operator.Announce(work(run))
}
