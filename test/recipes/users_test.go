package recipes

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

// newKey returns its public line.
func (s *site) newKey(name string) string { return lab.Key(s.t, s.Path(name)) }

// asAnn starts a command over ssh, with one key.
func (s *site) asAnn(key, command string) *harness.Run {
	args := []string{"-F", "/dev/null", "-oBatchMode=yes", "-oIdentitiesOnly=yes", "-oIdentityAgent=none", "-oUserKnownHostsFile=" + s.Lab().KnownHosts, "-i", s.Path(key)}
	return s.StartProgram(lab.Need(s.t, "ssh"), slices.Concat(args, []string{"-p", strconv.Itoa(s.host.Port), "ann@127.0.0.1", command})...)
}

func (s *site) annGetsIn(key string) bool { return s.asAnn(key, "true").Wait().Success() }

func TestKeysAreTheWholeList(t *testing.T) {
	eachShell(t, "users", func(t *testing.T, s *site) {
		laptop, desk := s.newKey("laptop"), s.newKey("desk")
		s.applies(fmt.Sprintf(`users = [{ name = "ann", keys = [%q, %q] }]`, laptop+` ann's $(touch /srv/ran) \n`, desk+"\n"),
			"add the account ann", "write the keys of ann: 2 to add, 0 to remove")
		assert.True(t, s.annGetsIn("laptop"), "the lab's sshd has no PAM, and so refuses a password of !")
		assert.False(t, s.host.Has("/srv/ran"))

		s.applies(fmt.Sprintf(`users = [{ name = "ann", keys = [%q] }]`, desk), "write the keys of ann: 0 to add, 1 to remove")
		assert.Equal(t, []bool{false, true}, []bool{s.annGetsIn("laptop"), s.annGetsIn("desk")})

		s.host.Write("/home/ann/.ssh/authorized_keys2", laptop+"\n")
		assert.Equal(t, "changed", s.Statuses(0, "provision"))
		assert.False(t, s.annGetsIn("laptop"))

		for _, bad := range []string{laptop[:50], laptop + " " + desk} {
			s.fails(fmt.Sprintf(`users = [{ name = "ann", keys = [%q] }]`, bad), "one of the keys of ann is cut short, or is not one public key")
		}
		s.applies(`users = [{ name = "ann" }]`)
		assert.True(t, s.annGetsIn("desk"), "keys that are not given stay")
		s.applies(`users = [{ name = "ann", keys = [] }]`, "write the keys of ann: 0 to add, 1 to remove")
		assert.False(t, s.annGetsIn("desk"))
	})
}

func TestGroupsShellsAndPasswords(t *testing.T) {
	eachShell(t, "users", func(t *testing.T, s *site) {
		s.run(`groupadd ann; groupadd red; groupadd blue; useradd -m -p '$6$hash' -G red bo`)
		s.applies(`users = [{ name = "ann", groups = ["red", "blue"] }, { name = "bo", shell = "/bin/false" }]`,
			"add the account ann, in the group ann that there is", "add ann to the group red", "add ann to the group blue", "set the shell of bo to /bin/false")
		assert.Equal(t, "ann red blue bo red $6$hash", s.run("id -Gn ann; id -Gn bo; grep ^bo: /etc/shadow | cut -d: -f2"))
		s.applies(`users = [{ name = "ann", groups = ["blue"] }, { name = "bo", groups = [] }]`, "take ann out of the group red", "take bo out of the group red")
		assert.Equal(t, "ann blue bo", s.run("id -Gn ann; id -Gn bo"))

		for item, why := range map[string]string{
			`{ name = "dee", groups = ["gren"] }`:     "there is no group gren for dee",
			`{ name = "dee", shell = "/bin/nosuch" }`: "there is no shell /bin/nosuch",
			`{ name = "cy", absent = true }`:          "the account cy is listed twice",
			`{ name = "root", absent = true }`:        "will not remove the account root",
		} {
			s.fails(`users = [{ name = "cy" }, `+item+"]", why)
		}
		assert.Empty(t, s.run("grep ^cy: /etc/passwd || true"), "an account before the bad one was made")
	})
}

func TestAHomeIsKeptFromTheNextAccountAndHandedBack(t *testing.T) {
	eachShell(t, "users", func(t *testing.T, s *site) {
		s.applies(fmt.Sprintf(`users = [{ name = "ann", keys = [%q] }]`, s.newKey("ann")), "add the account ann", "write the keys of ann: 1 to add, 0 to remove")
		uid := s.run("cd /home/ann; mkdir work; echo a >work/thesis; echo b >one; ln one two; chown -R ann: work one; chgrp 33 work; chmod 751 .; touch roots; id -u ann")
		session := s.asAnn("ann", "trap '' TERM; touch /tmp/in; sleep 1000")
		s.host.AwaitFile("/tmp/in")

		s.applies(`users = [{ name = "ann", absent = true }, { name = "bo" }]`, "remove the account ann", "add the account bo")
		assert.False(t, session.Wait().Success())
		assert.Equal(t, "0 700 0", s.run("stat -c '%u %a' /home/ann; stat -c %u /home/ann/work/thesis"))
		assert.NotEqual(t, uid, s.run("id -u bo"), "bo has what ann left outside her home")

		const owners = "cd /home/ann; stat -c %a .; stat -c '%U %G' . work/thesis two roots; stat -c '%U %g' work"
		s.applies(`users = [{ name = "ann" }]`, "add the account ann")
		assert.Equal(t, uid+" 751 ann ann ann ann ann ann root root ann 33", s.run("id -u ann; "+owners))

		s.applies(`users = [{ name = "ann", absent = true }]`, "remove the account ann")
		s.run("useradd -u " + uid + " squatter")
		s.applies(`users = [{ name = "ann" }]`, "add the account ann")
		assert.Equal(t, "751 ann ann ann ann ann ann root root ann 33", s.run(owners))
		assert.False(t, s.annGetsIn("ann"), "the old keys came back")
	})
}

func TestAHomeThatIsAnothersIsLeftAlone(t *testing.T) {
	eachShell(t, "users", func(t *testing.T, s *site) {
		s.run("mkdir /srv/www; mkdir -m 700 /home/backups; useradd -M -d /srv/www web")
		s.applies(`users = [{ name = "web", absent = true }]`, "remove the account web")
		s.fails(`users = [{ name = "backups" }]`, "/home/backups is there, and may be someone else's")
		assert.Equal(t, "0 755 0 700", s.run("stat -c '%u %a' /srv/www /home/backups"))
	})
}

func TestNoLinkInAHomeIsFollowed(t *testing.T) {
	eachShell(t, "users", func(t *testing.T, s *site) {
		with := fmt.Sprintf(`users = [{ name = "ann", keys = [%q] }]`, s.newKey("ann"))
		s.run("useradd -m -d /srv/ann -p '*' ann; mkdir /srv/prize; echo old >/srv/prize/authorized_keys; ln -s /srv/prize /srv/ann/.ssh")
		s.fails(with, "/srv/ann/.ssh is a link")
		for _, target := range []string{"/srv/prize/authorized_keys", "/srv/prize"} {
			s.run("cd /srv/ann; rm -r .ssh; mkdir .ssh; ln -s " + target + " .ssh/authorized_keys")
			assert.Equal(t, "changed", s.Statuses(0, "provision"))
			assert.True(t, s.annGetsIn("ann"))
		}
		s.run("rm -r /srv/ann/.ssh; ln -s /srv/prize /srv/ann/.ssh")
		s.applies(`users = [{ name = "ann", absent = true }]`, "remove the account ann")
		assert.Equal(t, "authorized_keys old 0 755 0 644", s.run("cd /srv/prize; ls -A; cat *; stat -c '%u %a' . *"))
	})
}

func TestTheLoginIsNotLockedOut(t *testing.T) {
	t.Parallel()
	lab.Need(t, "sudo")
	s := newSite(t, harness.Dash, "users")
	s.run("groupadd admins; groupadd red; useradd -m -p '*' -G admins deploy; mkdir /home/deploy/.ssh; echo key >/home/deploy/.ssh/authorized_keys")
	s.letIn("deploy")
	s.SSH = "user = 'deploy'"
	s.StateDir = "~/.sub"
	s.fails(`users = [{ name = "ann" }]`, "accounts need root: add sudo = true")

	s.keys, s.StateDir = "sudo = true", ""
	s.applies(`users = [{ name = "deploy", groups = ["red"] }]`, "add deploy to the group red")
	assert.Equal(t, "deploy admins red", s.run("id -Gn deploy"))
	s.fails(`users = [{ name = "deploy", absent = true }]`, "will not remove the account deploy")
	s.fails(`users = [{ name = "deploy", keys = [] }]`, "will not take every key from deploy")
	s.fails(`users = [{ name = "deploy", shell = "/usr/sbin/nologin" }]`, "will not give /usr/sbin/nologin to deploy")
}
