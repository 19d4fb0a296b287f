package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/shellstatus"
	"github.com/sub/sub/remote"
)

// probesAtOnce covers a /24, and stays within the kernel's table of neighbours.
const probesAtOnce = 256

// mapHosts works through the hosts in parallel, and stops at the first error.
func mapHosts[Result any](ctx context.Context, limit int, hosts []Host, work func(context.Context, Host) (Result, error)) ([]Result, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	results := parallel.Map(limit, hosts, func(host Host) (result Result) {
		if ctx.Err() != nil {
			return result
		}
		result, err := work(ctx, host)
		if err != nil {
			fail(fmt.Errorf("could not probe %s: %w", host.Name, err))
		}
		return result
	})
	return results, context.Cause(ctx)
}

// addressesOf returns where ssh would dial for a host.
func addressesOf(ctx context.Context, dialer *remote.Dialer, host Host) ([]netip.Addr, int, error) {
	endpoint, err := dialer.Locate(host.Target)
	if err != nil {
		return nil, 0, err
	}
	if endpoint.Proxied {
		return nil, 0, errors.New("it is behind a jump host or a ProxyCommand; use fil/ssh")
	}
	addresses, err := endpoint.Addresses(ctx)
	return addresses, endpoint.Port, err
}

// IfPort keeps the hosts that accept a TCP connection.
type IfPort struct {
	Port    int           // the host's SSH port, if zero
	Timeout time.Duration // two seconds, if zero
}

// Type implements Stage.
func (IfPort) Type() string { return "fil/port" }

func (f IfPort) probe(ctx context.Context, options Options, hosts []Host) ([]probeResult, error) {
	return mapHosts(ctx, probesAtOnce, hosts, func(ctx context.Context, host Host) (result probeResult, err error) {
		addresses, sshPort, err := addressesOf(ctx, options.Dialer, host)
		port := cmp.Or(f.Port, sshPort)
		for _, address := range addresses {
			err = f.connect(ctx, options.ports, net.JoinHostPort(address.String(), fmt.Sprint(port)))
			failure, _ := errors.AsType[*net.OpError](err)
			switch {
			case err == nil:
				return probeResult{}, nil
			case errors.Is(err, syscall.ECONNREFUSED):
				result = probeResult{why: fmt.Sprintf("port %d is closed", port), answered: port != sshPort}
			case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.EHOSTDOWN), failure != nil && failure.Timeout():
				result.why = fmt.Sprintf("no answer on port %d", port)
			}
		}
		if result.why != "" {
			return result, nil
		}
		return result, err
	})
}

// connect connects to an address once, however many hosts lead there: sshd holds
// each connection without a login against the one who made it.
func (f IfPort) connect(ctx context.Context, probed *parallel.Memo[error], address string) error {
	dialer := net.Dialer{Timeout: cmp.Or(f.Timeout, 2*time.Second)}
	return probed.Get(address, func() error {
		conn, err := dialer.DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// IfSSH keeps the hosts that let the operator in, and on which a script exits 0.
type IfSSH struct {
	Script string // "true", if empty
}

// Type implements Stage.
func (IfSSH) Type() string { return "fil/ssh" }

const filterTimeout = time.Minute

func (f IfSSH) probe(ctx context.Context, options Options, hosts []Host) ([]probeResult, error) {
	return mapHosts(ctx, options.Parallel, hosts, func(ctx context.Context, host Host) (probeResult, error) {
		outcome, err := f.run(ctx, options.Dialer, host)
		if failure, ok := errors.AsType[*remote.Error](err); ok && failure.Jump == "" {
			// The other causes lie on this side, and say nothing about the host.
			switch failure.Cause {
			case remote.NoConnection, remote.NoAgreement, remote.LoginRefused, remote.NoShell:
				return probeResult{why: failure.Message}, nil
			default:
			}
		}
		if doubt := outcome.CouldNotTell(); doubt != nil && outcome.Err == nil {
			return probeResult{}, fmt.Errorf("the command %w\n%s", doubt, mask.Quoted(outcome.Stderr))
		}
		return probeResult{why: exitReason(outcome.Status, mask.Quoted(outcome.Stderr).Sealed()), answered: true}, cmp.Or(err, outcome.Err)
	})
}

func (f IfSSH) run(ctx context.Context, dialer *remote.Dialer, host Host) (remote.Outcome, error) {
	if console := dialer.Console(host.Target); console != nil {
		defer console.Close()
		if f.Script == "" || f.Script == "true" {
			return remote.Outcome{}, errors.New(`the host has shell = "none", so give this filter a cmd that the host knows`)
		}
		return console.Ask(ctx, remote.Command{Script: strings.TrimSpace(f.Script), Timeout: filterTimeout})
	}
	shell, err := dialer.Open(ctx, host.Target)
	if err != nil {
		return remote.Outcome{}, err
	}
	defer shell.Close()
	outcomes, err := shell.Batch([]remote.Command{{Script: cmp.Or(f.Script, "true"), Env: host.Env(), Timeout: filterTimeout, Watch: true}})
	if len(outcomes) == 0 {
		return remote.Outcome{}, err
	}
	return outcomes[0], nil
}

func exitReason(status int, stderr string) string {
	if status == 0 {
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("the command exited with status %d: %s", status, stderr), ": ")
}

// IfCommand keeps the hosts for which a local shell command exits 0.
type IfCommand struct{ Script string }

// Type implements Stage.
func (IfCommand) Type() string { return "fil/bash" }

func (f IfCommand) dropReasons(ctx context.Context, options Options, hosts []Host) ([]string, error) {
	return mapHosts(ctx, options.Parallel, hosts, func(ctx context.Context, host Host) (string, error) {
		command := local.Command{Args: local.Shell(f.Script), Dir: options.Dir, Env: host.Env().List(), Timeout: filterTimeout}
		output, err := command.Output(ctx)
		if said := f.couldNotTell(output.Stderr, err); said != "" {
			return "", fmt.Errorf("the command could not tell; if this is an answer, put 2>/dev/null after what says it\n%s", said)
		}
		if failure, ok := errors.AsType[*local.Error](err); ok && failure.Status > 0 && !shellstatus.NotStarted(failure.Status) {
			return exitReason(failure.Status, failure.Stderr), nil
		} else if err != nil {
			return "", fmt.Errorf("the command %w", err)
		}
		return "", nil
	})
}

var (
	missingCommand = regexp.MustCompile(`(?m)^.*: (command )?not found$`)
	missingFile    = regexp.MustCompile(`(?m)^.*: No such file or directory$`)
)

// couldNotTell returns the line that tells of something missing, where a "!" or a pipeline hid that from the exit status.
func (f IfCommand) couldNotTell(stderr string, err error) string {
	if failure, ok := errors.AsType[*local.Error](err); ok && (failure.Status >= shellstatus.NotRunnable || failure.Status < 0 || !strings.Contains(f.Script, "|")) {
		return ""
	}
	return cmp.Or(missingCommand.FindString(stderr), missingFile.FindString(stderr))
}
