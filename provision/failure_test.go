package provision

import (
	"context"
	"io"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/hosttest"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

// fixedLogs is a runner whose logs are as the test says.
type fixedLogs struct {
	hostRunner
	end     string
	why     runner.Why
	copyErr error
}

func (f fixedLogs) LogEnd(string) mask.Quote                        { return mask.Quoted(f.end) }
func (f fixedLogs) WhyFailed(string) runner.Why                     { return f.why }
func (f fixedLogs) CopyLog(string, *runner.LogCursor) (bool, error) { return true, f.copyErr }

func (fixedLogs) FindLog(string, lockfile.Task) (lockfile.Task, error) { return lockfile.Task{}, nil }
func (fixedLogs) EnterTask(lockfile.Task, string)                      {}

func withLogs(engine *Engine, logs fixedLogs) *Engine {
	dial := engine.login(nil, Spec{})
	logInWith(engine, func(ctx context.Context, target remote.Target) (_ hostRunner, err error) {
		logs.hostRunner, err = dial(ctx, target)
		return logs, err
	})
	return engine
}

func TestAFailureIsReportedAsWhatItWas(t *testing.T) {
	folder := runner.Why{NotInstalled: "/etc/x is a folder"}
	for name, tc := range map[string]struct {
		logs    fixedLogs
		message string
	}{
		"files refused":               {fixedLogs{end: folder.LogLine(), why: folder}, "step a: /etc/x is a folder"},
		"an earlier attempt's reason": {fixedLogs{end: "no such package", why: folder}, "step a exited with status 3"},
		"a log that cannot be read":   {fixedLogs{copyErr: &runner.Error{Cause: runner.NoAccess}}, "step a exited with status 3"},
	} {
		inBubble(t, name, func(t *testing.T) {
			host := &hosttest.Host{Exits: map[string][]int{"a": {3}}}
			result := withLogs(engineFor(t, specOf("a"), Options{Follow: true}, host), tc.logs).Provision(t.Context())[0]
			assert.Equal(t, "failed: a=failed", outline(result))
			assert.ErrorContains(t, result.Err, tc.message)
		})
	}
}

func TestALogThatWasCutShortIsNotOK(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		damaged := &hosttest.Host{Files: map[string]string{"format": "1", "generation": "g", "locks/a": "nonsense"}}
		engine := withLogs(engineFor(t, specOf("a"), Options{}, damaged), fixedLogs{copyErr: operator.ErrStopped})
		assert.Equal(t, "not-started:", outline(engine.Logs(t.Context(), "a", lockfile.Task{}, func(Log) io.Writer { return io.Discard })[0]))
	})
}
