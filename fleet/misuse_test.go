package fleet_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/lockfile"
)

func TestWhatWasNeverMadeIsAnError(t *testing.T) {
	var input *fleet.InputError
	for _, file := range []*fleet.File{nil, {}} {
		_, err := file.Open(t.Context(), fleet.Options{})
		assert.ErrorAs(t, err, &input)
		_, err = file.Check(t.Context(), fleet.CheckOptions{})
		assert.ErrorAs(t, err, &input)
		assert.ErrorAs(t, file.Export(t.Context(), io.Discard, fleet.ExportOptions{}), &input)
		assert.Empty(t, append(file.Steps(), append(file.Facts(), file.Tests()...)...))
	}
	for _, hosts := range []*fleet.Fleet{nil, {}} {
		report, err := hosts.Plan(t.Context(), fleet.StepOptions{})
		assert.ErrorAs(t, err, &input)
		assert.Empty(t, report.Troubles())
		assert.Empty(t, hosts.Hosts().Hosts)
		assert.NoError(t, hosts.Close())
	}
	for _, options := range []fleet.Options{{For: (*fleet.StepOptions)(nil)}, {Commit: &fleet.Commit{Hash: "abc"}}} {
		_, err := loadText(t, header).Open(t.Context(), options)
		assert.ErrorAs(t, err, &input)
	}
}

func TestAProcessSubstitutionIsAMistake(t *testing.T) {
	_, err := fleet.Load("sub.toml", fleet.LoadOptions{Values: map[string]any{"ssh": map[string]any{"sudo_command": "sudo <(true)"}}})
	assert.ErrorContains(t, err, "process substitution")
}

func TestAMissingSecretIsLookedForAgain(t *testing.T) {
	_, options := startHosts(t, "a")
	dir := t.TempDir()
	lab.Write(t, filepath.Join(dir, "sub.toml"), "secrets.PW.file = 'pw'\n"+header+"cmds = [{ name = 'a', cmd = 'true', secrets = ['PW'] }]")
	file, err := fleet.Load(filepath.Join(dir, "sub.toml"), fleet.LoadOptions{Confined: true})
	require.NoError(t, err)
	hosts := open(t, file, options)
	_, err = hosts.Plan(t.Context(), fleet.StepOptions{})
	require.ErrorContains(t, err, "PW")
	lab.Write(t, filepath.Join(dir, "pw"), "a-secret-value")
	_, err = hosts.Plan(t.Context(), fleet.StepOptions{})
	assert.NoError(t, err)
}

func TestAFileKeepsTheCommitThatItWasLoadedAt(t *testing.T) {
	lab.Need(t, "git")
	_, options := startHosts(t, "a")
	dir := t.TempDir()
	release := func(year string) *fleet.File {
		lab.Write(t, filepath.Join(dir, "sub.toml"), header+"cmds = [{ name = 'app', repeatable = true, cmd = ': "+year+"' }]")
		commit := exec.CommandContext(t.Context(), "sh", "-c", "git init && git add . && git -c user.name=t -c user.email=t@example.org commit -m next")
		commit.Dir, commit.Env = dir, append(os.Environ(), "GIT_COMMITTER_DATE="+year+"-01-01T00:00:00Z")
		require.NoError(t, commit.Run())
		file, err := fleet.Load(filepath.Join(dir, "sub.toml"), fleet.LoadOptions{})
		require.NoError(t, err)
		return file
	}
	older, newer := release("2020"), release("2021")
	_, err := open(t, newer, options).Provision(t.Context(), fleet.StepOptions{})
	require.NoError(t, err)
	report, err := open(t, older, options).Provision(t.Context(), fleet.StepOptions{})
	require.ErrorIs(t, err, fleet.ErrFailed)
	assert.Equal(t, lockfile.Ahead, report.Hosts[0].Reason)
}
