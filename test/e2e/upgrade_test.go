//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/release/releases"
)

// These tests build hosts with the latest release and its own examples, and then follow CHANGELOG.md.

// checkOutReleased returns an operator who has the latest release, and one of its examples.
func (f *fleet) checkOutReleased(name string) *example {
	t := f.t
	t.Helper()
	release, top := releases.Latest(t), filepath.Join(f.Dir, "examples")
	require.NoError(t, os.CopyFS(top, os.DirFS(filepath.Join(release.Source, "examples"))))
	harness.OperatorAt(t, top).Commit("The release's examples")
	e := &example{harness.OperatorAt(t, filepath.Join(top, name)).Using(release.Binary), t}
	e.Timeout = 20 * time.Minute // steps install packages
	return e
}

// released returns a colleague who has not upgraded.
func (e *example) released() *harness.Operator { return e.Using(releases.Latest(e.t).Binary) }

// upgrade takes the changelog's steps, with the same flags for each command. None may warn, run a step or
// change a file, and the release must then still have nothing to do. The operator goes on with today's build.
func (e *example) upgrade(flags ...string) {
	t := e.t
	t.Helper()
	command := func(name string, more ...string) []string { return slices.Concat([]string{name}, flags, more) }
	released := e.released()
	files := func() string {
		return released.Sub(0, command("exec", "--sudo", "--", `find /etc /srv /home /var/lib/sub* -printf '%p %C@\n' | sort | sha256sum`)...)
	}
	released.Sub(0, command("test", "--retry", "1m")...)
	plan := command("plan", "--with-required", "--exit-code")
	released.Sub(0, plan...)
	hostsBefore, filesBefore := released.Sub(0, command("collect")...), files()

	e.Binary = ""
	require.Equal(t, hostsBefore, e.Sub(0, command("collect")...))
	for _, args := range [][]string{command("check"), plan, command("status"), command("test"), command("provision", "--with-required")} {
		require.NotContains(t, e.Sub(0, args...), "warning", args)
	}
	require.Equal(t, filesBefore, files())
	released.Sub(0, plan...)
}

func TestUpgradeQuickstart(t *testing.T) {
	hosts := newFleet(t)
	hosts.boot("web1.example.org")
	hosts.boot("web2.example.org")
	e := hosts.checkOutReleased("quickstart")
	e.Edit("sub.toml", "[[collect]]", "[ssh]\nuser = \"deploy\"\n[[collect]]")
	hosts.connect(e, "sub.toml")
	e.Sub(0, "provision")

	e.upgrade()

	t.Log("an appended step runs alone")
	e.Edit("sub.toml", "[query]", "[[provision.cmds]]\nname = \"later\"\ncmd = \"mkdir quickstart/later\"\n[query]")
	require.Equal(t, []string{"changed later", "changed later"}, e.provision(0))
	e.Sub(0, "test")
}

func TestUpgradeNginx(t *testing.T) {
	hosts := newFleet(t)
	hosts.boot("www1.example.org")
	e := hosts.checkOutReleased("nginx")
	hosts.connect(e, "sub.toml")
	e.moveNginxToLoopback()
	e.newCertificate()
	e.Sub(0, "provision")
	modes := func() string {
		return e.Report(0, "exec", "--sudo", "--", `find /etc/nginx /srv -printf '%p %m %u:%g\n' | sort`).Hosts[0].Output
	}
	before := modes()

	e.upgrade()

	t.Log("after a rotation, the release's log of a step with secrets is withheld")
	const logged = "test is successful"
	require.Contains(t, e.Sub(0, "logs", "tls"), logged)
	e.newCertificate()
	require.NotContains(t, e.Sub(0, "logs", "tls"), logged)
	require.Contains(t, e.Sub(0, "logs", "--reveal", "tls"), logged)

	t.Log("files that the release installed keep their modes when they are replaced")
	e.Edit("site/index.html", "Served by", "Still served by")
	e.Write("nginx.conf.tmpl", e.Read("nginx.conf.tmpl")+"# edited\n")
	require.Equal(t, []string{"changed site tls config"}, e.provision(0))
	require.Equal(t, before, modes())
	e.Sub(0, "test", "--retry", "1m")
	e.requireSettled()
}

func TestUpgradeCUE(t *testing.T) {
	hosts := newFleet(t)
	hosts.boot("web1.staging.example.org")
	e, address := hosts.checkOutReleased("cue"), fmt.Sprint("127.0.0.1:", lab.FreePort(t))
	// These hosts have no systemd, and must listen on loopback only.
	e.Edit("site.cue", "systemctl reload-or-restart nginx",
		"echo 'server { listen "+address+"; return 200; }' >/etc/nginx/sites-enabled/default; service nginx restart")
	e.Edit("site.cue", "localhost", address)
	e.Edit("site.cue", "collect:", fmt.Sprintf("ssh: {user: \"deploy\", opts: [\"-F %s\"]}\ncollect:", hosts.sshConfig))
	staging := []string{"-f", "site.cue", "--var", "stage=staging"}
	e.provision(0, staging...)

	e.upgrade(staging...)

	require.Equal(t, []string{"changed workers"}, e.provision(0, slices.Concat(staging, []string{"--var", "workers=3"})...))
}

func TestUpgradeEtcd(t *testing.T) {
	hosts := newFleet(t)
	e := hosts.checkOutReleased("etcd")
	hosts.connect(e, "sub.toml")
	e.moveEtcdToFreePorts()
	first, second := hosts.bootMember("etcd", 1), hosts.bootMember("etcd", 2)
	e.list(first, second)
	e.Sub(0, "provision", "--with-required")

	e.upgrade()

	t.Log("a new member joins the cluster that the release started")
	e.list(hosts.bootMember("etcd", 3), first, second)
	require.Equal(t, []string{"changed install configure join running", "ok", "ok"}, e.provision(0, "--with-required"))
	e.Sub(0, "test", "--retry", "1m")
	e.requireSettled()
}

func TestUpgradePostgres(t *testing.T) {
	hosts := newFleet(t)
	e := hosts.checkOutReleased("postgres")
	hosts.connect(e, "sub.toml")
	e.movePostgresToLoopback()
	db1, db2 := hosts.bootMember("db", 1), hosts.bootMember("db", 2)
	e.list(db1, db2)
	e.Env = append(e.Env, "SHOP_PASSWORD=the-password")
	e.Sub(0, "provision", "--claim", "--with-required")

	e.upgrade()

	t.Log("a new host becomes a replica, and no migration runs again")
	e.list(db1, db2, hosts.bootMember("db", 3))
	require.Equal(t, []string{"ok", "ok", "changed install configure clone follow"}, e.provision(0, "--claim", "--with-required"))
	e.Sub(0, "test", "--retry", "1m")

	t.Log("once a database is down, is_primary is an error, until it has the changelog's 2>/dev/null")
	e.Sub(0, "exec", "--limit", db2.name, "--sudo", "--", "service postgresql stop")
	require.Equal(t, "ok ok ok", e.released().Statuses(0, "plan"))
	require.Contains(t, e.Sub(1, "plan"), "put 2>/dev/null after that command")
	e.Edit("sub.toml", "pg_is_in_recovery()' |", "pg_is_in_recovery()' 2>/dev/null |")
	e.requireSettled()
}

func TestUpgradeRolling(t *testing.T) {
	hosts := newFleet(t)
	e := hosts.checkOutReleased("rolling")
	hosts.connect(e, "web-1.toml")
	hosts.connect(e, "web-2.toml")
	names, rows := e.moveBackendsToLoopback()
	for _, name := range names[:4] {
		hosts.boot(name)
	}
	e.listBackends(rows[:4])
	url := e.startBalancer()
	e.Sub(0, "provision", "-f", "web-1.toml", "--claim", "--limit", names[3])
	e.Sub(0, "provision", "-f", "web-2.toml")
	visitors := visit(t, url)

	e.upgrade("-f", "web-1.toml")
	e.upgrade("-f", "web-2.toml")

	t.Log("a canary that the release left out of service is brought back")
	e.Edit("web-2.toml", `release = "v2"`, `release = "v3"`)
	require.Equal(t, "failed not-started not-started skipped:other-generation", e.released().Statuses(1, "provision", "-f", "web-2.toml"))
	e.Edit("web-2.toml", `release = "v3"`, `release = "v1"`)
	require.Equal(t, []string{"changed release", "changed release", "changed release", "skipped"}, e.provision(0, "-f", "web-2.toml"))
	visitors.requirePages("release v1")
}
