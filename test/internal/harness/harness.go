// Package harness drives the sub binary against throwaway hosts, as a user would.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestAStepRunsOnce(t *testing.T) {
//		op := harness.NewOperator(t)
//		hosts := op.InProcess(2) // or op.SSHD(options), or op.Isolated(harness.BusyBox)
//		op.Steps(`cmds = [{ name = "a", cmd = "echo $id >>ran" }]`)
//		assert.Equal(t, "changed changed", op.Statuses(0, "provision"))
//		assert.Contains(t, op.Sub(0, "provision"), "2 ok")
//		assert.Equal(t, "2", hosts[1].Words("ran"))
//	}
//
// Whatever goes wrong fails the test, and whatever was started ends with it.
package harness

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// Patience bounds every wait. Only a test that is failing uses it up.
const Patience = 2 * time.Minute

// Main builds sub once, runs a package's tests, and exits.
func Main(m *testing.M) { os.Exit(lab.BuildOnce(m)) }

// dependOnSources lists every folder of the tree. "go test" does not know what
// sub is built from, and reuses a result until something that the test read changes.
var dependOnSources = sync.OnceFunc(func() {
	_, thisFile, _, _ := runtime.Caller(0)
	_ = fs.WalkDir(os.DirFS(filepath.Join(thisFile, "../../../..")), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
})

// Await returns once the condition holds. It asks in the caller's goroutine,
// so the condition may itself fail the test.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	require.True(t, eventually(holds), "still waiting for %s", what)
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
