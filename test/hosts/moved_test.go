package hosts

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

// withDeploy gives a host the accounts deploy and other, and an /etc/passwd that a step may edit in place.
const withDeploy = `mkdir -p /home/deploy /srv/old /srv/new && chown 4321 /home/deploy /srv/old /srv/new && chmod 700 /root && chmod 777 /srv
{ cat /etc/passwd; echo 'deploy:*:4321:4321::/home/deploy:/bin/sh'; echo 'other:*:4321:4321::/srv/new:/bin/sh'; } >/run/passwd && chmod 666 /run/passwd && mount --bind /run/passwd /etc/passwd
touch /srv/ran && chmod 666 /srv/ran`

const migrate = `{ name = "migrate", cmd = "echo migrate >>/srv/ran" }`

type ledgerPlace struct{ user, keys string }

func (p ledgerPlace) describe(op *harness.Operator, steps string) {
	op.SSH = "user = '" + p.user + "'"
	op.Steps(p.keys + "\ncmds = [" + steps + "]")
}

func TestALedgerThatIsLeftBehindIsFound(t *testing.T) {
	const inHome = "state_dir = '~/.sub'"
	for name, places := range map[string][2]ledgerPlace{
		"from the default":         {{"root", ""}, {"root", "state_dir = '/srv/new/l'"}},
		"between two others":       {{"root", "state_dir = '/srv/old/l'"}, {"root", "state_dir = '/srv/new/l'"}},
		"to a layer":               {{"root", ""}, {"root", "layer = 'app'"}},
		"from a closed home":       {{"root", inHome}, {"deploy", inHome}},
		"from another's home":      {{"deploy", inHome}, {"root", inHome}},
		"between two accounts":     {{"deploy", inHome}, {"other", inHome}},
		"by an account of its own": {{"deploy", "state_dir = '/srv/old/l'"}, {"deploy", "state_dir = '/srv/new/l'"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			op := harness.NewOperator(t)
			host := op.Isolated(harness.Dash, withDeploy)
			places[0].describe(op, migrate)
			op.Sub(0, "provision")
			places[1].describe(op, migrate)
			assert.Equal(t, "refused:moved", op.Statuses(1, "provision"))
			host.Write("srv/bake.sh", op.Sub(0, "export"))
			assert.NoError(t, os.Chmod(host.Path("srv/bake.sh"), 0o644))
			assert.Contains(t, op.Sub(1, "exec", "--", "sh /srv/bake.sh"), "so migrate may have run")
			assert.Equal(t, "migrate", host.Words("srv/ran"))
			op.Sub(0, "provision", "--allow", "moved")
			op.Sub(0, "provision")
			assert.Equal(t, "migrate migrate", host.Words("srv/ran"))
		})
	}
}

func TestALedgerOfOtherStepsIsNotInTheWay(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		op.Steps("cmds = [" + migrate + "]")
		op.Sub(0, "provision")
		op.Steps(`state_dir = '/srv/l'` + "\n" + `cmds = [{ name = "other", cmd = "echo other >>/srv/ran" }]`)
		op.Sub(0, "provision")
		op.Steps(`layer = 'l'` + "\n" + `cmds = [{ name = "layer", cmd = "echo layer >>/srv/ran" }]`)
		host.Write("srv/bake.sh", op.Sub(0, "export"))
		op.Sub(0, "exec", "--", "sh /srv/bake.sh")
		op.Steps(`layer = 'm'` + "\n" + `cmds = [{ name = "layer", cmd = "echo layer >>/srv/ran # edited" }]`)
		assert.Equal(t, "refused:moved", op.Statuses(1, "provision"))
		host.Write("srv/bake.sh", op.Sub(0, "export"))
		op.Sub(1, "exec", "--", "sh /srv/bake.sh")
		op.Sub(0, "exec", "--", "SUB_ALLOW=moved sh /srv/bake.sh")
		assert.Equal(t, "migrate other layer layer", host.Words("srv/ran"))
	})
}

func TestALedgerIsFoundFromTheHomesThatStepsGiveTheAccount(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.Isolated(harness.Dash, withDeploy, "sed 's,:/home/deploy:,:/srv/old:,' /etc/passwd >/run/edited && cat /run/edited >/etc/passwd")
	const move = `{ name = "move", cmd = "edited=$(sed s,:/srv/old:,:/srv/new:, /etc/passwd); echo \"$edited\" >/etc/passwd" }`
	ledgerPlace{"deploy", "state_dir = '~/.sub'"}.describe(op, migrate+", "+move)
	op.Sub(0, "provision")
	assert.Equal(t, "refused:moved", op.Statuses(1, "provision"))
	assert.Equal(t, "migrate", host.Words("srv/ran"))
}

func TestALedgerThatWasOnlyClaimedHidesNoOther(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.InProcess(1)[0]
	op.Steps(`cmds = [{ name = "migrate", cmd = "test -e fit; echo migrate >>ran" }]`)
	op.Sub(1, "provision")
	host.Touch("fit")
	op.Edit("sub.toml", "~/.sub", "~/state")
	op.Sub(0, "provision")
	op.Edit("sub.toml", "~/state", "~/.sub")
	assert.Equal(t, "refused:moved", op.Statuses(1, "provision"))
	host.Write("bake.sh", op.Sub(0, "export"))
	op.Sub(1, "exec", "--", "sh bake.sh")
	assert.Equal(t, "migrate", host.Words("ran"))
}

func TestALayerThatWasMovedAlongWithItsRolesLedgerIsFound(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.InProcess(1)[0]
	op.Steps(`layer = 'base'` + "\n" + `cmds = [{ name = "base", cmd = "echo base >>ran" }]`)
	op.Write("base.toml", op.Read("sub.toml"))
	op.Steps(`requires = ['base.toml']` + "\n" + `cmds = [{ name = "app", cmd = "true" }]`)
	op.Sub(0, "provision", "--with-required")
	op.Edit("sub.toml", "~/.sub", "~/state")
	assert.NoError(t, os.Rename(host.Path(".sub"), host.Path("state")))
	assert.Contains(t, op.Sub(1, "provision", "--with-required"), "ledger in ~/state/layers/base has run steps of this file")
	assert.Equal(t, "base", host.Words("ran"))
}

func TestAStepThatMovesFromARoleIntoItsBaselineDoesNotRunAgain(t *testing.T) {
	const step, app = `{ name = "accounts", cmd = "echo accounts >>ran" }`, `{ name = "app", cmd = "true" }`
	for name, left := range map[string]string{"removed": "", "kept as a name": `{ name = "accounts", accepts = ["%s"] }, `} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			op := harness.NewOperator(t)
			host := op.InProcess(1)[0]
			op.Steps("cmds = [" + step + ", " + app + "]")
			op.Sub(0, "provision")
			_, checksum, _ := strings.Cut(host.Read(".sub/locks/accounts"), "checksum=v1:")
			op.Steps("layer = 'base'\ncmds = [" + step + "]")
			op.Write("base.toml", strings.Replace(op.Read("sub.toml"), "gen = '", "gen = 'base-", 1))
			op.Steps("requires = ['base.toml']\ncmds = [" + strings.Replace(left, "%s", checksum[:12], 1) + app + "]")
			assert.Contains(t, op.Sub(1, "plan", "--with-required"), "step accounts has moved here")
			assert.Contains(t, op.Sub(1, "provision", "--with-required"), "sub adopt --through accounts -f base.toml")
			op.Sub(0, "adopt", "--through", "accounts", "-f", "base.toml", "--force")
			op.Sub(0, "provision", "--with-required", "--allow", "ahead")
			assert.Equal(t, "accounts", host.Words("ran"))
		})
	}
}

func TestAnAdoptionDropsNoLockOfAStepThatIsStillInTheFile(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.InProcess(1)[0]
	op.Steps(`cmds = [{ name = "a", cmd = "true" }, { name = "b", cmd = "echo b >>ran" }]`)
	op.Sub(0, "provision")
	op.Edit("sub.toml", "gen = 'g'", "gen = 'h'")
	adopt := []string{"adopt", "--force", "--from-gen", "g", "--through", "a", "--limit", host.Address}
	assert.Contains(t, op.Sub(1, adopt...), "first delete locks/b")
	op.Edit("sub.toml", "echo b", "echo new")
	op.Sub(0, adopt...)
	op.Sub(0, "provision")
	assert.Equal(t, "b new", host.Words("ran"))
}
