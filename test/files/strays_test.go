package files

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
)

// printed returns the cure in an error that starts with these words.
func printed(t *testing.T, said, start string) string {
	t.Helper()
	cure := regexp.MustCompile(regexp.QuoteMeta(start) + `.*`).FindString(said)
	require.NotEmpty(t, cure, said)
	return cure
}

const sendsSite = `cmds = [{ name = "s", files = [{ src = "site", dest = "site" }] }]`

func TestStraysInAFolder(t *testing.T) {
	for name, c := range map[string]struct{ ignore, files, repository, exclude string }{
		"ignored files":          {".env\n*.swp", "site/a site/.env site/d/a.swp", ".", `[".env", "a.swp"]`},
		"only an ignored file":   {".env", "site/.env", ".", `[".env"]`},
		"many":                   {"*.o\nlib/", "site/a site/a.o site/b.o site/c.o site/lib/a site/lib/b site/lib/c", ".", `["*.o", "lib"]`},
		"a name that is kept":    {"/site/a", "site/a site/d/a", ".", `["/a"]`},
		"an odd name":            {"*.o", "site/a site/![x]{a,b}.o", ".", `["\\!\\[x]\\{a,b}.o"]`},
		"all but a few":          {"site/*\n!*.html", "site/a.html site/key", ".", `["key"]`},
		"a .git in no checkout":  {"", "site/a site/.git site/d/.git/config", "", `[".git"]`},
		"its own repository":     {"", "site/a site/key", "site", `[".git", "key"]`},
		"a repository within":    {"", "site/a site/d/a site/d/key", "site/d", `[".git", "key"]`},
		"a .git in a built tree": {"/site/", "site/a site/.git/config", ".", `[".git"]`},
		"ignored whole":          {"/site/\n*.swp", "site/a site/a.swp", ".", ""},
		"ignored but for a keep": {"site/*\n!.gitkeep", "site/a site/d/b site/.gitkeep", ".", ""},
		"no repository":          {".env", "site/.env", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			op := harness.NewOperator(t)
			op.Write(".gitignore", c.ignore)
			op.Touch(strings.Fields(c.files)...)
			op.Steps(sendsSite)
			if c.repository != "" {
				op.Git("init", c.repository)
				op.Write(c.repository+"/.git/info/exclude", "key")
			}
			if c.exclude != "" {
				cure := printed(t, op.Sub(2, "check"), "exclude = ")
				assert.Equal(t, "exclude = "+c.exclude, cure)
				op.Edit("sub.toml", `src = "site"`, `src = "site", `+cure)
			}
			assert.NotContains(t, op.Sub(0, "check"), "warning")
		})
	}
}

func TestStraysBehindALinkAndInAHook(t *testing.T) {
	op := harness.NewOperator(t)
	op.Touch("site/a", "other/a", "other/.env")
	op.Write("other/.gitignore", ".env\n.git")
	require.NoError(t, os.Symlink("../other", op.Path("site/link")))
	op.Steps(sendsSite)
	op.Commit("first")
	assert.Contains(t, op.Sub(2, "check"), "holds link/.env,")
	op.Git("init", "other")
	assert.Contains(t, op.With("GIT_DIR="+op.Path(".git"), "GIT_INDEX_FILE=.git/index").Sub(2, "check"), "holds link/.env, link/.git,")
}

func TestTheCuresOfAStrayRerunNoOnceStep(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(1)
	op.Touch("site/a", "site/.env", "site/a.swp")
	op.Steps(`cmds = [{ name = "s", accepts = ["0123456789ab"], files = [{ src = "site", dest = "site", exclude = ["*.swp"] }] }]`)
	require.Equal(t, "changed", op.Statuses(0, "provision"))
	op.Write(".gitignore", ".env")
	op.Commit("first")
	for _, command := range []string{"check", "plan", "status", "adopt", "export", "provision"} {
		assert.Regexp(t, `sub.toml:\d+: step s: src site holds .env`, op.Sub(2, command), command)
	}
	for _, command := range [][]string{{"history"}, {"logs", "s"}, {"resolve", "--retry"}} {
		op.Sub(0, command...)
	}
	said := op.Sub(2, "check")

	op.Edit("sub.toml", `dest = "site"`, `dest = "site", `+printed(t, said, "send_ignored"))
	assert.Equal(t, "ok", op.Statuses(0, "provision"))

	op.Edit("sub.toml", `send_ignored = true, exclude = ["*.swp"]`, printed(t, said, "exclude = "))
	assert.Contains(t, op.Statuses(1, "provision"), "refused")
	op.Edit("sub.toml", `accepts = ["0123456789ab"]`, printed(t, said, "accepts = "))
	assert.Equal(t, "ok", op.Statuses(0, "provision"))
	op.Sub(0, "check", "--against", "HEAD")
}

func TestARequiredFilesRepeatableSourcesStopOnlyItsOwnRuns(t *testing.T) {
	op := harness.NewOperator(t)
	op.Touch("site/.git/config")
	op.Write("base.toml", "[provision]\ngen = 'b'\nlayer = 'base'\n"+strings.Replace(sendsSite, `"s",`, `"s", repeatable = true,`, 1))
	op.Steps(`requires = ["base.toml"]`)
	op.Sub(0, "export")
	assert.Contains(t, op.Sub(2, "check"), "base.toml:4: step s: src site holds .git")
}
