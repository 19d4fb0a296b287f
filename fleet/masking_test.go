package fleet_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lab"
)

func TestSudosPasswordIsNeitherInheritedNorPrinted(t *testing.T) {
	t.Setenv("SUB_SUDO_PASSWORD", "open-sesame")
	path := lab.Write(t, filepath.Join(t.TempDir(), "sub.toml"), `collect = [{ type = "gen/bash", cmd = 'echo "[$SUB_SUDO_PASSWORD] open-sesame" >&2; false' }]`)
	file, err := fleet.Load(path, fleet.LoadOptions{})
	require.NoError(t, err)
	_, err = file.Open(t.Context(), fleet.Options{})
	assert.ErrorContains(t, err, "[] ***")
}

func TestVaultsVarsAreMaskedAndNeverDiffed(t *testing.T) {
	vault, dir := lab.Need(t, "ansible-vault"), t.TempDir()
	servers, options := startHosts(t, "web1")
	options.Hosts = nil
	t.Setenv("HOME", dir)
	t.Setenv("LC_ALL", "C.UTF-8")
	t.Setenv("ANSIBLE_VAULT_PASSWORD_FILE", lab.Write(t, filepath.Join(dir, "pw"), "pw"))
	lab.Write(t, filepath.Join(dir, "hosts"), "web1 role=front ansible_host=deploy@"+servers.Hosts[0].Address)
	encrypted := lab.Write(t, filepath.Join(dir, "group_vars", "all.yml"), "token: canary\npin: 7\n")
	output, err := exec.CommandContext(t.Context(), vault, "encrypt", encrypted).CombinedOutput()
	require.NoError(t, err, "%s", output)
	lab.Write(t, filepath.Join(dir, "coded"), "{{ range .hosts }}{{ .vars.token | upper }}{{ end }}")
	lab.Write(t, filepath.Join(dir, "plain"), "role {{ .vars.role }}")
	file, err := fleet.Load(lab.Write(t, filepath.Join(dir, "sub.toml"), `collect = [{ type = "gen/ansible", path = "hosts" }]
`+header+`cmds = [
	{ name = "a", files = [{ src = "coded", dest = "a", template = true }] },
	{ name = "b", files = [{ src = "plain", dest = "b", template = true }], cmd = 'echo "got $token"; false' },
]`), fleet.LoadOptions{})
	require.NoError(t, err)
	hosts := open(t, file, options)
	assert.Contains(t, inJSON(t, hosts.Hosts()), `{"pin":"***","role":"front","token":"***"}`)

	plan, err := hosts.Plan(t.Context(), fleet.StepOptions{})
	require.NoError(t, err)
	assert.Empty(t, plan.Hosts[0].Steps[0].Files[0].Diff)
	assert.Contains(t, plan.Hosts[0].Steps[1].Files[0].Diff, "+role front")
	report, err := hosts.Provision(t.Context(), fleet.StepOptions{})
	require.Error(t, err)
	assert.ErrorContains(t, report.Hosts[0].Err, "got ***")
}

func TestARefusalQuotesNoLogFromBeforeARotation(t *testing.T) {
	_, options := startHosts(t, "postgres1")
	file := loadText(t, ledgerAtHome+"secrets = ['PW']\ncmd = 'echo \"it is $PW\"; kill -KILL $$'", "PW")
	troubleWith := func(password string) fleet.Trouble {
		options.Secrets = map[string]string{"PW": password}
		report, err := open(t, file, options).Provision(t.Context(), fleet.StepOptions{})
		require.Error(t, err)
		return report.Troubles()[0]
	}
	first := troubleWith("postgres")
	assert.Equal(t, "it is ***", first.Hosts[0].Detail)
	assert.Contains(t, strings.Join(first.Hints, "\n"), "--limit postgres1")
	assert.Contains(t, troubleWith("rotated").Hosts[0].Detail, "(not shown: its step may have had other secrets than today's")
}
