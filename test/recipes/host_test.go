// Package recipes runs the built-in recipes on isolated hosts, under each shell.
package recipes

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// site is an operator with one recipe, and one host that has an /etc of its own.
type site struct {
	*harness.Operator
	t      *testing.T
	host   *harness.SSHDHost
	recipe string
	// keys are more lines for [provision].
	keys string
}

// ownEtc has the little that sshd, sudo and useradd need.
const ownEtc = `mkdir /var/lib/etc && cd /etc
cp -a passwd group pam.d security alternatives login.defs nsswitch.conf ld.so.cache shells /var/lib/etc && cd /var/lib/etc
sed 's/:.*/:*:19000::::::/' passwd >shadow && echo 'ALL ALL=(ALL) NOPASSWD: ALL' >sudoers && echo "127.0.0.1 $(hostname)" >hosts
mkdir default && echo SHELL=/bin/sh >default/useradd
mount --bind /var/lib/etc /etc && cd /`

func newSite(t *testing.T, shell harness.Shell, recipe string, prepare ...string) *site {
	s := &site{Operator: harness.NewOperator(t), t: t, recipe: recipe}
	lines := append([]string{ownEtc}, prepare...)
	if shell == harness.BusyBox { // which leaves /etc/passwd a file that useradd can replace
		lines = append(lines, `mkdir /run/bin && cp /usr/bin/busybox /usr/bin/bash /usr/bin/ssh-keygen /run/bin && /run/bin/busybox --install -s /run/bin
mv /run/bin/bash /run/login && sed -i 's,/bin/bash,/run/login,' /etc/passwd && mount --bind /run/bin /usr/bin`)
	} else {
		lines = append(lines, shell.Bind(t))
	}
	s.host = s.SSHD(lab.Options{
		Isolated: true, Prepare: strings.Join(lines, "\n"), Config: "AuthorizedKeysFile .ssh/authorized_keys .ssh/authorized_keys2 /etc/lab-keys-%u",
	})
	s.letIn("root")
	s.Sub(0, "add", recipe)
	s.give("")
	return s
}

func eachShell(t *testing.T, recipe string, test func(*testing.T, *site), prepare ...string) {
	t.Parallel()
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) { test(t, newSite(t, shell, recipe, prepare...)) })
}

// letIn has sshd take the operator's key for an account, whatever its home holds.
func (s *site) letIn(account string) {
	key, err := os.ReadFile(s.Lab().AuthorizedKeys)
	require.NoError(s.t, err)
	require.NoError(s.t, os.Chmod(s.host.Write("/var/lib/etc/lab-keys-"+account, string(key)), 0o644))
}

// give writes the file, with the inside of the step's with.
func (s *site) give(with string) {
	s.Steps(fmt.Sprintf("%s\n[[provision.cmds]]\nname = 'it'\nuse = 'recipes/%s'\nwith = { %s }", s.keys, s.recipe, with))
}

// run returns the words that some shell prints on the host.
func (s *site) run(script string) string {
	s.t.Helper()
	s.Write("look.toml", s.SSHTable()+fmt.Sprintf("[[collect]]\ntype = 'gen/list'\nhosts = [%q]\n[query]\nsaid = { cmd = '''\nPATH=$PATH:/usr/sbin\n%s\n''', sudo = %t }",
		s.Hosts[0], script, s.keys != ""))
	said, _ := s.Report(0, "query", "-f", "look.toml").Hosts[0].Facts["said"].(string)
	return strings.Join(strings.Fields(said), " ")
}

var quotedLine = regexp.MustCompile(`(?m)^ +\| (.*)$`)

// says returns the lines that a plan quotes of the probe.
func (s *site) says() (lines []string) {
	s.t.Helper()
	for _, found := range quotedLine.FindAllStringSubmatch(s.Sub(0, "plan"), -1) {
		lines = append(lines, found[1])
	}
	return lines
}

// applies requires a plan that says this, a run, and then a plan that is empty.
func (s *site) applies(with string, plan ...string) {
	s.t.Helper()
	s.give(with)
	assert.Equal(s.t, plan, s.says())
	require.Equal(s.t, "changed", s.Statuses(0, "provision"))
	s.Sub(0, "plan", "--exit-code")
}

// fails requires a run that fails on the host, and says why.
func (s *site) fails(with, why string) {
	s.t.Helper()
	s.give(with)
	assert.Contains(s.t, strings.Join(strings.Fields(s.Sub(1, "provision")), " "), why)
}
