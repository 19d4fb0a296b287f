//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// example is an operator's copy of a folder in examples/.
type example struct {
	t      *testing.T
	dir    string
	binary string
}

func (f *fleet) checkOut(name string) *example {
	t := f.t
	t.Helper()
	e := &example{t: t, dir: filepath.Join(f.Dir, name), binary: lab.Sub(t)}
	require.NoError(t, os.CopyFS(e.dir, os.DirFS(filepath.Join("../../examples", name))))
	files, err := filepath.Glob(filepath.Join(e.dir, "*.toml"))
	require.NoError(t, err)
	for _, file := range files {
		e.sub(0, "check", "-f", filepath.Base(file))
		e.edit(filepath.Base(file), "[ssh]\n", fmt.Sprintf("[ssh]\nopts = [\"-F %s\"]\n", f.sshConfig))
	}
	return e
}

func (e *example) read(name string) string {
	e.t.Helper()
	text, err := os.ReadFile(filepath.Join(e.dir, name))
	require.NoError(e.t, err)
	return string(text)
}

func (e *example) write(name, text string) {
	e.t.Helper()
	lab.Write(e.t, filepath.Join(e.dir, name), text)
}

func (e *example) edit(name, from, to string) {
	e.t.Helper()
	text := e.read(name)
	require.Contains(e.t, text, from)
	e.write(name, strings.Replace(text, from, to, 1))
}

// run requires an exit code, and returns the JSON that was printed, or else both streams.
func (e *example) run(code int, program string, args ...string) string {
	e.t.Helper()
	var stdout, stderr strings.Builder
	command := exec.CommandContext(e.t.Context(), program, args...)
	command.Dir, command.Stdout, command.Stderr = e.dir, &stdout, &stderr
	err := command.Run()
	result := stderr.String() + stdout.String()
	shown := result
	if json.Valid([]byte(stdout.String())) {
		result, shown = stdout.String(), stderr.String()
	}
	e.t.Logf("$ %s %s\n%s", filepath.Base(program), strings.Join(args, " "), shown)
	require.Equal(e.t, code, command.ProcessState.ExitCode(), "%v\n%s", err, result)
	return result
}

func (e *example) sub(code int, args ...string) string {
	e.t.Helper()
	return e.run(code, e.binary, args...)
}

// provision returns each host's status, followed by the steps that ran or failed there.
func (e *example) provision(code int, args ...string) []string {
	e.t.Helper()
	var report struct {
		Hosts []struct {
			Status string
			Steps  []struct{ Name, Status string }
		}
	}
	output := e.sub(code, append([]string{"provision", "--format", "json"}, args...)...)
	require.NoError(e.t, json.Unmarshal([]byte(output), &report))
	var outcomes []string
	for _, host := range report.Hosts {
		outcome := host.Status
		for _, step := range host.Steps {
			if step.Status == "ran" || step.Status == "failed" {
				outcome += " " + step.Name
			}
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}

// requireSettled shows that another run changes nothing, in the ledger or elsewhere.
func (e *example) requireSettled() {
	e.t.Helper()
	files := func() string {
		return e.sub(0, "exec", "--sudo", "--", `find /etc /srv /var/lib/sub -printf '%p %C@\n' | sort | sha256sum`)
	}
	before := files()
	e.sub(0, "plan", "--exit-code")
	require.Equal(e.t, []string{"ok"}, e.provision(0))
	require.Equal(e.t, before, files())
}
