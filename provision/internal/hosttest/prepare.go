package hosttest

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/remote"
)

// Prepare binds steps to hosts, which are named by their indexes, and returns options that reach them.
func Prepare(t *testing.T, machines []*Host, steps ...program.StepSpec) (*host.Options, []*program.Binding) {
	t.Helper()
	compiled, err := program.Compile(program.Spec{Generation: "g", Steps: steps})
	require.NoError(t, err)
	listed := lists.Map(lists.Indexes(machines), func(i int) inventory.Host {
		return inventory.Host{Name: strconv.Itoa(i), Target: remote.Target{Port: i}}
	})
	bound, err := compiled.Bind(listed, program.Inputs{Fleet: listed}, len(steps))
	require.NoError(t, err)
	return &host.Options{
		Operator: operator.New(operator.Options{Name: "test", Patience: time.Minute}), Through: len(steps), Claim: true,
		Dial: func(ctx context.Context, target remote.Target) (host.Runner, error) {
			return machines[target.Port].Login(ctx)
		},
	}, bound
}
