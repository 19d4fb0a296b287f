// Package remote gives a POSIX shell on a host. It reads ssh's config, checks
// host keys, logs in through any jump hosts, becomes root, and splits the shell's
// output into replies.
//
// Programs use it through package fleet. Of the names here, only [Error], [Cause]
// with its constants, [Target], [ParseTarget] and [AnswerAskpass] belong to that API.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/askpass"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/prompt"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/transport"
)

// Dialer opens shells. It is safe for concurrent use, and shares jump hosts, keys
// and answers among them, and with the Dialers that its methods return.
type Dialer struct {
	options  *Options
	resolver *sshconfig.Resolver
	askpass  *askpass.Server
	ssh      sshClient
	reboots  *Reboots

	flags sshconfig.Flags
	// added holds those of the flags that With has given, if it has been called.
	added      *sshconfig.Flags
	unattended bool
	waiter     *Waiter // nil if no machine is waited for
}

// NewDialer checks the options. Close the Dialer when its shells are done.
func NewDialer(options Options) (*Dialer, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	var sshPath string
	var err error
	if !options.Confined {
		sshPath, err = exec.LookPath("ssh")
	}
	if err != nil && options.OpenSSH {
		return nil, errors.New("the openssh client needs ssh on PATH")
	}
	options.HostKeys, options.AcceptedKeys = maps.Clone(options.HostKeys), maps.Clone(options.AcceptedKeys)
	prompter, warn := prompt.New(options.Prompt), onceEach(options.Warn)
	d := &Dialer{
		options:  &options,
		resolver: &sshconfig.Resolver{SSH: sshPath, Confined: options.Confined, Dir: options.Dir, Timeout: max(options.Timeout, deadline.Default)},
		askpass:  askpass.NewServer(options.Askpass, prompter, warn),
		reboots:  newReboots(2 * options.silence()),
		flags:    options.Flags.parsed,
	}
	if d.ssh, err = d.newSSHClient(prompter, warn); err != nil {
		return nil, err
	}
	return d, nil
}

// onceEach returns a function that formats a warning, and passes it on unless it is a repeat.
func onceEach(warn func(message string)) func(format string, args ...any) {
	once := parallel.OnceEach(warn)
	return func(format string, args ...any) { once(fmt.Sprintf(format, args...)) }
}

// With returns a Dialer whose flags win over d's. Closing either closes both.
func (d *Dialer) With(flags Flags) *Dialer {
	derived := *d
	derived.flags, derived.added = flags.parsed.Then(d.flags), new(flags.parsed.Then(*cmp.Or(d.added, &sshconfig.Flags{})))
	return &derived
}

// Unattended returns a Dialer that logs in afresh, never through a ControlMaster,
// and fails rather than ask the operator something new or use a security key.
// It waits for no machine. Closing either Dialer closes both.
func (d *Dialer) Unattended() *Dialer {
	derived := *d
	derived.unattended, derived.waiter = true, nil
	return &derived
}

// Waiting returns a Dialer that waits for machines through waiter or, if that
// is nil, for none. Closing either Dialer closes both.
func (d *Dialer) Waiting(waiter *Waiter) *Dialer {
	derived := *d
	derived.waiter = waiter
	return &derived
}

// Close ends the connections to jump hosts and agents.
func (d *Dialer) Close() {
	d.ssh.Close()
	d.askpass.Close()
}

// Reboots is where to announce a reboot. All the Dialers that share jump hosts share it.
func (d *Dialer) Reboots() *Reboots { return d.reboots }

// Silence returns how long a connection may receive nothing before it counts as lost.
func (d *Dialer) Silence() time.Duration { return d.options.silence() }

// Descriptors returns how many file descriptors an open shell may take.
func (d *Dialer) Descriptors() int {
	if d.options.OpenSSH || d.flags.First("proxycommand") != "" {
		return 4
	}
	return 1
}

// Open logs in and starts a shell, which lasts until it is closed or ctx ends.
// If sh does not start, it may be the first Receive that says so.
func (d *Dialer) Open(ctx context.Context, target Target) (*Shell, error) {
	return d.via(target).openAs(ctx, target, false)
}

// OpenAsRoot is Open, and then Shell.Elevate.
func (d *Dialer) OpenAsRoot(ctx context.Context, target Target) (*Shell, error) {
	shell, err := d.via(target).openAs(ctx, target, true)
	if err != nil {
		return nil, err
	} else if err := shell.Elevate(); err != nil {
		shell.drop()
		shell.Close()
		return nil, err
	}
	return shell, nil
}

var errNoShell = errors.New(`the host has shell = "none", so it takes only facts and commands of its own`)

func (d *Dialer) openAs(ctx context.Context, target Target, root bool) (*Shell, error) {
	switch pool, _ := ctx.Value(poolKey{}).(*Pool); {
	case d.options.NoShell:
		return nil, errNoShell
	case pool != nil && target.Refusal == "":
		return pool.borrow(ctx, d.wayTo(target), root, func(ctx context.Context) (*Shell, error) { return d.logIn(ctx, target) })
	}
	return d.logIn(ctx, target)
}

// wayTo is the same for two Dialers if they would log in to the target alike.
func (d *Dialer) wayTo(target Target) string {
	return fmt.Sprintln(target.String(), d.flags.Meaning(d.options.Dir), d.options.OpenSSH, d.options.Sudo)
}

func (d *Dialer) logIn(ctx context.Context, target Target) (*Shell, error) {
	now := func(ctx context.Context) (*Shell, error) { return d.openNow(ctx, target) }
	open := func(ctx context.Context) (*Shell, error) { return d.reboots.open(ctx, target, now) }
	if d.unattended {
		open = now
	}
	shell, err := d.waiter.open(ctx, target, d.Machine, open)
	return shell, d.naming(target, err)
}

// naming has a failure say which host was asked for.
func (d *Dialer) naming(target Target, err error) error {
	if failure, ok := errors.AsType[*Error](err); ok {
		own := *failure // other hosts may share a failure of a jump host, or of ssh -G
		own.Target = d.commandLine(target)
		return &own
	}
	return err
}

// Reopen is Open in the place of an earlier shell of the target, which may be nil, and must not be used
// or closed again. If it can, it saves the login: the server then starts the account's shell anew, and
// runs its start-up files, but with the groups, limits and variables that it gave the connection.
func (d *Dialer) Reopen(ctx context.Context, target Target, earlier *Shell) (*Shell, error) {
	if earlier == nil {
		return d.Open(ctx, target)
	}
	if earlier.process.Next != nil && !earlier.Borrowed() {
		earlier.release()
		limit := deadline.New(ctx, earlier.options.silence)
		defer limit.Stop()
		if started, err := earlier.process.Next(limit, ""); err == nil {
			if shell, err := newShell(ctx, limit, started, earlier.options); err == nil {
				return shell, nil
			}
		}
	}
	earlier.Close()
	return d.Open(ctx, target)
}

// openNow does not wait for a machine that is booting.
func (d *Dialer) openNow(ctx context.Context, target Target) (*Shell, error) {
	if err := cmp.Or(context.Cause(ctx), target.Check()); err != nil {
		return nil, err
	}
	host, err := d.client().Prepare(ctx, transport.Request{Target: withoutVia(target), Unattended: d.unattended, MayBeBooting: d.waiter != nil})
	if err != nil {
		return nil, err
	}
	d.reboots.noteWay(target, host.Way)
	return transport.RetryWhileDropped(ctx, host.Timeout, func(limit *deadline.Deadline) (*Shell, error) {
		started, err := host.Start(limit)
		if err != nil {
			return nil, err
		}
		return newShell(ctx, limit, started, shellOptions{
			target: d.commandLine(target), silence: d.Silence(), sudo: d.options.Sudo, sudoPassword: d.options.SudoPassword,
		})
	})
}

// commandLine returns the arguments with which ssh would reach the target.
func (d *Dialer) commandLine(target Target) string {
	return Quote(append(sshconfig.TargetFlags(target).Then(d.flags).Args(), target.Host)...)
}
