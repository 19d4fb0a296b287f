package fleet_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/provision"
)

const ledgerAtHome = "[provision]\ngen = 'a'\nstate_dir = '~/ledger'\n[[provision.cmds]]\nname = 's'\n"

func TestASecretIsInstalledByteForByte(t *testing.T) {
	const binary, lines = "\x05\x00\xff\r\n", "\ufefffirst\r\nsecond\r\n"
	for source, want := range map[string]string{
		`{file = "binary"}`: binary, `{file = "lines"}`: lines, `{cmd = "cat binary"}`: binary, `{cmd = "cat lines", per_host = true}`: lines,
	} {
		hosts, home, err := valueSource{files: map[string]string{"binary": binary, "lines": lines}}.openWith(t,
			"[secrets]\nK = "+source+"\n"+ledgerAtHome+"repeatable = true\ncmd = 'test -z \"${K-}\"'\nfiles = [{secret = 'K', dest = 'key'}]")
		require.NoError(t, err)
		blind, err := hosts.Plan(t.Context(), fleet.StepOptions{NoSecrets: true})
		require.NoError(t, err)
		assert.Equal(t, provision.Pending, blind.Hosts[0].Status)
		_, err = hosts.Provision(t.Context(), fleet.StepOptions{})
		require.NoError(t, err, source)

		installed, err := os.ReadFile(filepath.Join(home, "key"))
		require.NoError(t, err)
		info, err := os.Stat(filepath.Join(home, "key"))
		require.NoError(t, err)
		assert.Equal(t, []any{want, os.FileMode(0o600)}, []any{string(installed), info.Mode()}, source)
		plan, err := hosts.Plan(t.Context(), fleet.StepOptions{})
		require.NoError(t, err)
		assert.Equal(t, provision.OK, plan.Hosts[0].Status)
	}
}

func TestATemplateThatWouldDamageASecretNamesTheCure(t *testing.T) {
	source := valueSource{files: map[string]string{"key": "first\nsecond\n", "word": "one line\n", "binary": "\x00\x01"}}
	step := func(file, content string) string {
		return "[secrets]\nK.file = '" + file + "'\n" + ledgerAtHome + "secrets = ['K']\nfiles = [{content = \"" + content + "\", dest = 'out', template = true}]"
	}
	assert.ErrorContains(t, provisionFails(t, source, step("binary", "{{ .secrets.K }}")), `{ secret = "K", dest =`)
	cure := regexp.MustCompile(`(?s)write: (\{ secret.*?\}).*accepts = `).FindStringSubmatch(provisionFails(t, source, step("key", "{{ .secrets.K }}")).Error())
	require.NotNil(t, cure)
	for file, want := range map[string]string{
		"[secrets]\nK.file = 'key'\n" + ledgerAtHome + "files = [" + cure[1] + "]": "first\nsecond\n",
		step("key", `{{ .secrets.K }}\n`):                                          "first\nsecond\n",
		step("word", "{{ .secrets.K }}"):                                           "one line",
	} {
		hosts, home, err := source.openWith(t, file)
		require.NoError(t, err)
		_, err = hosts.Provision(t.Context(), fleet.StepOptions{})
		require.NoError(t, err, file)
		out, err := os.ReadFile(filepath.Join(home, "out"))
		require.NoError(t, err)
		assert.Equal(t, want, string(out))
	}
}
