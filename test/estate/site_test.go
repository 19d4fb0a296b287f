// Package estate tries what it takes to carry many roles: estates and their page, tasks, and hosts that are only read.
package estate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// site is an operator whose hosts are called h1, h2 and so on.
type site struct {
	*harness.Operator
	hosts []*harness.InProcessHost
}

func newSite(t *testing.T, count int) *site {
	t.Helper()
	t.Parallel()
	op := harness.NewOperator(t)
	return &site{op, op.InProcess(count)}
}

// inventory writes a table of the hosts with these numbers, and returns a stage that reads it. Each has its number as the var id.
func (s *site) inventory(name, moreKeys string, numbers ...int) string {
	table := "host,address,port,id\n"
	for _, number := range numbers {
		table += fmt.Sprintf("h%d,%s,%[1]d\n", number, strings.Replace(s.hosts[number-1].Address, ":", ",", 1))
	}
	return fmt.Sprintf("[[collect]]\ntype = 'gen/file'\npath = %q\n%s\n", s.Write(name+".csv", table), moreKeys)
}

// role writes NAME.toml, for these hosts. The text goes on from the keys of [provision].
func (s *site) role(name, text string, numbers ...int) {
	s.Write(name+".toml", s.SSHTable()+s.inventory(name, fmt.Sprintf("groups = [%q]", name), numbers...)+provisionTable(name)+text)
}

func provisionTable(generation string) string {
	return fmt.Sprintf("[provision]\ngen = %q\nstate_dir = '~/.sub'\n", generation)
}

// records is a step that adds its name to the host's file "ran", and fails while the host has the file "break-NAME".
func records(name, moreKeys string) string {
	return fmt.Sprintf("{ name = %q, cmd = 'echo %[1]s >>ran; test ! -e break-%[1]s'%s }", name, moreKeys)
}

// ran returns what the steps have recorded on each host, as in "a b | a".
func (s *site) ran() string {
	return strings.Join(lists.Map(s.hosts, func(host *harness.InProcessHost) string { return host.Words("ran") }), " | ")
}

func (s *site) logins() []int { return lists.Map(s.hosts, (*harness.InProcessHost).Logins) }

// loginsFor returns how often a command logs in to each host.
func (s *site) loginsFor(code int, args ...string) []int {
	before := s.logins()
	s.Sub(code, args...)
	after := s.logins()
	for i := range after {
		after[i] -= before[i]
	}
	return after
}

const requiresBase = "requires = ['base.toml']\n"

// newEstate has a baseline without hosts of its own, web on h1 and h2, and db on h3.
func newEstate(t *testing.T) *site {
	t.Helper()
	s := newSite(t, 3)
	s.Write("sub.toml", "estate.files = ['web.toml', 'db.toml']")
	s.Write("base.toml", provisionTable("base")+"layer = 'base'\ncmds = ["+records("base", "")+
		", { name = 'motd', repeatable = true, cmd = 'touch motd', probe = 'test -e motd || { echo no motd; exit 1; }' }]\n")
	s.role("web", requiresBase+"cmds = ["+records("web", "")+"]\n", 1, 2)
	s.role("db", requiresBase+"cmds = ["+records("db", "")+"]\n", 3)
	return s
}

func (s *site) append(name, text string) { s.Write(name, s.Read(name)+text+"\n") }

// hooks are a rollout's, which write to the operator's file "hooks".
const hooks = `[provision.rollout]
before = 'echo "out$id${SUB_TASK_ID-}" >>hooks'
after = 'echo "in$id" >>hooks'
`
