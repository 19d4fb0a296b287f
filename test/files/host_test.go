package files

import (
	"testing"

	"github.com/sub/sub/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// newHost makes the test parallel, and starts an operator's one isolated host.
func newHost(t *testing.T, prepare ...string) (*harness.Operator, *harness.SSHDHost) {
	t.Helper()
	t.Parallel()
	op := harness.NewOperator(t)
	return op, op.Isolated(harness.Dash, prepare...)
}
