// Package rollout tests [provision.rollout] through the real binary.
package rollout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// Every hook and step adds its name to the file diary, then waits while the file hold-WHAT-ID
// exists, and fails if fail-WHAT-ID does.
const act = `#!/bin/sh
cd "$(dirname "$0")"
echo "$1-$id" >>diary
while [ -e "hold-$1-$id" ]; do sleep 0.02; done
[ ! -e "fail-$1-$id" ] || { echo "$1 went wrong on $id"; exit 7; }
`

// site is an operator whose hooks and steps are all the script act.
type site struct {
	*harness.Operator
	t *testing.T
	// These are lines for the file's tables.
	provision, rollout, step string
}

// newSite makes the test parallel, and returns a site without hosts.
func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	lab.NeedLinux(t)
	s := &site{Operator: harness.NewOperator(t), t: t}
	s.Write("act", act)
	s.Touch("diary")
	return s
}

// inProcess returns a site whose hosts, numbered from 1, are in this process.
func inProcess(t *testing.T, size int) (*site, []*harness.InProcessHost) {
	t.Helper()
	s := newSite(t)
	return s, s.InProcess(size)
}

func (s *site) diary() string { return s.Words("diary") }

// describe writes sub.toml, and plain.toml, which is the same without a rollout.
func (s *site) describe() {
	s.Steps(fmt.Sprintf(`%[2]s
[[provision.cmds]]
name = "change"
cmd = "sh %[1]s/act step"
%[3]s
[query]
sick = { cmd = "test -e %[1]s/sick-$id && grep -q step-$id %[1]s/diary", type = "ok" }
[test]
well = "!host.sick"
quorum = "count(hosts, .sick) <= 1"
`, s.Dir, s.provision, s.step))
	plain := s.Read("sub.toml")
	s.Write("plain.toml", plain)
	s.Write("sub.toml", plain+"[provision.rollout]\nbefore = 'sh act out'\nafter = 'sh act in'\n"+s.rollout)
}

// awaitDeadMark waits until no host is busy.
func (s *site) awaitDeadMark() {
	s.t.Helper()
	harness.Await(s.t, "the mark's runner to end", func() bool {
		return !strings.Contains(s.StartJSON("plan").Report().Statuses(), "busy")
	})
}

func marked(host *harness.InProcessHost) bool { return host.Has(".sub/rolling") }
