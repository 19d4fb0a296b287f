package fleet_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/lockfile"
)

// gitHelpers is shell for a test's history. Each commit is a day after the last.
const gitHelpers = `
export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=t GIT_AUTHOR_EMAIL=t@example.org GIT_COMMITTER_NAME=t GIT_COMMITTER_EMAIL=t@example.org
tick() { echo >>../days; export GIT_COMMITTER_DATE="${when:-$((1700000000 + 86400 * $(wc -l <../days)))} +0000"; }
commit() { tick; git add -A; git commit -q --allow-empty -m "$GIT_COMMITTER_DATE" "$@"; }
release() { sed -i "s/^version = .*/version = '$1'/" sub.toml; shift; commit "$@"; }
other() { sed -i s/other/another/ sub.toml; commit; }
branch() { git checkout -qb "$@"; }
squash() { git checkout -q main; git merge -q --squash topic; commit; git branch -qD topic; }
forget() { git reflog expire --expire=now --all; git gc -q --prune=now; }
upload() { sed -i "/'app'/s| }|, files = [{ src = '$1', dest = 'built' }] }|" sub.toml; commit; }
artefact() { echo built >.gitignore; echo 1 >built; upload built; }
stale() { git reset -q --hard HEAD~; }
`

const releaseFile = "[vars]\nversion = 'v1'\n" + header + `cmds = [
  { name = 'app', cmd = 'echo $version >> ran; cat built 2>&1 || :', repeatable = true },
  { name = 'more', cmd = ': other', repeatable = true },
]`

func shell(t *testing.T, dir, script string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
}

func TestOnlyACheckoutThatHasAChangeTakesItBack(t *testing.T) {
	lab.Need(t, "git")
	// The host is provisioned at each "|", and at the end, when it has run these versions.
	for name, tc := range map[string]struct {
		history, ran string
		refused      bool
	}{
		"a stale branch":                     {"release v2 | branch stale HEAD~; other", "v2", true},
		"an unfetched clone":                 {": | release v2 | stale; forget; other", "v1 v2", true},
		"and a host that never ran it":       {"release v2 | stale; forget; other", "v2", true},
		"a version that ran before":          {"release v2 | release v3 | branch stale HEAD~2; release v2", "v2 v3", true},
		"a detour of its own":                {"release v2 | branch stale HEAD~; release v3; release v1", "v2", true},
		"an ancestor with a later date":      {"when=1600000000; release v2 | stale", "v2", true},
		"a child with an earlier date":       {": | when=1600000000; release v2", "v1 v2", false},
		"a revert":                           {": | release v2 | release v1", "v1 v2 v1", false},
		"an amendment":                       {"release v2 | release v3 --amend", "v2 v3", false},
		"an amendment that undoes":           {": | release v2 | commit --amend; release v1 --amend", "v1 v2 v1", false},
		"a squash, then a change":            {"branch topic; release v2 | squash; forget; release v3", "v2 v3", false},
		"a squash, then a revert":            {": | branch topic; release v2 | squash; forget; release v1", "v1 v2 v1", false},
		"a rebase, then a revert":            {": | branch topic; release v2 | git checkout -q main; other; tick; git rebase -q main topic; release v1", "v1 v2 v1", false},
		"a new artefact after a squash":      {"artefact; branch topic; other | squash; forget; echo 2 >built", "v1 v1", false},
		"a stale step with an artefact":      {"artefact; release v2 | stale; forget; other; echo 2 >built", "v2", true},
		"a revert with an artefact":          {"artefact | branch topic; release v2 | squash; forget; release v1; echo 2 >built", "v1 v2 v1", false},
		"a stale step with a source outside": {"upload $PWD/.git/description; release v2 | branch stale HEAD~; other", "v2", true},
		"a shallow clone, by date":           {": | release v2 | release v1; git rev-parse HEAD >.git/shallow; forget", "v1 v2 v1", false},
		"an old shallow clone":               {"release v2 | stale; git rev-parse HEAD >.git/shallow; forget", "v2", true},
	} {
		t.Run(name, func(t *testing.T) {
			servers, options := startHosts(t, "a")
			options.Warn = func(warning string) { t.Error(warning) }
			path := lab.Write(t, filepath.Join(t.TempDir(), "repo", "sub.toml"), releaseFile)
			var report *fleet.Report
			var err error
			for part := range strings.SplitSeq("git init -qb main; commit; "+tc.history, " | ") {
				require.NoError(t, err)
				shell(t, filepath.Dir(path), gitHelpers+part)
				file, loadErr := fleet.Load(path, fleet.LoadOptions{})
				require.NoError(t, loadErr)
				report, err = open(t, file, options).Provision(t.Context(), fleet.StepOptions{})
			}
			assert.Equal(t, tc.refused, err != nil, "%v", err)
			assert.Equal(t, tc.refused, report.Hosts[0].Reason == lockfile.Ahead)
			ran, _ := os.ReadFile(filepath.Join(servers.Hosts[0].Home, "ran"))
			assert.Equal(t, strings.Fields(tc.ran), strings.Fields(string(ran)))
		})
	}
}
