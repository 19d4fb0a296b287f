package test

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/lists"
)

// site is a namespace with some hosts, and the Secret "deploy" that opens them.
type site struct {
	*namespace
	lab   *lab.Lab
	hosts []*lab.Host
	user  string
}

func newSite(t *testing.T, hosts int) *site {
	t.Parallel()
	account, err := user.Current()
	require.NoError(t, err)
	s := &site{namespace: newNamespace(t), lab: lab.New(t), user: account.Username}
	for range hosts {
		s.hosts = append(s.hosts, s.lab.Start(lab.Options{}))
	}
	s.secret("deploy", s.credentials())
	return s
}

func (s *site) credentials() map[string]string {
	return map[string]string{"ssh-privatekey": contentOf(s.lab.Identity), "known_hosts": contentOf(s.lab.KnownHosts)}
}

// contentOf is "" for a file that is missing.
func contentOf(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// manifest is a Fleet. Each field is YAML in flow style, for the inside of its table or list.
type manifest struct {
	name                                  string // "web", if empty
	spec, config, ssh, collect, provision string
	steps                                 []string
}

func (s *site) render(m manifest) string {
	if !strings.Contains(m.spec, "interval:") {
		m.spec = "interval: 1s, " + m.spec
	}
	if !strings.Contains(m.spec, "credentials:") {
		m.spec = "credentials: {secretName: deploy}, " + m.spec
	}
	addresses := lists.Map(s.hosts, func(host *lab.Host) string { return fmt.Sprintf("%q", host.Address) })
	return fmt.Sprintf(`apiVersion: %s
kind: Fleet
metadata: {name: %s}
spec: {config: {
  ssh: {user: %q, reconnect: "0", %s},
  collect: [{type: gen/list, hosts: [%s]}, %s],
  provision: {gen: g, state_dir: "~/.sub", cmds: [%s], %s},
  %s}, %s}
`, api.Version, cmp.Or(m.name, "web"), s.user, m.ssh, strings.Join(addresses, ", "), m.collect, strings.Join(m.steps, ", "), m.provision, m.config, m.spec)
}

func (s *site) declare(m manifest) {
	s.t.Helper()
	s.apply(s.render(m))
}

// noting appends its name to the file ran, and then runs the rest.
func noting(name, rest string, keys ...string) string {
	return fmt.Sprintf("{name: %q, cmd: %q, %s}", name, "echo "+name+" >>ran; "+rest, strings.Join(keys, ", "))
}

// gated lasts until the file go is there, or the host's folder has gone.
var gated = noting("a", "until [ -e go ] || [ ! -e ran ]; do sleep 0.1; done; echo a-end >>ran")

func ran(host *lab.Host) string {
	return strings.Join(strings.Fields(contentOf(host.Path("ran"))), " ")
}

func (s *site) ranEverywhere() []string { return lists.Map(s.hosts, ran) }

func (s *site) touch(name string) {
	for _, host := range s.hosts {
		lab.Write(s.t, host.Path(name), "")
	}
}

func (s *site) awaitRan(host *lab.Host, want string) {
	s.t.Helper()
	await(s.t, fmt.Sprintf("%q to have run", want), func() bool { return ran(host) == want })
}

func (s *site) events() string {
	return s.kubectl("get", "events", "-o", `jsonpath={range .items[*]}{.type} {.reason} {.message}{"\n"}{end}`)
}

func hasCounts(want api.Counts) func(api.FleetStatus) bool {
	return func(status api.FleetStatus) bool { return status.Hosts != nil && *status.Hosts == want }
}
