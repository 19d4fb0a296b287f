package estate

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestRequiredFilesGoFirstAndOnce(t *testing.T) {
	s := newEstate(t)
	assert.Equal(t, "base.toml: pending pending pending; web.toml: pending pending; db.toml: pending", s.Statuses(3, "plan", "--exit-code"))
	assert.Equal(t, "base.toml: changed changed changed; web.toml: changed changed; db.toml: changed", s.Statuses(0, "provision"))
	assert.Equal(t, "base web | base web | base db", s.ran())
	assert.Equal(t, "base.toml: ok ok ok; db.toml: ok; web.toml: ok ok", s.Statuses(0, "provision", "-f", "./db.toml", "-f", s.Path("web.toml"), "-f", "db.toml"))
	assert.Equal(t, "base web | base web | base db", s.ran())
	assert.Regexp(t, `,file\nh3,.*,db,ran,.*,db.toml\n$`, s.Sub(0, "history", "--format", "csv", "db"))
}

func TestAMistakeInAnyFileStopsAll(t *testing.T) {
	for name, c := range map[string]struct{ file, text, want string }{
		"a key":               {"db.toml", "sudoo = true", `db.toml:\d+: unknown key "sudoo"`},
		"a source":            {"db.toml", "[[task.x.cmds]]\nname = 'x'\nscript = 'absent.sh'", `db.toml:\d+:.*absent.sh`},
		"a var's source":      {"db.toml", "[vars]\nv = { cmd = 'false' }", `db.toml`},
		"more than an estate": {"sub.toml", "\nvars.a = 1", `sub.toml:2: a file with \[estate\] has nothing else`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newEstate(t)
			s.append(c.file, c.text)
			assert.Regexp(t, c.want, s.Sub(2, "provision"))
			assert.Equal(t, " |  | ", s.ran())
		})
	}
}

func TestALaterFilesTemplateAndSecretAreTriedFirst(t *testing.T) {
	s := newEstate(t)
	s.role("db", "cmds = [{ name = 'a', files = [{ content = '{{ .vars.nope }}', dest = 'a', template = true }] }]", 3)
	assert.Contains(t, s.Sub(2, "provision"), "nope")
	s.role("db", "cmds = [{ name = 'a', cmd = 'true', secrets = ['KEY'] }]\n[secrets]\nKEY.env = 'SUB_TEST_UNSET'", 3)
	assert.Contains(t, s.Sub(2, "provision"), "SUB_TEST_UNSET")
	assert.Equal(t, " |  | ", s.ran())
}

func TestASecretThatAGeneratorPrintsIsMaskedInAnEstate(t *testing.T) {
	op := harness.NewOperator(t)
	op.Write("token", "the-real-token\n")
	op.Write("sub.toml", "[estate]\nfiles = ['web.toml']")
	op.Write("web.toml", `collect = [{ type = "gen/bash", cmd = "echo bad token: $(cat token) >&2; exit 1" }]
secrets.TOKEN.file = "token"
provision = { gen = "g", cmds = [{ name = "a", secrets = ["TOKEN"], cmd = "true" }] }`)
	for _, command := range []string{"plan", "provision --format json", "history", "status -f web.toml --format html"} {
		said := op.Sub(1, strings.Fields(command)...)
		assert.Contains(t, said, "bad token: ***", command)
		assert.NotContains(t, said, "the-real-token", command)
	}
}

func TestOtherCommandsListTheFiles(t *testing.T) {
	s := newEstate(t)
	for _, command := range []string{"exec true", "logs", "query", "adopt", "export", "run", "resolve --done", "fetch a --to b"} {
		assert.Regexp(t, `(?s)base.toml.*web.toml.*db.toml`, s.Sub(2, strings.Fields(command)...), command)
	}
	assert.Contains(t, s.Sub(2, "provision", "--through", "web"), "-f")
	assert.Equal(t, []int{0, 0, 0}, s.logins())
}

func TestFlagsAreJudgedOverTheWholeEstate(t *testing.T) {
	s := newEstate(t)
	s.append("db.toml", "[vars]\nsize = 1\n[query]\nbig = { cmd = 'test $size -gt 1', type = 'ok' }")
	const onlyDB = "base.toml: pending; web.toml:; db.toml: pending"
	assert.Equal(t, onlyDB, s.Statuses(0, "plan", "--limit", "group:db"))
	assert.Equal(t, onlyDB, s.Statuses(0, "plan", "--limit", "!group:web"))
	assert.Equal(t, onlyDB, s.Statuses(0, "plan", "--where", `"db" in host.groups`))
	assert.Equal(t, onlyDB, s.Statuses(0, "plan", "--limit", "h3", "--where", "host.big", "--var", "size=2"))
	assert.Contains(t, s.Sub(2, "plan", "--where", "host.big"), "cannot be judged for h1")
	assert.Contains(t, s.Sub(2, "plan", "--var", "sise=2"), `did you mean "size"`)
	assert.Contains(t, s.Sub(1, "plan", "--where", `"dbs" in host.groups`), "dbs")
	assert.Contains(t, s.Start("provision", "--limit", "h1,h4").Exits(1), "h4")
	assert.Equal(t, " |  | ", s.ran())
}

func TestTwoFilesMayNotClaimOneBlankLedger(t *testing.T) {
	s := newEstate(t)
	s.role("db", "cmds = ["+records("db", "")+"]\n", 2, 3)
	assert.Contains(t, s.Sub(2, "provision"), "web.toml and db.toml would both claim the blank ledger in ~/.sub, on h2")
	assert.Contains(t, s.Sub(0, "status"), "would both claim")
	assert.Equal(t, " |  | ", s.ran())

	s.Sub(0, "provision", "-f", "db.toml")
	assert.Equal(t, "base.toml: changed; web.toml: changed skipped:other-generation; db.toml: ok ok", s.Statuses(0, "provision"))
	assert.Equal(t, "base web | db | db", s.ran(), "the baseline is not for a host that its role skips")
}

func TestAFileMaySkipAllItsHostsOnlyForAnotherOfItsAccount(t *testing.T) {
	s := newSite(t, 1)
	s.role("one", "cmds = ["+records("one", "")+"]\n", 1)
	s.role("two", "cmds = ["+records("two", "")+"]\n", 1)
	s.Sub(0, "provision", "-f", "one.toml")
	assert.Equal(t, "one.toml: ok; two.toml: skipped:other-generation", s.Statuses(0, "provision", "-f", "one.toml", "-f", "two.toml"))

	s.Edit("two.toml", "[ssh]\n", "[ssh]\nuser = 'another'\n")
	assert.Equal(t, "one.toml: ok; two.toml: skipped:other-generation", s.Statuses(1, "provision", "-f", "one.toml", "-f", "two.toml"))
}

func TestTwoFilesMayNotManageOnePath(t *testing.T) {
	s := newSite(t, 2)
	const writes = "cmds = [{ name = 'a', repeatable = true, files = [{ content = '%s', dest = '~/a' }] }]\n"
	s.role("one", fmt.Sprintf(writes, "1"), 1)
	s.role("two", "layer = 'two'\n"+fmt.Sprintf(writes, "2"), 1, 2)
	assert.Contains(t, s.Sub(2, "provision", "-f", "one.toml", "-f", "two.toml"), "each run would undo the other")
	s.Sub(0, "provision", "-f", "one.toml", "-f", "two.toml", "--limit", "h2")
}

func TestARolloutThatStopsStartsNoLaterFile(t *testing.T) {
	s := newEstate(t)
	s.append("web.toml", hooks)
	s.hosts[0].Touch("break-web")
	report := s.Report(1, "provision")
	assert.Equal(t, "base.toml: changed not-started changed; web.toml: failed not-started; db.toml: not-started", report.Statuses())
	assert.Equal(t, "base web |  | base", s.ran(), "the baseline runs within its role's batches")
	assert.Contains(t, report.Files[2].Hosts[0].Note, "the rollout of web.toml has stopped")

	s.hosts[0].Remove("break-web")
	s.Sub(0, "provision")
	assert.Equal(t, "base web web | base web | base db", s.ran())
	assert.Equal(t, "out1 out1 in1 out2 in2", s.Words("hooks"))
}

func TestAFailureWithoutARolloutHoldsUpOnlyItsHost(t *testing.T) {
	s := newEstate(t)
	s.hosts[0].Touch("break-base")
	report := s.Report(1, "provision")
	assert.Equal(t, "base.toml: failed changed changed; web.toml: refused:requires changed; db.toml: changed", report.Statuses())

}

func TestHintsReachABaselineThroughItsRoles(t *testing.T) {
	s := newEstate(t)
	s.Edit("base.toml", "test ! -e break-base", "echo said; test ! -e break-base || kill -9 $$")
	s.hosts[0].Touch("break-base")
	s.hosts[2].Touch("break-base")
	assert.Contains(t, s.Sub(1, "provision"), "sub resolve --done -f web.toml --required base.toml --limit h1; sub resolve --done -f db.toml --required base.toml --limit h3")
	assert.Contains(t, s.Sub(1, "provision", "-f", "db.toml", "--with-required"), "sub resolve --done -f db.toml --required base.toml --limit h3")
	assert.Equal(t, "said\n", s.Report(0, "logs", "-f", "db.toml", "--required", "./base.toml").Hosts[0].Output)
	assert.Contains(t, s.Sub(2, "logs", "-f", "db.toml", "--required", "bas.toml"), `did you mean "base.toml"`)
	assert.Equal(t, "changed", s.Statuses(0, "resolve", "--done", "-f", "web.toml", "--required", "base.toml", "--limit", "h1"))
	assert.Equal(t, "base.toml: changed ok refused:interrupted; web.toml: changed ok; db.toml: refused:requires", s.Statuses(1, "provision"))
}

func TestABaselineMayTakeItsHostsFromItsRoles(t *testing.T) {
	s := newEstate(t)
	s.append("base.toml", "[[collect]]\ntype = 'gen/sub'\npath = 'web.toml'\n[[collect]]\ntype = 'gen/sub'\npath = 'db.toml'")
	s.append("web.toml", hooks)
	s.Sub(0, "provision")
	s.Sub(0, "provision", "-f", "db.toml")
	assert.Equal(t, "base web | base web | base db", s.ran())
}

func TestWhereGoesByAHostsRole(t *testing.T) {
	s := newEstate(t)
	s.role("watched", "layer = 'watched'\ncmds = ["+records("watched", "")+"]", 1)
	s.Edit("sub.toml", "]", ", 'watched.toml']")
	s.Sub(0, "provision")
	assert.Equal(t, "h3\n", s.Sub(0, "collect", "--where", `host.gen != "web"`))
}

func TestReadingLogsInOnce(t *testing.T) {
	s := newEstate(t)
	for _, file := range []string{"base.toml", "web.toml"} {
		s.append(file, "[query]\nme = 'id -u'\n[test]\nhas_account = 'host.me != \"\"'")
	}
	s.Sub(0, "provision")
	for _, command := range []string{"status", "plan", "history", "test"} {
		assert.Equal(t, []int{1, 1, 1}, s.loginsFor(0, command), command)
	}
}

func TestEachFileLogsInAsItsOwnAccount(t *testing.T) {
	t.Parallel()
	op := harness.NewOperator(t)
	host := op.SSHD(lab.Options{})
	op.Steps("cmds = [" + records("a", "") + "]")
	op.Write("other.toml", strings.NewReplacer("[ssh]\n", "[ssh]\nuser = 'nobody-at-all'\n", "gen = 'g'", "gen = 'h'\nlayer = 'h'").Replace(op.Read("sub.toml")))
	assert.Equal(t, "sub.toml: pending; other.toml: unreachable", op.Statuses(1, "status", "-f", "sub.toml", "-f", "other.toml"))
	assert.Equal(t, 1, host.Logins())
}

func TestARolesStatusWarnsOfItsBaseline(t *testing.T) {
	s := newEstate(t)
	s.Sub(0, "provision")
	assert.NotContains(t, s.Sub(0, "status", "-f", "web.toml"), "warning")
	s.hosts[1].Remove("motd")
	hosts := s.Report(0, "status", "-f", "web.toml").Hosts
	assert.Empty(t, hosts[0].Warnings)
	assert.Equal(t, []string{"base.toml is required, and has work pending: motd (drifted); to see it: sub plan --with-required -f web.toml"}, hosts[1].Warnings)
}

func TestTheGridGroupsEqualRows(t *testing.T) {
	s := newSite(t, 5)
	s.Write("base.toml", s.SSHTable()+s.inventory("base", "", 1, 2, 3, 4, 5)+provisionTable("base")+"layer = 'base'\ncmds = ["+records("base", "")+"]")
	s.role("web", requiresBase+"cmds = ["+records("web", "")+"]", 1, 2, 3)
	s.role("db", requiresBase+"cmds = ["+records("db", "")+"]", 4)
	s.Write("sub.toml", "estate.files = ['*.toml']")
	s.Sub(0, "provision", "--limit", "!h2")
	status := s.Start("status")
	status.Exits(0)
	assert.Regexp(t, `^base +db +web +hosts
pending +pending +h2
ok +no role: h5
ok +ok +h4
ok +ok +h1, h3
`, status.Stdout())
}

func TestTheGridFitsEightyColumns(t *testing.T) {
	s := newSite(t, 2)
	for i := range 40 {
		name := fmt.Sprintf("a-layer-with-rather-a-long-name-%02d", i)
		s.role(name, fmt.Sprintf("layer = %q\ncmds = [%s]", name, records("a", "")), 1+i%2)
		s.Edit(name+".csv", "\nh", "\n"+strings.Repeat("long-", 9)+"h")
	}
	s.Write("sub.toml", "estate.files = ['a-*.toml']")
	status := s.Start("status")
	status.Exits(0)
	assert.Contains(t, status.Stdout(), "40 a-layer-with-rather-a-long-name-39")
	for line := range strings.SplitSeq(status.Stdout(), "\n") {
		assert.LessOrEqual(t, len([]rune(line)), 80, line)
	}
}

func TestWatchKeepsAnEstateApplied(t *testing.T) {
	s := newEstate(t)
	s.hosts[2].Touch("break-db")
	watch := s.Start("watch", "--apply", "--interval", "100ms")
	s.hosts[2].AwaitText("ran", "db")
	for range 2 {
		s.hosts[0].Remove("motd")
		s.hosts[0].AwaitFile("motd")
	}
	watch.Signal(syscall.SIGTERM)
	watch.Exits(0)
	require.Equal(t, "base web | base web | base db", s.ran(), "a once-step that failed is not tried again")
}

func TestAHostThatIsDownIsExplainedOnce(t *testing.T) {
	s := newEstate(t)
	s.hosts[0].Stop()
	for _, command := range []string{"status", "plan"} {
		assert.Equal(t, 1, strings.Count(s.Sub(1, command), "ssh -v"), command)
	}
}

func TestABaselineRunsWhereItsHostIsDrained(t *testing.T) {
	for name, c := range map[string]struct {
		rollout string
		flags   []string
	}{"with batches": {"", []string{"--batches", "1"}}, "beside a rollout without hooks": {"rollout.batches = ['100%']\n", nil}} {
		t.Run(name, func(t *testing.T) {
			s := newEstate(t)
			s.Edit("sub.toml", "'web.toml', 'db.toml'", "'watched.toml', 'db.toml', 'web.toml'")
			s.role("watched", requiresBase+c.rollout+"layer = 'watched'\ncmds = ["+records("watched", "")+"]", 1)
			s.append("web.toml", hooks)
			for _, file := range []string{"base", "watched", "db"} {
				s.Edit(file+".toml", "echo "+file+" >>ran", "echo "+file+"$id >>"+s.Path("hooks"))
			}
			s.Sub(0, append([]string{"provision"}, c.flags...)...)
			assert.Equal(t, "base3 db3 out1 base1 in1 out2 base2 in2 watched1", s.Words("hooks"))
		})
	}
}

func TestWhereSeesAHostWhole(t *testing.T) {
	s := newEstate(t)
	s.role("watched", "layer = 'watched'\n[vars]\nloud = true", 1)
	s.Edit("sub.toml", "]", ", 'watched.toml']")
	assert.Equal(t, "h2\n", s.Sub(0, "collect", "--where", `"web" in host.groups && !("watched" in host.groups)`))
	assert.Equal(t, "h1\n", s.Sub(0, "collect", "--where", `"web" in host.groups && host.vars.loud == true`))
}

func TestAHintRerunsAStepOnlyWhereItHasNot(t *testing.T) {
	s := newEstate(t)
	s.append("web.toml", hooks)
	s.Edit("base.toml", "touch motd", "touch motd; test ! -e break-motd")
	s.Sub(0, "provision")
	s.hosts[1].Touch("break-motd")
	said := s.Sub(1, "provision", "--rerun", "motd")
	assert.Contains(t, said, "sub provision --rerun motd --limit h2\n")
	assert.NotContains(t, said, "h2,h3")
}

func TestAHintFinishesTheRolloutThatHoldsUpABaseline(t *testing.T) {
	s := newEstate(t)
	s.append("web.toml", hooks)
	s.append("base.toml", hooks)
	s.hosts[1].Touch("break-web")
	s.Sub(1, "provision")
	s.hosts[1].Remove("break-web")
	s.Edit("base.toml", "cmds = [", "cmds = [{ name = 'more', repeatable = true, cmd = 'true' }, ")
	assert.Contains(t, s.Sub(1, "provision"), "finish that rollout: sub provision -f web.toml --limit h2\n")
	s.Sub(0, "provision", "-f", "web.toml", "--limit", "h2")
	s.Sub(0, "provision")
}

func TestAHostThatAFilterDropsIsNotForgotten(t *testing.T) {
	s := newEstate(t)
	s.append("web.toml", hooks+"[[collect]]\ntype = 'fil/port'")
	s.hosts[1].Stop()
	page := s.Start("status", "--format", "html")
	page.Exits(0)
	assert.Contains(t, page.Stdout(), "lacks hosts that a filter has dropped: h2")
	assert.Contains(t, page.Stdout(), "<h1>1 host does not answer</h1>")
	assert.Contains(t, s.Sub(1, "plan"), "the estate, 3 hosts")
}

// lenderAndBorrower writes an estate in which one file has the other's host, and both have these steps.
func lenderAndBorrower(t *testing.T, ssh, provision string) *harness.Operator {
	t.Parallel()
	op := harness.NewOperator(t)
	op.InProcess(1)
	op.SSH = ssh
	op.Steps(provision)
	op.Write("lender.toml", op.Read("sub.toml"))
	op.Write("borrower.toml", "collect = [{ type = 'gen/sub', path = 'lender.toml' }]\n[provision]\ngen = 'other'\nstate_dir = '~/.sub'\n"+provision)
	op.Write("sub.toml", "[estate]\nfiles = ['lender.toml', 'borrower.toml']")
	return op
}

func TestABorrowedHostIsTheSameMachineWhateverItsLendersWay(t *testing.T) {
	op := lenderAndBorrower(t, "port = 2222", `cmds = [{ name = "s", repeatable = true, files = [{ content = "", dest = "/srv/a" }] }]`)
	op.Edit("borrower.toml", "gen = 'other'", "gen = 'other'\nlayer = 'other'")
	assert.Contains(t, op.Sub(2, "check"), "it writes /srv/a")
}

func TestABorrowedHostHasItsLendersHome(t *testing.T) {
	op := lenderAndBorrower(t, "user = 'deploy'", `cmds = [{ name = "s", cmd = "true" }]`)
	assert.Contains(t, op.Sub(2, "provision"), "would both claim the blank ledger")
}

func TestAnotherLedgerOfTheGenerationHidesNoRivalry(t *testing.T) {
	op := lenderAndBorrower(t, "", `cmds = [{ name = "s", cmd = "true" }]`)
	op.Write("other.toml", strings.NewReplacer("~/.sub", "~/.other", `name = "s"`, `name = "unrelated"`).Replace(op.Read("lender.toml")))
	op.Sub(0, "provision", "-f", "other.toml")
	assert.Contains(t, op.Sub(2, "provision"), "would both claim the blank ledger")
}
