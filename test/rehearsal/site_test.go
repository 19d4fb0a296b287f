//go:build linux

// Package rehearsal tries sub rehearse under each engine, on BusyBox.
package rehearsal

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/internal/yard"
)

func TestMain(m *testing.M) { harness.Main(m) }

// site is an operator in a yard.
type site struct {
	*harness.Operator
	*yard.Yard
	t *testing.T
}

func newSite(t *testing.T, engine yard.Engine) *site {
	t.Helper()
	t.Parallel()
	y := yard.New(t, engine)
	s := &site{y.Admit(harness.NewOperator(t)), y, t}
	s.inventory(2)
	return s
}

var engines = []yard.Engine{yard.Podman, yard.Rootless, yard.Docker}

// underEachEngine takes only podman, except in CI.
func underEachEngine(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	for _, engine := range lab.Variants(engines...) {
		t.Run(string(engine), func(t *testing.T) { test(t, newSite(t, engine)) })
	}
}

// inventory lists web1 and so on, from 192.0.2.11.
func (s *site) inventory(hosts int) {
	table := "host,address\n"
	for n := 1; n <= hosts; n++ {
		table += fmt.Sprintf("web%d,192.0.2.%d\n", n, 10+n)
	}
	s.Write("hosts.csv", table)
}

const header = "[[collect]]\ntype = 'gen/file'\npath = 'hosts.csv'\n"

// file writes sub.toml. The steps go on from the keys of [provision], and the settings from those of [rehearse].
func (s *site) file(steps string, settings ...string) {
	s.Write("sub.toml", fmt.Sprintf("%s[rehearse]\nimage = %q\n%s\n[provision]\ngen = 'g'\n%s\n", header, yard.BusyBox, strings.Join(settings, "\n"), steps))
}

func step(name, script string, keys ...string) string {
	return fmt.Sprintf("[[provision.cmds]]\nname = %q\ncmd = '''\n%s'''\n%s\n", name, script, strings.Join(keys, "\n"))
}

type report struct {
	Phases []struct {
		Name, Error         string
		OK, Skipped, Cached bool
	}
	Hosts []string
	Kept  struct {
		Enter  []string
		Remove string
	}
	// said is all that was printed.
	said string
}

// verdicts is such as "fresh again !upgrade (compare)", for one that failed and one that was skipped.
func (r report) verdicts() string {
	var words []string
	for _, phase := range r.Phases {
		switch {
		case phase.Skipped:
			words = append(words, "("+phase.Name+")")
		case !phase.OK:
			words = append(words, "!"+phase.Name)
		case phase.Cached:
			words = append(words, phase.Name+"-cached")
		default:
			words = append(words, phase.Name)
		}
	}
	return strings.Join(words, " ")
}

func (s *site) reportOf(run *harness.Run, code int) (r report) {
	s.t.Helper()
	r.said = run.Exits(code)
	require.NoError(s.t, json.Unmarshal([]byte(run.Stdout()), &r), r.said)
	return r
}

// rehearse requires the verdicts, the exit code that goes with them, and that nothing is left.
func (s *site) rehearse(verdicts string, args ...string) report {
	s.t.Helper()
	r := s.reportOf(s.StartJSON(append([]string{"rehearse"}, args...)...), strings.Count(verdicts, "!"))
	require.Equal(s.t, verdicts, r.verdicts(), r.said)
	require.NotRegexp(s.t, `"error": "",\s*"hints"`, r.said)
	require.Empty(s.t, s.Leftovers())
	return r
}
