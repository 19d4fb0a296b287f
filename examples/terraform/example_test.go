package terraform_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// collect runs the example's stages with a script in the place of terraform.
func collect(t *testing.T, script string) (*fleet.HostsReport, error) {
	t.Helper()
	lab.Need(t, "jq")
	lab.Need(t, "bash")
	dir := t.TempDir()
	require.NoError(t, os.Chmod(lab.Write(t, filepath.Join(dir, "terraform"), "#!/bin/sh\n"+script), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	file, err := fleet.Load("sub.toml", fleet.LoadOptions{})
	require.NoError(t, err)
	servers, err := file.Open(t.Context(), fleet.Options{})
	if err != nil {
		return nil, err
	}
	defer servers.Close()
	return servers.Hosts(), nil
}

func TestHostsComeFromTheOutput(t *testing.T) {
	found, err := collect(t, `[ "$*" = "output -json servers" ] && echo '{
		"db1": {"address": "192.0.2.21", "role": "db", "zone": "a"},
		"web1": {"address": "192.0.2.11", "role": "web", "zone": "a"}}'`)
	require.NoError(t, err)
	assert.Equal(t, []inventory.Host{
		{Name: "web1", Target: remote.Target{Host: "192.0.2.11"}, Vars: inventory.Vars{"role": "web", "zone": "a"}},
	}, found.Hosts)
}

func TestAFailedTerraformStopsTheRun(t *testing.T) {
	_, err := collect(t, "echo no state >&2; exit 1")
	assert.ErrorContains(t, err, "no state")
}
