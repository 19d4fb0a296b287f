package provision

import (
	"context"
	"time"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/cluster"
	"github.com/sub/sub/provision/internal/rollout"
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
	Through                                 string
	AllowAhead, AllowOutOfOrder, AllowMoved bool
	// Rerun names repeatable steps that run even where they are done.
	Rerun []string
	// Batches, if any, replace those of the program's Rollout, or make one.
	Batches []Batch
	// Requires is what Plan and Provision refuse a host for lacking.
	Requires []Requirement
	// OtherSecrets is what a step may print besides the secrets in Inputs.
	OtherSecrets []OtherSecrets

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
	// returns an error, or nil, for each.
	Verify func(ctx context.Context, hosts []inventory.Host) []error
	// Leaving has a rollout do without Verify, and without its After hook.
	Leaving bool
	// Drained names hosts that such a rollout has left out of service. This one gives them a batch, even with no step to run.
	Drained []string
	// Order, if set, places each of the hosts that a rollout is to change.
	Order func(ctx context.Context, hosts []inventory.Host) []Place
	// Gather asks a host for the facts that an expression reads. The login may be nil.
	Gather func(ctx context.Context, host inventory.Host, facts []query.Fact, login *query.Login) query.Answers
	// Withhold, if set, is asked before a once-step starts; if it says so, the
	// host fails there instead. The version is a digest that changes when the step or its inputs do.
	// It may be asked more than once, and while earlier steps are pending. If no other step comes first, nothing is
	// written to the host, and no hook runs for it.
	Withhold func(host, step, version string) bool
	// HoldFailures goes by each host's ledger alone. If a step's latest attempt failed, and
	// the step has not changed since, the host fails there as it did then: for a once-step
	// until a Resolve with Only retries it, and for a repeatable one until Problem.RetryAt.
	HoldFailures bool
	// BackOff is the wait after a repeatable step's first failure. It
	// doubles with each further run that fails, up to an hour or itself.
	BackOff time.Duration
	// Only, if set, covers the attempts that Resolve may act on. Retry then releases a failed one too.
	Only Unsettled
	// Finished names fleet steps that are known to have finished. One that no ledger knows of is refused, and not run again.
	Finished []string
	// Missing names hosts that an earlier rollout left marked, and that are not
	// among this engine's. A rollout then starts no batch, and adds a result for each.
	Missing []string
	// Dropped are the hosts with known keys that a filter keeps out of Fleet. No fleet step starts while one
	// cannot be read. DroppedFromRun are those of them that this engine would have had: they count as unreachable.
	Dropped, DroppedFromRun []inventory.ProbedOut

	// Groundwork, if set, is done within a rollout's batches. Requires must foresee it.
	Groundwork Groundwork
	// Limits is set where this program is such groundwork, and is the same for every batch.
	Limits *Limits

	// Stop, once closed, lets running steps finish and starts nothing new. To
	// leave at once, cancel the context.
	Stop <-chan struct{}
	// MayStart, if set, is asked from many goroutines, right before Provision starts a step,
	// takes a turn, reboots or notes a fleet step's attempt. False is as if Stop were closed.
	MayStart func() bool
	// MayStartBatch, if set, is asked before each batch, and a false leaves it and the later ones NotStarted.
	// Without a rollout each host is a batch, unless they have to wait for each other.
	MayStartBatch func() bool
	// Events is called from many goroutines.
	Events func(Event)
}

// Groundwork is the work of required programs that have no rollout of their own.
type Groundwork = rollout.Groundwork

// Place is where a host comes in a rollout.
type Place = rollout.Place

// Limits is who is in each of a program's steps with a Parallel, and who has failed there.
type Limits = cluster.Limits

// NewLimits knows of no host yet.
func NewLimits(p *Program) *Limits { return cluster.NewLimits(p.compiled) }

// Requirement is a program that a host must have run first.
type Requirement struct {
	Required
	// Dialer, if set, logs in as that program does, where that is not as this one
	// does. It is used only if the host's present login cannot see the ledger.
	Dialer *remote.Dialer
	// Foreseen holds the hosts that are taken to meet it, and Unfinished those that
	// are taken not to, whatever their ledgers say.
	Foreseen, Unfinished map[string]bool
	// Met holds those that have just been found to meet it, and need not be read again.
	Met map[string]bool
}

// OtherSecrets is the steps of one file that an Engine leaves out, and that may have given its hosts secrets.
type OtherSecrets struct {
	// Spec says where the file's ledger is, and Dialer is as in Requirement. It asks nobody anything, and waits for no host.
	Spec   Spec
	Dialer *remote.Dialer
	Steps  []SecretStep
}
