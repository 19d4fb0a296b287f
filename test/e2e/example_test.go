//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
)

// example is an operator's copy of a folder in examples/.
type example struct {
	*harness.Operator
	t *testing.T
}

// copyExample puts one below a folder, with all that it uses.
func copyExample(t *testing.T, top, name string) *example {
	t.Helper()
	e := &example{harness.OperatorAt(t, filepath.Join(top, "examples", name)), t}
	e.Timeout = 20 * time.Minute // steps install packages
	for _, folder := range []string{"examples/" + name, "examples/base", "recipes"} {
		require.NoError(t, os.CopyFS(filepath.Join(top, folder), os.DirFS(filepath.Join("../..", folder))))
	}
	return e
}

func (f *fleet) checkOut(name string) *example {
	t := f.t
	t.Helper()
	e := copyExample(t, f.Dir, name)
	files, err := filepath.Glob(filepath.Join(e.Dir, "*.toml"))
	require.NoError(t, err)
	roles, err := filepath.Glob(filepath.Join(e.Dir, "roles", "*.toml"))
	require.NoError(t, err)
	if len(roles) > 0 { // an estate, whose other files log in as these do
		files = roles
	}
	for _, file := range files {
		file = strings.TrimPrefix(file, e.Dir+"/")
		e.Sub(0, "check", "-f", file)
		f.connect(e, file)
	}
	return e
}

// connect has one of an example's files reach these hosts, and no others.
func (f *fleet) connect(e *example, file string) {
	f.t.Helper()
	e.Edit(file, "[ssh]\n", fmt.Sprintf("[ssh]\nopts = [\"-F %s\"]\n", f.sshConfig))
}

// provision returns each host's status, followed by the steps that ran or failed there.
func (e *example) provision(code int, args ...string) []string {
	e.t.Helper()
	var outcomes []string
	for _, host := range e.Report(code, append([]string{"provision"}, args...)...).Hosts {
		outcomes = append(outcomes, strings.Join(append([]string{host.Status}, host.StepsThat("ran", "failed")...), " "))
	}
	return outcomes
}

// member is a host of a cluster. All hosts share one network, so each has a loopback address to serve on.
type member struct {
	name, address string
	destroy       func()
}

func (f *fleet) bootMember(kind string, number int) member {
	f.t.Helper()
	name, address := fmt.Sprint(kind, number), fmt.Sprint("127.0.0.", 10+number)
	return member{name, address, f.boot(name, address)}
}

// list makes these the example's inventory.
func (e *example) list(members ...member) {
	e.t.Helper()
	table := "host,address\n"
	for _, m := range members {
		table += m.name + "," + m.address + "\n"
	}
	e.Write("hosts.csv", table)
}

// requireSettled shows that another run changes nothing, in the ledger or elsewhere.
func (e *example) requireSettled() {
	e.t.Helper()
	files := func() string {
		return e.Sub(0, "exec", "--sudo", "--", `find /etc /srv /var/lib/sub -printf '%p %C@\n' | sort | sha256sum`)
	}
	before := files()
	e.Sub(0, "plan", "--exit-code")
	require.Equal(e.t, []string{"ok"}, slices.Compact(e.provision(0)))
	require.Equal(e.t, before, files())
}
