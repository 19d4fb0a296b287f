//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

// role is a file of one recipe's step, and a Debian host for it.
type role struct {
	*example
	recipe string
}

func newRole(t *testing.T, recipe string) role {
	f := newFleet(t)
	f.boot("box")
	r := role{&example{harness.OperatorAt(t, filepath.Join(f.Dir, "role")), t}, recipe}
	r.Flags, r.SSH, r.Hosts, r.StateDir, r.Timeout = []string{"-F", f.sshConfig}, "user = 'deploy'", []string{"box"}, "", 20*time.Minute
	r.give("")
	r.Sub(0, "add", recipe)
	return r
}

func (r role) give(with string) {
	r.Steps(fmt.Sprintf("sudo = true\n[[provision.cmds]]\nname = 'it'\nuse = 'recipes/%s'\nwith = { %s }", r.recipe, with))
}

// look returns the words that some shell prints as root.
func (r role) look(script string) string {
	r.t.Helper()
	r.Write("look.toml", r.SSHTable()+"[[collect]]\ntype = 'gen/list'\nhosts = ['box']")
	return strings.Join(strings.Fields(r.Report(0, "exec", "-f", "look.toml", "--sudo", "--", script).Hosts[0].Output), " ")
}

// applies requires a plan with these words, a run, and then a plan that is empty.
func (r role) applies(with string, words ...string) {
	r.t.Helper()
	r.give(with)
	plan := r.Sub(3, "plan", "--exit-code")
	assert.Equal(r.t, len(words), strings.Count(plan, " | "), plan)
	for _, line := range words {
		assert.Contains(r.t, plan, "| "+line+"\n")
	}
	r.Sub(0, "provision")
	r.Sub(0, "plan", "--exit-code")
}

func (r role) fails(with, why string) {
	r.t.Helper()
	r.give(with)
	assert.Contains(r.t, strings.Join(strings.Fields(r.Sub(1, "provision")), " "), why)
}

// script runs one of testdata on the host.
func (r role) script(name string) {
	r.t.Helper()
	r.look(harness.FolderAt(r.t, "testdata").Read(name))
}

// requireAlike is what both tools must do with the packages of a local repository.
func (r role) requireAlike(installed func() string) {
	r.applies(`install = ["t-lib=2.0-1", "t-app"]`, "install t-lib=2.0-1", "install t-app")
	r.applies(`install = ["t-lib=1.0-1", "t-app"]`, "install t-lib=1.0-1")
	r.applies(`install = ["t-lib", "t-virtual"], recommends = false`, "install t-virtual")
	const before = "t-app 1.0-1 t-lib 1.0-1 t-provider 1.0-1"
	require.Equal(r.t, before, installed())

	r.fails(`install = ["t-rival"]`, "t-app")
	r.fails(`remove = ["t-lib"]`, "t-app")
	r.fails(`install = ["t.app"], remove = ["t-provider"]`, "no package is called t.app")
	r.fails(`install = ["t-lib"], remove = ["t-lib"]`, "t-lib is both in install and in remove")
	require.Equal(r.t, before, installed())

	r.applies(`install = ["t-rival"], remove = ["t-app", "t-never"]`, "remove t-app", "install t-rival")
	require.Equal(r.t, "t-lib 1.0-1 t-provider 1.0-1 t-rival 1.0-1", installed())
}

func TestPackagesWithApt(t *testing.T) {
	r := newRole(t, "packages")
	r.look("rm -r /var/lib/apt/lists/*")
	r.give(`install = ["less"]`)
	r.Sub(0, "plan")
	assert.Empty(t, r.look("ls /var/lib/apt/lists"), "the probe has updated the lists")
	r.applies(`install = ["less", "awk"]`, "install less")

	r.script("debs.sh")
	r.requireAlike(func() string {
		return r.look(`dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' 't-*' | sed -n 's/^installed //p'`)
	})
	assert.Equal(t, "config-files noninteractive 1", r.look(`dpkg-query -W -f '${db:Status-Status} ' t-app; cat /srv/t-app.env`))
	r.fails(`remove = ["t-virtual"]`, "t-virtual is only a virtual name")
	r.fails(``, "give install or remove")
	r.look("apt-mark hold t-lib")
	r.applies(`install = ["t-lib", "t-app", "t-real"], remove = ["t-rival"]`, "remove t-rival", "install t-app", "install t-real")

	for _, lock := range []string{"/var/lib/apt/lists/lock", "/var/lib/dpkg/lock-frontend"} {
		r.look("dpkg --remove t-real; rm -f /srv/held; setsid perl /srv/hold.pl " + lock + " >/dev/null 2>&1 & until [ -e /srv/held ]; do sleep 0.1; done")
		r.Sub(0, "provision")
		assert.Equal(t, "released", r.look("cat /srv/held"), lock)
	}
}

func TestPackagesWithDnf(t *testing.T) {
	r := newRole(t, "packages")
	r.applies(`install = ["dnf", "rpm", "createrepo-c"]`, "install dnf", "install rpm", "install createrepo-c")
	r.script("rpms.sh")
	r.requireAlike(func() string { return r.look(`rpm -qa --qf '%{NAME} %{VERSION}-%{RELEASE}\n' | sort`) })
	r.applies(`install = ["t-real"]`)
}

func TestAccountsOnDebian(t *testing.T) {
	r := newRole(t, "users")
	key := lab.Key(t, r.Path("ann"))
	r.applies(`users = [{ name = "ann", groups = ["sudo"], shell = "/bin/bash", keys = ["`+key+`"] }, { name = "staff" }, { name = "backup", absent = true }]`,
		"add the account ann", "add ann to the group sudo", "write the keys of ann: 1 to add, 0 to remove", "add the account staff, in the group staff that there is", "remove the account backup")
	assert.Equal(t, "ann sudo staff ann 600 "+key, r.look("id -Gn ann; id -gn staff; cd ~ann/.ssh; stat -c '%U %a' *; cat *"))
	assert.Equal(t, "root 755", r.look("stat -c '%U %a' /var/backups"), "that home was never the account's own")

	r.look("su ann -c 'setsid sleep 1000 >/dev/null 2>&1 &'")
	r.applies(`users = [{ name = "ann", absent = true }]`, "remove the account ann")
	assert.Equal(t, "root 700 0", r.look("stat -c '%U %a' /home/ann; pgrep -cxf 'sleep 1000' || true"))
	r.fails(`users = [{ name = "deploy", absent = true }]`, "will not remove the account deploy")
}
