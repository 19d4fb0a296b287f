package harness

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
)

// Operator is someone who runs sub in a folder of their own. Hosts can read
// the folder at the same path, and all but isolated ones can write to it.
type Operator struct {
	Folder

	// Hosts, Flags and StateDir are filled in as hosts are started.
	Hosts    []string // the inventory
	Flags    []string // the ssh flags that reach it
	StateDir string   // empty for sub's default
	// SSH holds more lines for the file's [ssh] table.
	SSH string

	// Binary is the sub to run. If it is empty, that is today's.
	Binary string
	// Env is the whole environment of what is run. Of two settings, the later wins.
	Env []string
	// Timeout is how long a program may run before it is killed.
	Timeout time.Duration

	lab                  *lab.Lab
	identity, knownHosts string
}

// NewOperator returns an operator with an empty folder, and no hosts.
func NewOperator(t testing.TB) *Operator {
	t.Helper()
	return OperatorAt(t, lab.Dir(t))
}

// OperatorAt is NewOperator in a folder of the caller's choice.
func OperatorAt(t testing.TB, dir string) *Operator {
	dependOnSources()
	env := append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	// Under a git hook these would lead git out of the operator's folder.
	env = slices.DeleteFunc(env, func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}, name)
	})
	return &Operator{Folder: FolderAt(t, dir), StateDir: homeLedger, Env: env, Timeout: Patience}
}

// With returns a copy of the operator, in the same folder, with more NAME=VALUE settings in Env.
func (o *Operator) With(env ...string) *Operator {
	other := *o
	other.Hosts, other.Env = slices.Clone(o.Hosts), slices.Concat(o.Env, env)
	return &other
}

// Using returns a copy of the operator, in the same folder, who runs another build of sub.
func (o *Operator) Using(binary string) *Operator {
	other := o.With()
	other.Binary = binary
	return other
}

// Credentials returns the private key and the known_hosts that reach the hosts.
func (o *Operator) Credentials() (key, knownHosts []byte) {
	o.t.Helper()
	key, err := os.ReadFile(o.identity)
	require.NoError(o.t, err)
	knownHosts, err = os.ReadFile(o.knownHosts)
	require.NoError(o.t, err)
	return key, knownHosts
}

// SSHTable returns the [ssh] table of a file that reaches the hosts.
func (o *Operator) SSHTable() string {
	return fmt.Sprintf("[ssh]\nopts = [%q]\n%s\n", remote.Quote(o.Flags...), o.SSH)
}

// Describe writes sub.toml: how to reach the hosts, and then the given tables.
// Each host has the var id, which counts from 1.
func (o *Operator) Describe(tables string) {
	o.t.Helper()
	text := o.SSHTable()
	for i, host := range o.Hosts {
		text += fmt.Sprintf("[[collect]]\ntype = 'gen/list'\nhosts = [%q]\nvars = { id = %d }\n", host, i+1)
	}
	o.Write("sub.toml", text+tables+"\n")
}

// Steps is Describe for generation "g". The text goes on from the keys of
// [provision], and other tables may follow.
func (o *Operator) Steps(text string) {
	o.t.Helper()
	if o.StateDir != "" {
		text = fmt.Sprintf("state_dir = %q\n%s", o.StateDir, text)
	}
	o.Describe("[provision]\ngen = 'g'\n" + text)
}

// Git runs git in the folder, requires success, and returns what it printed, trimmed.
func (o *Operator) Git(args ...string) string {
	o.t.Helper()
	run := o.StartProgram(lab.Need(o.t, "git"), append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.org"}, args...)...)
	run.Exits(0)
	return strings.TrimSpace(run.Stdout())
}

// Commit commits the whole folder, which it makes a repository on the branch
// main if need be, and returns the commit's id. To date a commit, use
// With("GIT_COMMITTER_DATE=2026-01-02T00:00:00Z").
func (o *Operator) Commit(message string) string {
	o.t.Helper()
	if !o.Has(".git") {
		o.Git("init", "--initial-branch", "main")
	}
	o.Git("add", "--all")
	o.Git("commit", "--allow-empty", "--message", message)
	return o.Git("rev-parse", "HEAD")
}

// Clone returns a colleague who has the same hosts, and a git clone of the folder.
func (o *Operator) Clone(flags ...string) *Operator {
	o.t.Helper()
	other := o.With()
	other.Dir = lab.Dir(o.t)
	other.Git(slices.Concat([]string{"clone"}, flags, []string{"file://" + o.Dir, "."})...)
	return other
}
