package recipes

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLinesAreReplacedAppendedAndRemoved(t *testing.T) {
	const odd = `p = a&b \1 /x/ \n $(id) "d" %s -e é`
	eachShell(t, "lines", func(t *testing.T, s *site) {
		for _, c := range []struct{ name, before, items, after string }{
			{"the first match", "#Port 22\nPort 23\n", `{ line = "Port 2", match = "^#?Port " }`, "Port 2\nPort 23\n"},
			{"a match that the line does not match", "a\n", `{ line = "new", match = "^old" }`, "a\nnew\n"},
			{"a last line without its newline", "a", `{ line = "b" }`, "a\nb\n"},
			{"an empty file", "", `{ line = "b" }, { line = "" }`, "b\n\n"},
			{"text stays text", "p = old\n\n\n", `{ line = '` + odd + `', match = "^p =" }`, odd + "\n\n\n"},
			{"numbers are text", "1.0\n01\n", `{ line = "1" }`, "1.0\n01\n1\n"},
			{"every absent line", "x\na1\nx\nb\na22\n", `{ line = "x", absent = true }, { match = "^a[0-9]{1,2}$", absent = true }`, "b\n"},
			{"the only match", "U 1\nx\nU 2\n", `{ line = "U 3", match = "^(U|V)? " }, { match = "^U", absent = true }`, "U 3\nx\n"},
			{"CRLF", "a=1\r\nb\r\n", `{ line = "a=2", match = "^a=1$" }, { line = "b" }, { line = "c" }`, "a=2\r\nb\r\nc\r\n"},
			{"Latin-1", "caf\xe9\nx=1\n", `{ line = "x=2", match = "^x=" }`, "caf\xe9\nx=2\n"},
		} {
			s.host.Write("/srv/app.conf", c.before)
			s.give(`path = "/srv/app.conf", lines = [` + c.items + "]")
			assert.Equal(t, "changed", s.Statuses(0, "provision"), c.name)
			assert.Equal(t, c.after, s.host.Read("/srv/app.conf"), c.name)
		}
	})
}

func TestALinksTargetIsEditedAndKeepsItsMode(t *testing.T) {
	eachShell(t, "lines", func(t *testing.T, s *site) {
		s.run("cd /srv; printf 'password = hunter2\ndebug\n' >real; chown 2003:2004 real; chmod 640 real; ln -s /srv/real /root/link")
		s.applies(`path = "~/link", lines = [{ line = "password = x", match = "^password" }, { line = "debug", absent = true }, { line = "end" }]`,
			"replace line 1 of /root/link with: password = x", "remove line 2 of /root/link, for: debug", "append to /root/link: end")
		assert.Equal(t, "/srv/real 2003 2004 640 password = x end real", s.run("readlink /root/link; cd /srv; stat -c '%u %g %a' real; cat real; ls -A"))
	})
}

func TestBadLinesChangeNothing(t *testing.T) {
	eachShell(t, "lines", func(t *testing.T, s *site) {
		s.host.Write("/srv/a", "x=0\n")
		s.host.Write("/srv/binary", "a\x00b\n")
		for with, why := range map[string]string{
			`path = "/srv/a", lines = [{ line = "y" }, { match = "x" }]`:                                 "each item needs a line",
			`path = "/srv/a", lines = [{ line = "y" }, { line = "z", match = "[z-a]" }]`:                 "grep -E does not take the match [z-a]",
			`path = "/srv/a", lines = [{ line = "x=1", match = "^x=" }, { line = "x=2", match = "^x" }]`: "the items undo each other",
			`path = "/srv/none", lines = [{ line = "y" }]`:                                               "there is no file /srv/none",
			`path = "/srv/binary", lines = [{ line = "y" }]`:                                             "holds NUL bytes",
		} {
			s.fails(with, why)
		}
		for _, match := range []string{`x=\d`, `(?i)X`} {
			s.give(`path = "/srv/a", lines = [{ absent = true, match = '` + match + `' }]`)
			assert.Contains(t, s.Sub(2, "check"), `That has no (?…), and [0-9] for \d.`)
		}
		assert.Equal(t, []string{"a", "binary"}, s.host.List("/srv"))
		assert.Equal(t, "x=0\n", s.host.Read("/srv/a"))
	})
}

func TestALineThatSSHDWouldNotHeedIsRefused(t *testing.T) {
	eachShell(t, "lines", func(t *testing.T, s *site) {
		const with = `path = "/srv/sshd_config", lines = [{ line = "PasswordAuthentication no", match = "^ *#?PasswordAuthentication " }]`
		s.host.Write("/srv/sshd_config.d/50-cloud.conf", "PasswordAuthentication yes\n")
		for before, why := range map[string]string{
			"passwordauthentication=yes\n":                                          "an earlier line of /srv/sshd_config sets PasswordAuthentication, and wins",
			"Match User bo\n  X11Forwarding no\n":                                   "line 3 of /srv/sshd_config is in a Match block; put the line in a drop-in",
			"Match User bo\n  PasswordAuthentication yes\n":                         "line 2 of /srv/sshd_config is in a Match block",
			"Include /srv/sshd_config.d/*.conf\n":                                   "an Include in /srv/sshd_config would win",
			"Include /srv/sshd_config.d/*.conf\n#PasswordAuthentication yes\nend\n": "50-cloud.conf sets PasswordAuthentication too",
		} {
			s.host.Write("/srv/sshd_config", before)
			s.fails(with, why)
			assert.Equal(t, before, s.host.Read("/srv/sshd_config"))
		}
		s.host.Remove("/srv/sshd_config.d")
		s.host.Write("/srv/sshd_config", "Include /srv/sshd_config.d/*.conf\n#PasswordAuthentication yes\nMatch User bo\n")
		s.applies(with, "replace line 2 of /srv/sshd_config with: PasswordAuthentication no")
	})
}

func TestARecipeRunsInAnExportedScript(t *testing.T) {
	eachShell(t, "lines", func(t *testing.T, s *site) {
		s.host.Write("/srv/a", "x=0\n")
		s.give(`path = "/srv/a", lines = [{ line = "x='1'", match = "^x=" }]`)
		export := s.Start("export")
		export.Exits(0)
		s.host.Write("/srv/script", export.Stdout())
		assert.Equal(t, "x='1'", s.run("sh /srv/script >/dev/null && cat /srv/a"))
		assert.Equal(t, "ok", s.Statuses(0, "plan"))
	})
}
