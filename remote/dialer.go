// Package remote gives a POSIX shell on a host. It reads ssh's config, checks
// host keys, logs in through any jump hosts, becomes root, and splits the shell's
// output into replies.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os/exec"
	"sync"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/prompt"
	"github.com/sub/sub/remote/internal/sshconfig"
)

// Dialer opens shells. It is safe for concurrent use, and shares jump hosts,
// keys and answers among them.
type Dialer struct {
	*shared
	flags      sshconfig.Flags
	unattended bool
	waiter     *Waiter // nil if no machine is waited for
}

// shared is what a Dialer has in common with those that With makes of it.
type shared struct {
	options  Options
	resolver *sshconfig.Resolver
	prompter *prompt.Prompter
	client   client
	rules    *addressRules // nil if there are none
	warned   sync.Map
	listen   sync.Once
	askpass  *askpassServer // nil until a child may ask something
}

// A client is one way of speaking SSH.
type client interface {
	// jumpTo logs in to the last hop of route, so that others can pass through.
	jumpTo(limit *deadline.Deadline, route []*settings, through jump) (jump, error)
	// start runs sh on the host.
	start(limit *deadline.Deadline, host *settings, through jump) (*process, error)
	jumps() *jumpPool
	close()
}

// process is a running sh, seen through its streams.
type process struct {
	stdin          io.WriteCloser
	stdout, stderr io.Reader
	// loggedIn is false if the login may yet fail.
	loggedIn bool
	// end drops the connection. It may be called at any time, and often.
	end func()
	// outcome, once stdout has ended, gives the exit status. If there is none,
	// the connection failed, and the error says how.
	outcome func() (int, *Error)
}

// NewDialer checks the options. Close the Dialer when its shells are done.
func NewDialer(options Options) (*Dialer, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	var ssh string
	var err error
	if !options.Confined {
		ssh, err = exec.LookPath("ssh")
	}
	if err != nil && options.OpenSSH {
		return nil, errors.New("the openssh client needs ssh on PATH")
	}
	options.HostKeys, options.AcceptedKeys = maps.Clone(options.HostKeys), maps.Clone(options.AcceptedKeys)
	common := &shared{options: options, prompter: prompt.New(options.Prompt)}
	common.resolver = &sshconfig.Resolver{SSH: ssh, Confined: options.Confined, Dir: options.Dir, Timeout: max(options.Timeout, deadline.Default)}
	if options.Confined || options.AllowAddress != nil {
		common.rules = &addressRules{allow: options.AllowAddress, confined: options.Confined}
	}
	if options.OpenSSH {
		common.client, err = newOpenSSH(common)
	} else {
		common.client, err = newBuiltin(common)
	}
	if err != nil {
		return nil, err
	}
	return &Dialer{shared: common, flags: options.Flags.parsed}, nil
}

// With returns a Dialer whose flags win over d's. Closing either closes both.
func (d *Dialer) With(flags Flags) *Dialer {
	return &Dialer{d.shared, flags.parsed.Then(d.flags), d.unattended, d.waiter}
}

// Unattended returns a Dialer that logs in afresh, never through a ControlMaster,
// and fails rather than ask the operator something new or use a security key.
// It shares d's jump hosts and remembered answers. Closing either closes both.
func (d *Dialer) Unattended() *Dialer {
	return &Dialer{d.shared, d.flags, true, nil}
}

// Close ends the connections to jump hosts and agents.
func (d *Dialer) Close() {
	d.client.jumps().close()
	d.client.close()
	d.listen.Do(func() {}) // waits for a server that is starting, and lets none start later
	if d.askpass != nil {
		d.askpass.close()
	}
}

// Silence returns how long a connection may receive nothing before it counts as lost.
func (d *Dialer) Silence() time.Duration {
	return d.silence()
}

// Descriptors returns how many file descriptors an open shell may take.
func (d *Dialer) Descriptors() int {
	if d.options.OpenSSH || d.flags.First("proxycommand") != "" {
		return 4
	}
	return 1
}

func (s *shared) silence() time.Duration { return cmp.Or(s.options.Timeout, deadline.Default) }

func (s *shared) warnOnce(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, repeated := s.warned.LoadOrStore(message, true); !repeated && s.options.Warn != nil {
		s.options.Warn(message)
	}
}

// Open logs in and starts a shell, which lasts until it is closed or ctx ends.
// If sh does not start, it may be the first Receive that says so.
func (d *Dialer) Open(ctx context.Context, target Target) (*Shell, error) {
	shell, err := d.waiter.open(ctx, target, func(ctx context.Context) (*Shell, error) { return d.open(ctx, target) })
	if failure, ok := errors.AsType[*Error](err); ok {
		own := *failure // one from a jump host or from ssh -G is shared
		own.Target = d.commandLine(target)
		return nil, &own
	}
	return shell, err
}

func (d *Dialer) commandLine(target Target) string {
	return Quote(append(sshconfig.TargetFlags(target).Then(d.flags).Args(), target.Host)...)
}

func (d *Dialer) open(ctx context.Context, target Target) (*Shell, error) {
	if err := cmp.Or(context.Cause(ctx), target.Check()); err != nil {
		return nil, err
	}
	route, err := d.route(target)
	if err != nil {
		return nil, err
	}
	through, err := d.jumpFor(ctx, route[:len(route)-1], d.waiter != nil)
	if err != nil {
		return nil, err
	}
	host := route[len(route)-1]
	return retryWhileDropped(ctx, d.limitFor(host), func(limit *deadline.Deadline) (*Shell, error) {
		started, err := d.client.start(limit, host, through)
		if err != nil {
			return nil, err
		}
		return d.newShell(ctx, limit, started, d.commandLine(target))
	})
}

func (s *shared) limitFor(hop *settings) time.Duration {
	return cmp.Or(s.options.Timeout, max(deadline.Default, hop.Seconds("connecttimeout")))
}

// retryWhileDropped tries again, within one deadline, when a server drops the connection
// before the login, as sshd does when too many arrive at once.
func retryWhileDropped[Result any](ctx context.Context, within time.Duration, try func(*deadline.Deadline) (Result, error)) (Result, error) {
	limit := deadline.New(ctx, within)
	defer limit.Stop()
	var dropped *Error
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		result, err := try(limit)
		failure, ok := errors.AsType[*Error](err)
		if ok && hosterr.Dropped(failure) && parallel.Sleep(limit.Context(), pause/2+rand.N(pause)) {
			dropped = failure
			continue
		}
		if ok && dropped != nil && limit.Passed() { // the last try was only cut short
			err = dropped
		}
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return result, err
	}
}
