package harness

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// Command prepares a program that runs in the operator's folder and environment,
// with no terminal. It is killed when ctx ends, or after Timeout.
func (o *Operator) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	o.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = o.Dir, slices.Clone(o.Env), time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// Run is a program that has been started.
type Run struct {
	t     testing.TB
	cmd   *exec.Cmd
	ended chan struct{}
	// Output goes to files, since a child that lives on would hold a pipe open.
	output Folder
}

// StartProgram starts any program, as Command prepares it.
func (o *Operator) StartProgram(program string, args ...string) *Run {
	o.t.Helper()
	r := &Run{t: o.t, cmd: o.Command(o.t.Context(), program, args...), ended: make(chan struct{}), output: FolderAt(o.t, o.t.TempDir())}
	stdout, err := os.Create(r.output.Path("stdout"))
	require.NoError(o.t, err)
	defer stdout.Close()
	stderr, err := os.Create(r.output.Path("stderr"))
	require.NoError(o.t, err)
	defer stderr.Close()
	r.cmd.Stdout, r.cmd.Stderr = stdout, stderr
	require.NoError(o.t, r.cmd.Start())
	go func() {
		defer close(r.ended)
		_ = r.cmd.Wait() // Wait gives the caller the exit code
	}()
	o.t.Cleanup(func() { r.Wait() }) // the test's context has ended, which kills it
	return r
}

// Start starts sub.
func (o *Operator) Start(args ...string) *Run {
	o.t.Helper()
	if o.Binary == "" {
		return o.StartProgram(lab.Sub(o.t), args...)
	}
	return o.StartProgram(o.Binary, args...)
}

// StartJSON starts a command of sub's with --format json.
func (o *Operator) StartJSON(args ...string) *Run {
	o.t.Helper()
	return o.Start(slices.Insert(slices.Clone(args), 1, "--format", "json")...)
}

// Sub runs sub, requires an exit code, and returns all that was printed.
func (o *Operator) Sub(code int, args ...string) string {
	o.t.Helper()
	return o.Start(args...).Exits(code)
}

// Report runs a command of sub's, requires an exit code, and returns its JSON report.
func (o *Operator) Report(code int, args ...string) Report {
	o.t.Helper()
	run := o.StartJSON(args...)
	run.Exits(code)
	return run.Report()
}

// Statuses is Report, reduced to such as "changed refused:busy".
func (o *Operator) Statuses(code int, args ...string) string {
	o.t.Helper()
	return o.Report(code, args...).Statuses()
}

// Stdout returns what has gone to standard output so far.
func (r *Run) Stdout() string { return r.output.Read("stdout") }

// Stderr returns what has gone to standard error so far.
func (r *Run) Stderr() string { return r.output.Read("stderr") }

// AwaitStderr waits until standard error contains a text.
func (r *Run) AwaitStderr(text string) {
	r.t.Helper()
	r.output.AwaitText("stderr", text)
}

// Signal sends a signal to the program alone.
func (r *Run) Signal(signal os.Signal) {
	r.t.Helper()
	require.NoError(r.t, r.cmd.Process.Signal(signal))
}

// Kill kills the program, which must still be running, and waits until it is gone.
func (r *Run) Kill() {
	r.t.Helper()
	r.Signal(os.Kill)
	require.False(r.t, r.Wait().Success(), "it had already finished")
}

// Wait waits for the program to end, and returns how it did.
func (r *Run) Wait() *os.ProcessState {
	<-r.ended
	return r.cmd.ProcessState
}

// Exits requires an exit code, and returns standard error followed by standard output.
func (r *Run) Exits(code int) string {
	r.t.Helper()
	state := r.Wait()
	printed := r.Stderr() + r.Stdout()
	require.Equal(r.t, code, state.ExitCode(), "%s: %s\n%s", r.cmd, state, printed[max(len(printed)-8000, 0):])
	return printed
}

// Report waits for a run that StartJSON began, and returns its report, whatever it exits with.
func (r *Run) Report() Report {
	r.t.Helper()
	r.Wait()
	report, err := ParseReport([]byte(r.Stdout()))
	require.NoError(r.t, err, r.Stderr())
	return report
}

// Statuses requires an exit code of a run that StartJSON began, and returns Report.Statuses.
func (r *Run) Statuses(code int) string {
	r.t.Helper()
	r.Exits(code)
	return r.Report().Statuses()
}
