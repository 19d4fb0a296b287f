package host

import (
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/remote"
)

// Options is what the hosts of one run share.
type Options struct {
	Operator *operator.Operator
	// Dial logs in. DialUnattended does too, but fails rather than ask anyone anything.
	Dial, DialUnattended DialFunc
	// Reconnect is how long to keep trying a host that was lost in mid-run.
	Reconnect time.Duration
	// Reboots, if set, is told of each, since a host may be the way to others.
	Reboots *remote.Reboots

	// Through is how many of the steps may run.
	Through int
	// Claim is whether a blank host is taken.
	Claim                                   bool
	AllowAhead, AllowOutOfOrder, AllowMoved bool
	// Rerun names repeatable steps that run even where they are done.
	Rerun []string
	// Checkout and Definitions tell a stale branch from a rewritten one.
	Checkout    lockfile.Checkout
	Definitions map[string]string
	// Requires is what a host is refused for lacking.
	Requires []Requirement
	// OtherSecrets is what a log may hold besides the secrets that the run has read.
	OtherSecrets []OtherSecrets
	Failures     FailurePolicy
	// RollsOut is whether the run has a rollout, for which a mark is work to do.
	RollsOut bool
	// Drained names hosts that count as marked for that.
	Drained []string

	// HasGroundwork, if set, reports whether a rollout is to have required programs do work on a host first.
	HasGroundwork func(host string) bool
	// Follow makes steps raise their output as events.
	Follow bool
}
