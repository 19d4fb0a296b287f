package fleet_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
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
shallow() { git rev-parse "${1:-HEAD}" >.git/shallow; forget; }
use() { echo "$1" >../use; }
copy() { mkdir "$1"; cp sub.toml "$1"; use "$1/sub.toml"; }
ignore() { echo "$1" >>.gitignore; }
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

// story is a checkout's history. The host is provisioned at each "|" and at the end, when it has run these versions.
type story struct {
	history, ran string
	refused      bool
}

// tell starts from one commit of releaseFile. The shell's $host is what an inventory may call the host, and $home its home.
func tell(t *testing.T, helpers string, stories map[string]story) {
	lab.Need(t, "git")
	for name, tc := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers, options := startHosts(t, "a")
			options.Warn = func(warning string) { t.Error(warning) }
			dir := filepath.Dir(lab.Write(t, filepath.Join(t.TempDir(), "repo", "sub.toml"), releaseFile))
			var report *fleet.Report
			var err error
			for part := range strings.SplitSeq("git init -qb main; commit; use sub.toml; "+tc.history, " | ") {
				require.NoError(t, err)
				shell(t, dir, "home="+remote.Quote(servers.Hosts[0].Home)+" host="+servers.Hosts[0].Address+gitHelpers+helpers+part)
				used, _ := os.ReadFile(filepath.Join(dir, "..", "use"))
				file, loadErr := fleet.Load(filepath.Join(dir, strings.TrimSpace(string(used))), fleet.LoadOptions{})
				require.NoError(t, loadErr)
				if strings.Contains(helpers, "collect") {
					options.Hosts, options.Limit = nil, []string{"127.0.0.1*"}
				}
				report, err = open(t, file, options).Provision(t.Context(), fleet.StepOptions{})
				require.NotNil(t, report, "%v", err)
			}
			assert.Equal(t, tc.refused, err != nil, "%v", err)
			assert.Equal(t, tc.refused, report.Hosts[0].Reason == lockfile.Ahead)
			ran, _ := os.ReadFile(filepath.Join(servers.Hosts[0].Home, "ran"))
			assert.Equal(t, strings.Fields(tc.ran), strings.Fields(string(ran)))
		})
	}
}

func TestOnlyACheckoutThatHasAChangeTakesItBack(t *testing.T) {
	tell(t, "", map[string]story{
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
	})
}

func TestWithoutHistoryNoVersionReturns(t *testing.T) {
	tell(t, "", map[string]story{
		"a shallow clone of a stale branch": {": | release v2 | stale; other; shallow", "v1 v2", true},
		"a shallow clone of a revert":       {": | release v2 | release v1; shallow", "v1 v2", true},
		"one that has the host's commit":    {": | release v2 | release v1; shallow HEAD~", "v1 v2 v1", false},
		"one that has the merge base":       {"other; release v2 | stale; commit; shallow HEAD~", "v2", true},
		"one with a new version":            {": | release v2 | release v3; shallow", "v1 v2 v3", false},
		"an old one":                        {"release v2 | stale; shallow", "v2", true},
		"a copy":                            {"copy ../copy; use sub.toml | release v2 | use ../copy/sub.toml", "v1 v2", true},
		"a copy with a new version":         {": | release v2; copy ../copy", "v1 v2", false},
		"a copy within the checkout":        {"ignore old; copy old; use sub.toml | release v2 | use old/sub.toml", "v1 v2", true},
		"a copy of a worktree":              {": | release v2 | stale; rm -rf .git; echo 'gitdir: /gone' >.git", "v1 v2", true},
		"a copy with no commit yet":         {": | release v2 | stale; rm -rf .git; git init -q", "v1 v2", true},
		"a copy with a history of its own":  {": | release v2 | stale; rm -rf .git; git init -q; commit", "v1 v2", true},
		"a folder that never was in git":    {"rm -rf .git | sed -i s/v1/v2/ sub.toml | sed -i s/v2/v1/ sub.toml", "v1 v2 v1", false},
		"an empty .git":                     {"rm -rf .git; mkdir .git | sed -i s/v1/v2/ sub.toml | sed -i s/v2/v1/ sub.toml", "v1 v2 v1", false},
		"a file that is made in a checkout": {"ignore made; copy made | release v2; cp sub.toml made | release v1; cp sub.toml made", "v1 v2 v1", false},
	})
}

func TestALinkHidesNoHistory(t *testing.T) {
	const helpers = `
file_link() { mkdir ../out; ln -s ../repo/sub.toml ../out; use ../out/sub.toml; }
folder_link() { mkdir in; ln -s repo/in ../out; git mv sub.toml in; ln -s in/sub.toml .; commit; use ../out/sub.toml; }
linked() { echo 1 >real; ln -s "${1-}real" built; upload built; }
build() { echo $1 >real; commit; }
sed() { command sed --follow-symlinks "$@"; }
`
	tell(t, helpers, map[string]story{
		"to the file":                     {"file_link; release v2 | branch stale HEAD~; other", "v2", true},
		"and a revert":                    {"file_link | branch topic; release v2 | squash; forget; release v1", "v1 v2 v1", false},
		"and its source":                  {"file_link; linked; ln -s ../repo/real ../out/built; build 2 | stale; forget; other", "v1", true},
		"from another repository":         {"file_link; git init -q ../out; release v2 | branch stale HEAD~; other", "v2", true},
		"to its folder":                   {"folder_link; release v2 | branch stale HEAD~; other", "v2", true},
		"from a checkout to a plain copy": {"copy ../copy; ln -s ../copy in; use in/sub.toml", "v1", false},
		"a tracked one to a source":       {"linked; build 2 | stale; forget; other", "v1", true},
		"an untracked one":                {"ignore built; linked; build 2 | stale; forget; other", "v1", true},
		"an untracked one, and a revert":  {"ignore built; linked | branch topic; build 2 | squash; forget; build 1", "v1 v1 v1", false},
		"an absolute one":                 {"linked $PWD/; build 2 | stale; forget; other", "v1", true},
		"an absolute one, and a change":   {"linked $PWD/; branch topic; build 2 | squash; forget; build 3", "v1 v1", false},
		"to an artefact, in a stale step": {"ignore real; linked; release v2 | stale; forget; other; build 2", "v2", true},
		"to an artefact that is new":      {"ignore real; linked; branch topic; other | squash; forget; build 2", "v1 v1", false},
		"to an artefact, from a folder":   {"ignore real; echo 1 >real; mkdir built; ln -s ../real built/a; echo >built/b; upload built; release v2 | stale; forget; other; build 2", "v2", true},
		"none, but an artefact in ../":    {"echo 1 >../real; upload ../real; release v2 | stale; forget; other; echo 2 >../real", "v2", true},
	})
}

// inventories holds shell for each kind, in which "give VERSION" sets the host's var, and "more" adds a host.
var inventories = map[string]string{
	"CSV":  `stage="type = 'gen/file', path = 'hosts.csv'"; give() { printf 'host,Version\n%s,%s\n' $host $1 >hosts.csv; }; more() { echo b,v7 >>hosts.csv; }`,
	"JSON": `stage="type = 'gen/file', path = 'hosts.json'"; give() { echo '{"host": "'$host'", "version": "'$1'"}' >hosts.json; }; more() { echo '"b"' >>hosts.json; }`,
	"a link": `stage="type = 'gen/file', path = 'hosts.csv'"; echo hosts.csv >.gitignore; ln -sf real hosts.csv
		give() { printf 'host,version\n%s,%s\n' $host $1 >real; }; more() { echo b,v7 >>real; }`,
	"lists": `stage=$(for v in v1 v2 v3; do printf "type = 'gen/list', hosts = ['b$v'], vars = { version = '$v' } }, { "; done; echo "type = 'gen/list', hosts = ['b']")
		give() { sed -i "s/'$host', //; s/'b$1'/'$host', &/" sub.toml; }; more() { sed -i "s/'b'/'c', &/" sub.toml; }`,
	"Ansible": `stage="type = 'gen/ansible', path = 'hosts'"; mkdir -p group_vars
		give() { printf '[web]\n%s\n' $host >hosts; echo "version: $1" >group_vars/web.yml; }; more() { printf '[db]\nb version=v7\n' >>hosts; }`,
}

func TestATrackedInventoryIsPartOfAStep(t *testing.T) {
	for kind, helpers := range inventories {
		t.Run(kind, func(t *testing.T) {
			if kind == "Ansible" {
				lab.Need(t, "ansible-inventory")
			}
			tell(t, helpers+`
start() { sed -i "1i collect = [{ $stage }]" sub.toml; release v1; }
release() { give $1; commit; }
`, map[string]story{
				"a stale branch":          {"start; release v2 | branch stale HEAD~; more; commit", "v2", true},
				"an unfetched clone":      {"start; release v2 | stale; forget; more; commit", "v2", true},
				"a value of its own":      {"start; release v2 | stale; forget; release v3", "v2 v3", false},
				"a squash, then a revert": {"start | branch topic; release v2 | squash; forget; release v1", "v1 v2 v1", false},
			})
		})
	}
}

func TestALockWithoutTrackedKeepsItsMeaning(t *testing.T) {
	const helpers = `untrack() { sed -i /^tracked=/d "$home"/ledger/locks/*; };`
	tell(t, helpers, map[string]story{
		"a stale branch":          {"release v2 | untrack; stale; forget; other", "v2", true},
		"a squash, then a revert": {": | branch topic; release v2 | untrack; squash; forget; release v1", "v1 v2 v1", false},
		"a new artefact":          {"ignore real; echo 1 >real; ln -s real built; upload built; branch topic; other | untrack; squash; forget; echo 2 >real", "v1 v1", false},
	})
}

func TestAScriptWithoutHistoryTakesNoVersionBack(t *testing.T) {
	lab.Need(t, "git")
	later := &fleet.Commit{Hash: "revision", Time: time.Unix(1800000000, 0)}
	for name, tc := range map[string]struct {
		history string
		commit  *fleet.Commit
		ran     string
	}{
		"a revert":                 {"release v1", nil, "v1 v2 v1"},
		"a shallow clone":          {"release v1; shallow", nil, "v1 v2"},
		"one with a new version":   {"release v3; shallow", nil, "v1 v2 v3"},
		"one with the last commit": {"release v1; shallow HEAD~", nil, "v1 v2 v1"},
		"a copy":                   {"stale; rm -rf .git", nil, "v1 v2"},
		"a given commit":           {"stale; rm -rf .git", later, "v1 v2 v1"},
	} {
		t.Run(name, func(t *testing.T) {
			home, path := t.TempDir(), lab.Write(t, filepath.Join(t.TempDir(), "repo", "sub.toml"), releaseFile)
			for i, part := range []string{"git init -q; commit", "release v2", tc.history} {
				shell(t, filepath.Dir(path), gitHelpers+part)
				file, err := fleet.Load(path, fleet.LoadOptions{})
				require.NoError(t, err)
				var script strings.Builder
				require.NoError(t, file.Export(t.Context(), &script, fleet.ExportOptions{Commit: []*fleet.Commit{nil, nil, tc.commit}[i]}))
				lab.Write(t, filepath.Join(home, "script"), script.String())
				shell(t, home, "HOME=$PWD sh -Cf script || :")
			}
			ran, _ := os.ReadFile(filepath.Join(home, "ran"))
			assert.Equal(t, strings.Fields(tc.ran), strings.Fields(string(ran)))
		})
	}
}
