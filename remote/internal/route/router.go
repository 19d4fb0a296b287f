// Package route takes an SSH client through the jump hosts that ssh's config puts
// before a host. All the hosts behind a jump host share one login to it.
package route

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/destination"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
	"github.com/sub/sub/remote/internal/transport"
)

// Jump is a client's connection to a jump host.
type Jump interface {
	Alive() bool
	Close()
}

// Options says how to find hops, and how a client logs in to one. In both
// functions, through is the jump host before the hop, or zero if there is none.
type Options[J Jump] struct {
	Resolver *sshconfig.Resolver
	// Timeout is the deadline for each hop. If it is zero, ssh's config may lengthen the default.
	Timeout time.Duration
	// PinnedKeys keeps two names for one jump host apart if their host keys differ.
	PinnedKeys map[destination.Target]string

	// ConnectJump logs in to a jump host.
	ConnectJump func(limit *deadline.Deadline, hop *sshhop.Hop, through J) (J, error)
	// StartShell logs in to the host that was asked for, and runs sh there.
	StartShell func(limit *deadline.Deadline, host *sshhop.Hop, through J) (*transport.Process, error)
}

// Router holds a client's connections to jump hosts. It is safe for concurrent use.
type Router[J Jump] struct {
	options Options[J]
	jumps   pool[J]
}

// New returns a Router without connections.
func New[J Jump](options Options[J]) *Router[J] { return &Router[J]{options: options} }

// WithFlags returns a client that reaches hosts as ssh would with those flags.
func (r *Router[J]) WithFlags(flags sshconfig.Flags) transport.Client { return client[J]{r, flags} }

// Close ends the connections to jump hosts.
func (r *Router[J]) Close() { r.jumps.close() }

type client[J Jump] struct {
	router *Router[J]
	flags  sshconfig.Flags
}

// Prepare reads the host's settings, and logs in to its jump hosts.
func (c client[J]) Prepare(ctx context.Context, request transport.Request) (transport.Host, error) {
	r := c.router
	settings, err := r.options.Resolver.Route(request.Target, c.flags)
	if err != nil {
		return transport.Host{}, err
	}
	hops, last := make([]*sshhop.Hop, len(settings)), len(settings)-1
	for i, each := range settings {
		hops[i] = &sshhop.Hop{Settings: each, IsJump: i < last, Unattended: request.Unattended}
	}
	jumps, host := hops[:last], hops[last]
	host.Command = request.Command
	through, err := r.connect(ctx, jumps, request.MayBeBooting)
	if err != nil {
		return transport.Host{}, err
	}
	start := func(limit *deadline.Deadline) (*transport.Process, error) {
		return r.options.StartShell(limit, host, through)
	}
	way := transport.Direct
	if len(jumps) > 0 {
		way = transport.ByJump
	} else if host.Get("proxycommand") != "" {
		way = transport.ByCommand
	}
	return transport.Host{Timeout: r.timeoutFor(host), Way: way, Start: start}, nil
}

// connect returns the connection to the last of the jump hosts, or zero if there are none.
func (r *Router[J]) connect(ctx context.Context, jumps []*sshhop.Hop, mayBeBooting bool) (J, error) {
	var none J
	if len(jumps) == 0 {
		return none, nil
	}
	earlier, hop := jumps[:len(jumps)-1], jumps[len(jumps)-1]
	key := r.keyOf(jumps)
	if hop.Unattended && !r.jumps.connected(key) {
		key += "unattended" // its failure must not count for a login that may ask the operator
	}
	login := r.jumps.join(key, mayBeBooting, func(ctx context.Context) (J, error) {
		through, err := r.connect(ctx, earlier, mayBeBooting)
		if err != nil {
			return none, err
		}
		return transport.RetryWhileDropped(ctx, r.timeoutFor(hop), func(limit *deadline.Deadline) (J, error) {
			return r.options.ConnectJump(limit, hop, through)
		})
	})
	select {
	case <-login.done:
		return login.jump, hosterr.AtJump(login.err, hop.JumpName())
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// keyOf is the same for two chains of jump hosts if they may share a connection.
func (r *Router[J]) keyOf(jumps []*sshhop.Hop) (key string) {
	for _, hop := range jumps {
		key += fmt.Sprintln(hop.Target.Host, hop.User(), hop.Address(), hop.Flags.First("-F"), r.options.PinnedKeys[hop.Target])
	}
	return key
}

func (r *Router[J]) timeoutFor(hop *sshhop.Hop) time.Duration {
	return cmp.Or(r.options.Timeout, max(deadline.Default, hop.Seconds("connecttimeout")))
}
