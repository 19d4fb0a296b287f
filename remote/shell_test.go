package remote

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/transport"
)

const patience = time.Minute

// localShell starts sh on this machine as sshd would, with only dir on its PATH.
func localShell(t *testing.T, dir, start string, timeout time.Duration) *Shell {
	t.Helper()
	stdin, toStdin, err := os.Pipe()
	require.NoError(t, err)
	fromStdout, stdout, err := os.Pipe()
	require.NoError(t, err)
	fromStderr, stderr, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "sh"), "-c", start)
	cmd.Env, cmd.Dir, cmd.SysProcAttr = []string{"PATH=" + dir}, dir, &syscall.SysProcAttr{Setsid: true}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	require.NoError(t, cmd.Start())
	closeAll(stdin, stdout, stderr)
	t.Cleanup(func() { _ = cmd.Wait() })

	limit := deadline.New(t.Context(), timeout)
	defer limit.Stop()
	shell, err := newShell(t.Context(), limit, &transport.Process{
		Stdin: toStdin, Stdout: fromStdout, Stderr: fromStderr, LoggedIn: true,
		End:     func() { closeAll(fromStdout, fromStderr, toStdin) },
		Outcome: func() (int, *Error) { return 0, hosterr.ConnectionLost() },
	}, shellOptions{silence: patience})
	require.NoError(t, err)
	t.Cleanup(shell.Close)
	return shell
}

// toolbox returns a folder with the utilities that the tests use. Each of the
// overrides is a name and the program behind it.
func toolbox(t *testing.T, overrides ...string) string {
	t.Helper()
	dir := t.TempDir()
	programs := map[string]string{"sh": "sh", "sleep": "sleep", "yes": "yes", "cat": "cat", "head": "head", "grep": "grep", "wc": "wc", "rm": "rm", "mktemp": "mktemp"}
	for i := 0; i < len(overrides); i += 2 {
		programs[overrides[i]] = overrides[i+1]
	}
	for name, program := range programs {
		require.NoError(t, os.Symlink(lab.Need(t, program), filepath.Join(dir, name)))
	}
	return dir
}

func inEachShell(t *testing.T, test func(t *testing.T, shell *Shell, dir string)) {
	t.Parallel()
	for name, tools := range map[string][]string{
		"bash":       {"bash", "bash"},
		"bash as sh": {"sh", "bash"},
		"dash":       {"sh", "dash", "setsid", "setsid"},
		"BusyBox":    {"sh", "busybox", "setsid", "busybox", "sleep", "busybox", "head", "busybox", "wc", "busybox", "grep", "busybox", "mktemp", "busybox"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := toolbox(t, tools...)
			test(t, localShell(t, dir, "printf hello; printf oops >&2; exec sh", patience), dir)
		})
	}
}

func requireUsable(t *testing.T, shell *Shell) {
	t.Helper()
	outcomes, err := shell.Batch([]Command{{Script: "printf still", Limit: 10}})
	require.NoError(t, err)
	require.Equal(t, []Outcome{{Stdout: []byte("still")}}, outcomes)
}

// requireEnds waits for the process whose id is in the file to end.
func requireEnds(t *testing.T, file string) {
	t.Helper()
	lab.NeedLinux(t)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return err != nil || bytes.Contains(stat, []byte(") Z "))
	}, patience, 10*time.Millisecond)
}

func TestBatchKeepsCommandsApart(t *testing.T) {
	inEachShell(t, func(t *testing.T, shell *Shell, _ string) {
		cases := []struct {
			script, stdout, stderr string
			status                 int
		}{
			{script: `printf %s "$TEXT"`, stdout: "it's\n$x"},
			{script: "echo out; echo err >&2; exit 3", stdout: "out\n", stderr: "err", status: 3},
			{script: `printf '\000\377'`, stdout: "\x00\xff"},
			{script: "left=over; cd /; set -e; trap '' TERM; exec >&-"},
			{script: `printf %s "${left-}$#"`, stdout: "0"},
			{script: "cat"},
			{script: "# only a comment"},
			{script: "cat <<END\nhere\nEND", stdout: "here\n"},
			{script: "false | true; false; echo on", stdout: "on\n"},
			{script: "sleep 0 & wait; echo waited", stdout: "waited\n"},
			{script: "exec 2>&-; kill 0", status: 143},
		}
		var commands []Command
		for _, c := range cases {
			commands = append(commands, Command{Script: c.script, Env: Env{"TEXT": "it's\n$x"}, Timeout: patience, Limit: 100})
		}
		outcomes, err := shell.Batch(append(commands, Command{Script: "if 'unfinished"}))
		require.NoError(t, err)
		for i, c := range cases {
			got := outcomes[i]
			assert.NoError(t, got.Err, c.script)
			assert.Equal(t, c.status, got.Status, c.script)
			assert.Equal(t, []string{c.stdout, c.stderr}, []string{string(got.Stdout), got.Stderr}, c.script)
		}
		assert.NotZero(t, outcomes[len(cases)].Status)
		requireUsable(t, shell)
	})
}

func TestBatchEndsWhatIsTooSlowOrTooLoud(t *testing.T) {
	inEachShell(t, func(t *testing.T, shell *Shell, _ string) {
		outcomes, err := shell.Batch([]Command{
			{Script: "trap '' TERM; sleep 1000 | sleep 1000", Timeout: 200 * time.Millisecond},
			{Script: "sleep 1000", Timeout: time.Nanosecond},
			{Script: "yes", Limit: 1 << 20},
			{Script: "yes >&2", Timeout: 200 * time.Millisecond},
			{Script: "printf 1234", Limit: 4},
			{Script: "yes | head -n 100000"},
		})
		require.NoError(t, err)
		assert.EqualError(t, outcomes[0].Err, "timed out after 200ms")
		assert.EqualError(t, outcomes[1].Err, "timed out after 1ns")
		assert.EqualError(t, outcomes[2].Err, "printed more than the limit of 1 MiB")
		assert.LessOrEqual(t, len(outcomes[3].Stderr), stderrKept)
		assert.Equal(t, []Outcome{{Stdout: []byte("1234")}, {}}, outcomes[4:])
		requireUsable(t, shell)
	})
}

func TestBatchLeavesNoProcess(t *testing.T) {
	inEachShell(t, func(t *testing.T, shell *Shell, dir string) {
		_, err := shell.Batch([]Command{{Script: "sleep 1000 & echo $! >left"}})
		require.NoError(t, err)
		requireEnds(t, filepath.Join(dir, "left"))

		go func() {
			for !sshconfig.Exists(filepath.Join(dir, "begun")) && t.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			shell.Close()
		}()
		_, err = shell.Batch([]Command{{Script: "sleep 1000 & echo $! >cut; : >begun; wait"}, {Script: ": >never"}})
		assert.True(t, Temporary(err), err)
		requireEnds(t, filepath.Join(dir, "cut"))
		assert.NoFileExists(t, filepath.Join(dir, "never"))
	})
}

func TestASilentCommandsStrayHoldsNothingUp(t *testing.T) {
	dir := toolbox(t, "bash", "bash")
	shell := localShell(t, dir, "exec sh", patience)
	_, err := shell.Batch([]Command{{Script: "set -m; (until [ ! -e sh ]; do sleep 0.1; done) & :", Silent: true}})
	require.NoError(t, err)
	requireUsable(t, shell)
}

func TestBatchOutlastsWhatStartUpFilesDo(t *testing.T) {
	dir := toolbox(t, "bash", "bash")
	lab.Write(t, filepath.Join(dir, "greet"), "echo Welcome; echo oops >&2")
	shell := localShell(t, dir, "export BASH_ENV=./greet TMOUT=1; exec sh", patience)
	outcomes, err := shell.Batch([]Command{{Script: "sleep 1.5; printf a", Limit: 100}})
	require.NoError(t, err)
	assert.Equal(t, []Outcome{{Stdout: []byte("a")}}, outcomes)
}

func TestACommandIsNotInTheProcessList(t *testing.T) {
	lab.NeedLinux(t)
	inEachShell(t, func(t *testing.T, shell *Shell, _ string) {
		outcomes, err := shell.Batch([]Command{{Script: "cat /proc/$$/cmdline; printf %s ${_script-} # needle", Limit: 1000}})
		require.NoError(t, err)
		assert.Contains(t, string(outcomes[0].Stdout), "sh")
		assert.NotContains(t, string(outcomes[0].Stdout), "needle")
	})
}

func TestAVarThatNoProgramCanBeGivenFailsNoCommand(t *testing.T) {
	inEachShell(t, func(t *testing.T, shell *Shell, _ string) {
		env := Env{"UID": "7", "long": strings.Repeat("x", 1<<17)}
		outcomes, err := shell.Batch([]Command{{Script: "cat", Env: env, Silent: true}})
		require.NoError(t, err)
		assert.Equal(t, []Outcome{{}}, outcomes)
	})
}

func TestVarsReachOnlyTheCommand(t *testing.T) {
	inEachShell(t, func(t *testing.T, shell *Shell, _ string) {
		env, script := Env{"PATH": "/nowhere", "_setsid": "false", "_sh": "false"}, `echo "$PATH $_sh"`
		outcomes, err := shell.Batch([]Command{{Script: script, Env: env, Limit: 100}})
		require.NoError(t, err)
		assert.Equal(t, "/nowhere false\n", string(outcomes[0].Stdout))

		var output strings.Builder
		_, err = shell.Run(script, env, Input{}, &output)
		require.NoError(t, err)
		assert.Equal(t, "/nowhere false\n", output.String())
	})
}

func TestBatchNamesARedirectedStandardError(t *testing.T) {
	_, err := localShell(t, toolbox(t), "exec sh 2>&1", patience).Batch([]Command{{Script: ":"}})
	assert.ErrorIs(t, err, errNoStderr)
}

func TestRunJoinsBothStreams(t *testing.T) {
	inEachShell(t, func(t *testing.T, shell *Shell, _ string) {
		var output bytes.Buffer
		status, err := shell.Run(`cat; echo "$A"; printf b >&2; exit 7`, Env{"A": "a"}, Input{}, &output)
		require.NoError(t, err)
		assert.Equal(t, 7, status)
		assert.Equal(t, "a\nb", output.String())
		requireUsable(t, shell)
	})
}

func TestAStartedShellOutlastsTheDeadlineUnread(t *testing.T) {
	t.Parallel()
	dir := toolbox(t)
	var err error
	for limit := time.Second / 2; limit < 20*time.Second; limit *= 3 { // a busy machine may need longer
		shell := localShell(t, dir, "exec sh", limit)
		time.Sleep(limit + time.Second/4)
		if _, err = shell.Run(":", nil, Input{}, io.Discard); err == nil {
			break
		}
	}
	assert.NoError(t, err)
}

func TestASudoPasswordIsOneLine(t *testing.T) {
	_, err := NewDialer(Options{SudoPassword: "one\ntwo"})
	assert.ErrorContains(t, err, "line break")
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
