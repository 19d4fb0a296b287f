package remote

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// afterEachLogin runs a test in each sh, as started by a bash that has read a start-up file.
func afterEachLogin(t *testing.T, startUp string, test func(t *testing.T, shell *Shell, dir string)) {
	lab.NeedLinux(t)
	for _, sh := range []string{"dash", "bash", "busybox"} {
		t.Run(sh, func(t *testing.T) {
			t.Parallel()
			dir := toolbox(t, "sh", sh, "bash", "bash", "sed", "sed", "dd", "busybox", "base64", "base64")
			lab.Write(t, filepath.Join(dir, "rc"), startUp+"\n")
			test(t, localShell(t, dir, "exec bash --norc -c '. ./rc; exec sh'", patience), dir)
		})
	}
}

func TestAJobOfAStartUpFileWritesIntoNoReply(t *testing.T) {
	const job = `(while [ -e rc ] && printf tick && printf 'tock\n' >&2; do :; done) &`
	afterEachLogin(t, job, func(t *testing.T, shell *Shell, dir string) {
		outcomes, err := shell.Batch([]Command{{Script: `sleep 0.1; printf '\0a'; printf b >&2`, Limit: 10}, {Script: "yes | head -c 300000", Limit: 1 << 20}})
		require.NoError(t, err)
		assert.Equal(t, []Outcome{{Stdout: []byte("\x00a"), Stderr: "b"}, {Stdout: []byte(strings.Repeat("y\n", 150000))}}, outcomes)

		var output strings.Builder
		_, err = shell.Run("cat", nil, Input{strings.NewReader("in"), 2}, &output)
		require.NoError(t, err)
		assert.Equal(t, "in", output.String())

		require.NoError(t, shell.Send("exit"))
		_, err = shell.Receive(io.Discard)
		assert.True(t, Temporary(err), "the end shows, though the job holds the stream: %v", err)
		require.NoError(t, os.Remove(filepath.Join(dir, "rc")))
	})
}

func TestAQuietLoginIsNotWrapped(t *testing.T) {
	// Redirected before the fork: a job that has yet to do so itself does share the streams.
	afterEachLogin(t, "{ sleep 1 & } >/dev/null 2>&1", func(t *testing.T, shell *Shell, _ string) {
		requireUsable(t, shell)
		assert.Equal(t, shell.process.Stdout, shell.replies.source)
	})
}

func TestWhatALoginExportsChangesNoCommand(t *testing.T) {
	const script = `printf 1 >file; printf 2 >file; false; cd in && [ -n "$unset." ] && cat ../file; printf '%s ' none* "$KEPT"`
	const options = "set -efuvxC -o pipefail; shopt -s nullglob"
	const functions = "cd() { echo no; }; cat() { :; }; printf() { :; }; [() { false; }; command() { false; }; read() { :; }"
	inBashEnv := func(text string) string { return "echo " + Quote(text) + " >env; export BASH_ENV=$PWD/env" }
	for name, startUp := range map[string]string{
		"options":               "export SHELLOPTS BASHOPTS; " + options,
		"allexport":             "export SHELLOPTS; set -a",
		"functions":             functions + "; export -f cd cat printf [ command read",
		"CDPATH":                "export CDPATH=$PWD",
		"options in BASH_ENV":   inBashEnv(options),
		"functions in BASH_ENV": inBashEnv(functions),
		"a job in BASH_ENV":     inBashEnv("( (while sleep 0.001 && [ -e rc ] && echo tick; do :; done) & )"),
		"an exit in BASH_ENV":   inBashEnv("exit 0"),
		"exports in BASH_ENV":   "unset KEPT; " + inBashEnv(`set -C; export KEPT="it's"$'\n'`),
	} {
		t.Run(name, func(t *testing.T) {
			afterEachLogin(t, `export KEPT="it's"$'\n'; `+startUp, func(t *testing.T, shell *Shell, dir string) {
				require.NoError(t, os.Mkdir(filepath.Join(dir, "in"), 0o700))
				const want = "2none* it's\n "
				outcomes, err := shell.Batch([]Command{{Script: script, Limit: 100}})
				require.NoError(t, err)
				assert.Equal(t, []Outcome{{Stdout: []byte(want)}}, outcomes)

				var output strings.Builder
				require.NoError(t, shell.Send(script+"; say done"))
				_, err = shell.Receive(&output)
				require.NoError(t, err)
				assert.Equal(t, want, output.String())
			})
		})
	}
}

func TestALoginKeepsItsOwnFunctions(t *testing.T) {
	afterEachLogin(t, "echo 'module() { printf loaded; }' >env; export BASH_ENV=$PWD/env", func(t *testing.T, shell *Shell, _ string) {
		outcomes, err := shell.Batch([]Command{{Script: "module", Limit: 100}})
		require.NoError(t, err)
		assert.Equal(t, []Outcome{{Stdout: []byte("loaded")}}, outcomes)
	})
}
