package files

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
)

// layer writes base.toml, which reaches the same hosts as sub.toml.
func layer(t *testing.T, op *harness.Operator, steps string) {
	t.Helper()
	op.Steps("layer = 'base'\n" + steps)
	require.NoError(t, os.Rename(op.Path("sub.toml"), op.Path("base.toml")))
	op.Edit("base.toml", "gen = 'g'", "gen = 'base'")
}

func TestPruneSparesWhatIsWrittenUnderAnotherName(t *testing.T) {
	eachRemover(t, func(t *testing.T, r remover) {
		r.run("mkdir /srv/site; ln -s site /srv/www")
		layer(t, r.Operator, `cmds = [{ name = "s", files = [{ content = "", dest = "/srv/www/layered" }] }]`)
		r.Touch("site/kept", "site/moved", "site/gone", "site/layered")
		r.Steps("cmds = [" + pruning + "]")
		r.apply(0)
		r.Sub(0, "provision", "-f", "base.toml")
		for _, name := range []string{"moved", "gone", "layered"} {
			r.Remove("site/" + name)
		}
		r.Steps(`cmds = [{ name = "site", repeatable = true, files = [
			{ src = "site", dest = "/srv/site", prune = true }, { content = "", dest = "/srv/www/moved" }, { content = "", dest = "/srv/gone" }] }]`)
		assert.NotContains(t, r.Sub(0, "plan"), "/srv/site/moved: removed")
		r.apply(0)
		assert.Equal(t, []string{"kept", "layered", "moved"}, r.host.List("/srv/site"))
		r.Sub(0, "plan", "--exit-code")
	})
}

func TestTwoEntriesForOneFileFailTheStep(t *testing.T) {
	eachRemover(t, func(t *testing.T, r remover) {
		r.run("mkdir /srv/real; ln -s real /srv/alias; echo old >/srv/real/a")
		for _, entries := range []string{
			`{ content = "1", dest = "/srv/real/a" }, { content = "2", dest = "/srv/alias/a" }`,
			`{ content = "1", dest = "/srv/real/new/a" }, { content = "2", dest = "/srv/alias/new/a" }`,
			`{ absent = true, dest = "/srv/real/a" }, { content = "2", dest = "/srv/alias/a" }`,
		} {
			r.Steps(`cmds = [{ name = "s", repeatable = true, files = [` + entries + `] }]`)
			assert.Regexp(t, "keep one|another name", r.apply(1))
			assert.Equal(t, "old\n", r.host.Read("/srv/real/a"))
		}
	})
}

func TestStepsThatRewriteOneFileByTwoNamesAreStopped(t *testing.T) {
	op, _ := newHost(t, "mkdir /srv/real; ln -s real /srv/alias")
	const first, second = `{ name = "one", repeatable = true, files = [{ content = "1", dest = "/srv/real/a" }] }`,
		`{ name = "two", repeatable = true, files = [{ content = "2", dest = "/srv/alias/a" }] }`
	op.Steps("cmds = [" + first + ", " + second + "]")
	assert.Contains(t, op.Sub(1, "provision"), "it is the same file as /srv/alias/a, which step two writes")

	layer(t, op, "cmds = ["+first+"]")
	op.Steps("requires = ['base.toml']\ncmds = [" + second + "]")
	assert.Contains(t, op.Sub(1, "provision", "--with-required"), "the two files undo each other")
	assert.Contains(t, op.Sub(1, "provision", "--with-required"), "the repeatable step one of a required file has rewritten it")
	op.Sub(0, "exec", "--", "rm /srv/real/a")
	op.Sub(0, "provision")
}

func TestTwoFilesOfOneRunMayNotShareADest(t *testing.T) {
	const step = `cmds = [{ name = "s", %s files = [{ %s }] }]`
	const always, writes = "repeatable = true,", `content = "", dest = "~/etc/a"`
	for name, tc := range map[string]struct {
		base, baseEntry, role string
		code                  int
	}{
		"both write":        {always, writes, always, 2},
		"a folder holds it": {always, `src = "tree", dest = "etc"`, always, 2},
		"not yet built":     {always, `src = "dist/a", dest = "etc/"`, always, 2},
		"one removes it":    {always, `absent = true, dest = "etc/a"`, always, 2},
		"their whens meet":  {always + `when = "1 < 2",`, writes, always + `when = "true",`, 2},
		"a when parts them": {always + `when = "1 > 2",`, writes, always, 0},
		"a once-step":       {"", writes, always, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			op := harness.NewOperator(t)
			op.InProcess(1)
			op.Touch("tree/a")
			layer(t, op, fmt.Sprintf(step, tc.base, tc.baseEntry))
			op.Steps("requires = ['base.toml']\n" + fmt.Sprintf(step, tc.role, writes))
			for _, command := range [][]string{{"check"}, {"provision", "--with-required"}} {
				if said := op.Sub(tc.code, command...); tc.code != 0 {
					assert.Regexp(t, `sub.toml:\d+: step s: it writes ./etc/a.*step s of base.toml`, said)
				}
			}
		})
	}
}

func TestAFileThatBorrowsItsLoginSharesTheHome(t *testing.T) {
	const step = `cmds = [{ name = "s", repeatable = true, files = [{ content = "", dest = "~/a" }] }]`
	op := harness.NewOperator(t)
	op.InProcess(1)
	op.Describe("")
	op.Write("hosts.toml", op.Read("sub.toml"))
	op.Write("base.toml", "collect = [{ type = 'gen/sub', path = 'hosts.toml' }]\n[provision]\ngen = 'b'\nlayer = 'base'\nstate_dir = '~/.sub'\n"+step)
	op.Steps("requires = ['base.toml']\n" + step)
	assert.Regexp(t, `step s: it writes ./a.*step s of base.toml`, op.Sub(2, "check"))
}
