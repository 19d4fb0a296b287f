package provision

import (
	"context"

	"github.com/sub/sub/provision/internal/cluster"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

// hostRunner is all that is asked of a host. It is a *runner.Runner, or in tests a host that is kept in memory.
type hostRunner interface {
	host.Runner
	cluster.Runner
}

// loginFunc logs in to a host. The runner lasts until it is closed or ctx ends.
type loginFunc func(context.Context, remote.Target) (hostRunner, error)

func loginWith(dialer *remote.Dialer, spec Spec) loginFunc {
	return func(ctx context.Context, target remote.Target) (hostRunner, error) {
		open := dialer.Open
		if spec.Sudo {
			open = dialer.OpenAsRoot
		}
		shell, err := open(ctx, target)
		if err != nil {
			return nil, err
		}
		login := runner.New(shell, spec.StateDir)
		login.EnterTask(spec.Task.Task, spec.Generation)
		return login, nil
	}
}

func (login loginFunc) forHost(ctx context.Context, target remote.Target) (host.Runner, error) {
	return login(ctx, target)
}

func (login loginFunc) forCluster(ctx context.Context, target remote.Target) (cluster.Runner, error) {
	return login(ctx, target)
}
