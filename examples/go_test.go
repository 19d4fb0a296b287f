package examples_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/sshtest"
	"github.com/sub/sub/remote"
)

// The test is outside the example's module, which cannot import the hosts for it.
func TestTheGoModulePlansProvisionsAndTests(t *testing.T) {
	lab.NeedLinux(t)
	dir := t.TempDir()
	servers, err := sshtest.Start(dir, "a")
	require.NoError(t, err)
	defer servers.Close()
	path := lab.Write(t, filepath.Join(dir, "sub.toml"), fmt.Sprintf(`
ssh.opts = [%q]
collect = [{ type = "gen/list", hosts = [%q] }]
provision = { gen = "g", state_dir = "~/ledger", cmds = [{ name = "page", cmd = "echo hello >page" }] }
query.page = "cat page"
test.greets = 'host.page == "hello"'
`, remote.Quote(servers.Flags()...), servers.Hosts[0].Address))

	var complaints strings.Builder
	program := exec.CommandContext(t.Context(), lab.Need(t, "go"), "run", "-C", "go", ".", path)
	program.Stderr = &complaints
	output, err := program.Output()
	require.NoError(t, err, complaints.String())
	assert.Regexp(t, `^.*"status":"pending".*\n.*"status":"changed".*\n.*"test":"greets","ok":true.*\n$`, string(output))
}
