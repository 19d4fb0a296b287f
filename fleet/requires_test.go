package fleet_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/provision"
)

// layerText has its requires on line 5.
func layerText(layer, requires string) string {
	return fmt.Sprintf("%slayer = %q\nrequires = [%s]\n", header, layer, requires)
}

func treeOf(files map[string]string) fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return tree
}

func TestAMistakeInRequiresHasItsLine(t *testing.T) {
	files := treeOf(map[string]string{
		"outside.toml":       layerText("outside", ""),
		"in/loop.toml":       layerText("loop", `"deep/../sub.toml"`),
		"in/broken.toml":     header + "nope = 1",
		"in/facts.toml":      "[query]\nup = 'uptime'",
		"in/twin.toml":       "[provision]\ngen = 'h'\nstate_dir = '~/ledger/layers/top/'",
		"in/hook.toml":       layerText("hook", "") + "rollout = { before = 'true' }",
		"in/base.cue":        "",
		"in/deep/climb.toml": layerText("climb", `"../facts.toml"`),
	})
	for required, expected := range map[string]string{
		"sub.toml":        "in/sub.toml:5: requires makes a cycle: in/sub.toml requires in/sub.toml",
		"loop.toml":       "in/loop.toml:5: requires makes a cycle: in/sub.toml requires in/loop.toml requires in/sub.toml",
		"nope.toml":       `in/sub.toml:5: requires "nope.toml": `,
		"deep":            `in/sub.toml:5: requires "deep": `,
		"broken.toml":     "in/broken.toml:4: ",
		"facts.toml":      `in/sub.toml:5: requires "facts.toml": there is no [provision] table`,
		"twin.toml":       `in/sub.toml:5: requires "twin.toml": it would share the ledger in ~/ledger/layers/top with in/sub.toml`,
		"hook.toml":       "cannot be used in a confined file",
		"base.cue":        "must be TOML",
		"../outside.toml": "leads outside",
		"deep/climb.toml": `in/deep/climb.toml:5: requires "../facts.toml": `,
	} {
		t.Run(required, func(t *testing.T) {
			files["in/sub.toml"] = &fstest.MapFile{Data: []byte(layerText("top", fmt.Sprintf("%q", required)))}
			_, err := fleet.Load("in/sub.toml", fleet.LoadOptions{FS: files, Confined: true})
			assert.ErrorContains(t, err, expected)
			mistake, ok := errors.AsType[*fleet.InputError](err)
			require.True(t, ok)
			assert.NotZero(t, mistake.Mistakes[0].Line)
		})
	}
}

func TestARequiredFileBehindALink(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "base.toml"), []byte(layerText("base", "")), 0o600))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "link")))
	path := filepath.Join(dir, "sub.toml")
	require.NoError(t, os.WriteFile(path, []byte(layerText("top", fmt.Sprintf(`"link/base.toml", "%s/base.toml"`, outside))), 0o600))

	_, err := fleet.Load(path, fleet.LoadOptions{})
	assert.NoError(t, err, "two paths to one file are not two files with one ledger")
	_, err = fleet.Load(path, fleet.LoadOptions{Confined: true})
	assert.ErrorContains(t, err, `requires "link/base.toml"`)
}

func TestWithRequiredRemembersEachFileApart(t *testing.T) {
	servers, options := startHosts(t, "a")
	file, err := fleet.Load("sub.toml", fleet.LoadOptions{Confined: true, FS: treeOf(map[string]string{
		"sub.toml":       header + "requires = ['base/base.toml']\ncmds = [{ name = 's', cmd = 'true' }]",
		"base/base.toml": layerText("base", "") + "cmds = [{ name = 's', script = 's.sh' }]",
		"base/s.sh":      "echo tried >>tries; false",
	})})
	require.NoError(t, err)
	hosts, steps := open(t, file, options), fleet.StepOptions{WithRequired: true, Memory: &fleet.Memory{}}
	for range 2 {
		report, err := hosts.Provision(t.Context(), steps)
		assert.ErrorIs(t, err, fleet.ErrFailed)
		assert.ErrorContains(t, err, "base/base.toml: ")
		require.Len(t, report.Required, 1)
		assert.Equal(t, provision.Failed, report.Required[0].Hosts[0].Status)
		assert.Equal(t, provision.Refused, report.Hosts[0].Status)
	}
	tries, err := os.ReadFile(filepath.Join(servers.Hosts[0].Home, "tries"))
	require.NoError(t, err)
	assert.Equal(t, "tried\n", string(tries))
}

func TestARequiredFileWithAFleetStepNeedsHostsOfItsOwn(t *testing.T) {
	_, options := startHosts(t, "a")
	file, err := fleet.Load("sub.toml", fleet.LoadOptions{Confined: true, FS: treeOf(map[string]string{
		"sub.toml":  header + "requires = ['base.toml']\ncmds = [{ name = 's', cmd = 'true' }]",
		"base.toml": layerText("base", "") + "cmds = [{ name = 'init', cmd = 'true', scope = 'fleet' }]",
	})})
	require.NoError(t, err)
	const mistake = "base.toml:6: step init: it runs once for the fleet, and this required file has no hosts of its own"
	_, err = file.Check(t.Context(), fleet.CheckOptions{})
	assert.ErrorContains(t, err, mistake)
	_, err = open(t, file, options).Provision(t.Context(), fleet.StepOptions{WithRequired: true})
	assert.ErrorContains(t, err, mistake)
}
