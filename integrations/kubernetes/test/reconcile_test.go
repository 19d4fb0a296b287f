package test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/internal/lab"
)

func TestObserveApplyRepairDelete(t *testing.T) {
	s := newSite(t, 2)
	r := s.startReplica()
	m := manifest{spec: "mode: Observe", steps: []string{noting("a", ""), noting("up", "touch up", "repeatable: true", "probe: test -e up")}}
	s.declare(m)
	s.becomes("web", "Pending", hasCounts(api.Counts{Total: 2, Pending: 2}))
	r.awaitRounds(2)
	assert.NoDirExists(t, s.hosts[0].Path(".sub"))

	m.spec = ""
	s.declare(m)
	s.becomes("web", "Done", hasCounts(api.Counts{Total: 2, OK: 2}))
	assert.Regexp(t, `SYNCED +READY +REASON +MODE +HOSTS +OK +AGE\nweb +True +True +Done +Apply +2 +2 `, s.kubectl("get", "fleets"))
	assert.Contains(t, s.events(), "Normal Changed ran a on "+s.hosts[0].Address)
	assert.EqualValues(t, 2, s.get("web").Status.ObservedGeneration)
	slice := s.slices()[0]
	assert.Equal(t, s.get("web").UID, slice.OwnerReferences[0].UID)
	assert.Len(t, slice.Status.Members, 2)

	r.awaitRounds(1)
	assert.InDelta(t, 2, r.metric(`sub_fleet_hosts{fleet="web",status="ok"}`), 0)
	assert.InDelta(t, 4, r.metric(`sub_fleet_steps_total{fleet="web"}`), 0)
	s.assertIdle(r)

	require.NoError(t, os.Remove(s.hosts[0].Path("up")))
	s.awaitRan(s.hosts[0], "a up up")
	s.kubectl("delete", "fleet", "web")
	r.awaitLog("no longer leading")

	s.declare(m)
	s.becomes("web", "Done")
	assert.Equal(t, []string{"a up up", "a up"}, s.ranEverywhere(), "a Fleet that is made anew goes on from the ledgers")
}

// assertIdle requires that some rounds write nothing but Leases.
func (s *site) assertIdle(r *replica) {
	s.t.Helper()
	r.awaitRounds(1)
	before := len(s.requests())
	r.awaitRounds(2)
	since := s.requests()[before:]
	require.NotEmpty(s.t, since)
	for _, each := range since {
		assert.False(s.t, each.writes() && each.ObjectRef.Resource != "leases", "an idle round did %s %s", each.Verb, each.RequestURI)
	}
}

func TestARecipeComesFromAConfigMapAndEachFromAVar(t *testing.T) {
	s := newSite(t, 1)
	s.startReplica()
	s.configMap("note", "recipes/note", map[string]string{
		"recipe.toml": "script = 'run.sh'\nparams.people = { doc = 'Who.', type = 'list', keys.name.doc = 'Its name.' }",
		"run.sh":      `eval "set -- $people_words"; for person; do eval "$person"; echo "$name" >>ran; done`,
	})
	s.declare(manifest{spec: "configMaps: [note]", config: "vars: {sites: [{name: shop, port: 80}]}", steps: []string{
		"{name: a, use: recipes/note, with: {people: [{name: ann}, {name: bo}]}}",
		`{name: b, files: [{each: host.vars.sites, template: true, dest: "sites/{{ .item.name }}", content: "{{ add .item.port 1 }}"}]}`,
	}})
	s.becomes("web", "Done")
	assert.Equal(t, "81", contentOf(s.hosts[0].Path("sites/shop")))
	assert.Equal(t, []string{"ann bo"}, s.ranEverywhere())
}

func TestSecretsAndConfigMapsStartARound(t *testing.T) {
	s := newSite(t, 1)
	r := s.startReplica()
	s.secret("db", map[string]string{"password": "canary-1"})
	s.configMap("files", "site/css", map[string]string{"main.css": "one"})
	s.declare(manifest{
		spec: "interval: 1h, configMaps: [files]", config: "secrets: {PW: {secretKeyRef: {name: db, key: password}}}",
		steps: []string{`{name: s, cmd: 'echo $PW $(cat www/css/main.css) | tee -a ran; [ $PW = canary-1 ]', repeatable: true, secrets: [PW], files: [{src: site, dest: www}]}`},
	})
	s.becomes("web", "Done")
	s.configMap("files", "site/css", map[string]string{"main.css": "two"})
	s.awaitRan(s.hosts[0], "canary-1 one canary-1 two")
	s.secret("db", map[string]string{"password": "canary-2\n"}) // as --from-file leaves it
	status := s.becomes("web", "HostsFailed")
	assert.Equal(t, "canary-1 one canary-1 two canary-2 two", ran(s.hosts[0]))
	assert.Contains(t, status.Problems[0].Detail, " two")
	assert.NotContains(t, s.kubectl("get", "sub,events,leases", "-o", "json")+r.log(), "canary-2")
}

func TestAStepHasTheChecksumThatItHasInTOML(t *testing.T) {
	s := newSite(t, 1)
	s.startReplica()
	s.secret("db", map[string]string{"password": "hunter22"})
	s.configMap("files", "", map[string]string{"motd.tmpl": "{{ .vars.port }}\n", "sub.toml": fmt.Sprintf(`
ssh = { user = %q }
collect = [{ type = "gen/list", hosts = [%q] }]
vars = { port = 8080, ratio = 0.5, names = ["a", "b"] }
[provision]
gen = "g"
state_dir = "~/.sub"
[[provision.cmds]]
name = "once"
cmd = "echo once >>ran; "
files = [{ content = "x", dest = "x", mode = "0600" }]
[[provision.cmds]]
name = "again"
cmd = "echo again >>ran; : $port $ratio $names"
repeatable = true
secrets = ["PW"]
files = [{ src = "motd.tmpl", dest = "motd", template = true }]
`, s.user, s.hosts[0].Address)})
	secrets := "secrets: {PW: {secretKeyRef: {name: db, key: password}}}"
	s.apply(fmt.Sprintf("{apiVersion: %s, kind: Fleet, metadata: {name: toml}, spec: {credentials: {secretName: deploy}, configMaps: [files], file: sub.toml, config: {%s}}}", api.Version, secrets))
	s.becomes("toml", "Done")
	s.declare(manifest{spec: "mode: Observe, configMaps: [files]", config: "vars: {port: 8080, ratio: 0.5, names: [a, b]}, " + secrets, steps: []string{
		noting("once", "", `files: [{content: x, dest: x, mode: "0600"}]`),
		noting("again", ": $port $ratio $names", "repeatable: true", "secrets: [PW]", "files: [{src: motd.tmpl, dest: motd, template: true}]"),
	}})
	assert.Empty(t, s.becomes("web", "Done").Warnings)
	assert.Equal(t, "once again", ran(s.hosts[0]))
}

func TestTests(t *testing.T) {
	s := newSite(t, 2)
	s.startReplica()
	checks := `query: {up: {cmd: test -e ~/up, type: ok}}, test: {serves: host.up, quorum: "count(hosts, .up) > 1"}`
	s.declare(manifest{config: checks, steps: []string{noting("a", "")}})
	s.apply(fmt.Sprintf(`{apiVersion: %s, kind: Fleet, metadata: {name: only}, spec: {interval: 1s, credentials: {secretName: deploy},
config: {ssh: {user: %q}, collect: [{type: gen/list, hosts: [%q, %q]}], %s}}}`, api.Version, s.user, s.hosts[0].Address, s.hosts[1].Address, checks))
	for _, name := range []string{"web", "only"} {
		status := s.becomes(name, "TestsFailed", hasCounts(api.Counts{Total: 2, OK: 2}))
		assert.Equal(t, 3, status.FailedTests)
		require.Len(t, status.Problems, 2)
		assert.Equal(t, "the test serves failed", status.Problems[0].Message)
		assert.Equal(t, 2, status.Problems[0].Count)
		assert.Equal(t, "the test quorum failed", status.Problems[1].Message)
	}
	s.touch("up")
	s.becomes("web", "Done")
	s.becomes("only", "Done")
	s.hosts[1].Stop()
	s.becomes("only", "HostsFailed", hasCounts(api.Counts{Total: 2, OK: 1, Unreachable: 1}))
}

func TestSuspend(t *testing.T) {
	s := newSite(t, 1)
	r := s.startReplica()
	m := manifest{steps: []string{gated, noting("b", "")}}
	s.declare(m)
	s.becomes("web", "Applying", hasCounts(api.Counts{Total: 1, Running: 1}))
	m.spec = "suspend: true"
	s.declare(m)
	s.becomes("web", "Suspended")
	s.touch("go")
	s.awaitRan(s.hosts[0], "a a-end")
	logins := s.hosts[0].Logins()
	r.awaitRounds(2)
	assert.Equal(t, logins, s.hosts[0].Logins())

	m.spec = "suspend: false"
	s.declare(m)
	s.becomes("web", "Done")
	assert.Equal(t, "a a-end b", ran(s.hosts[0]))
}

func TestASlowFleetDelaysNoOther(t *testing.T) {
	s := newSite(t, 1)
	s.startReplica()
	s.declare(manifest{name: "slow", provision: "layer: slow", steps: []string{gated}})
	s.awaitRan(s.hosts[0], "a")
	s.declare(manifest{steps: []string{noting("b", "")}})
	s.becomes("web", "Done")
	assert.Equal(t, "a b", ran(s.hosts[0]))
}

func TestHostsOfAnotherGenerationAreNotReady(t *testing.T) {
	s := newSite(t, 1)
	s.startReplica()
	m := manifest{steps: []string{noting("a", "")}}
	s.declare(m)
	s.becomes("web", "Done")
	s.apply(strings.Replace(s.render(m), "gen: g,", "gen: other,", 1))
	assert.Equal(t, "it is of generation g, and is left alone", s.becomes("web", "AllSkipped").Warnings[0].Message)
}

func TestAClusterAcrossSlices(t *testing.T) {
	s := newSite(t, 2)
	s.startReplica()
	// Slices keep their hosts, so two small ones stand in for a large fleet.
	m := manifest{spec: "suspend: true", config: `query: {seed: {cmd: test -e ~/seed, type: ok}}`, steps: []string{
		noting("init", "touch seed", "scope: fleet"),
		noting("join", "echo $seed >joined", `when: "!host.seed"`, `let: {seed: "find(hosts, .seed).name"}`),
	}}
	s.declare(m)
	for i, host := range s.hosts {
		s.apply(fmt.Sprintf(`{apiVersion: %s, kind: FleetSlice, spec: {hosts: [%q]}, metadata: {name: part-%d, labels: {%s: web},
ownerReferences: [{apiVersion: %[1]s, kind: Fleet, name: web, uid: %[5]s, controller: true}]}}`, api.Version, host.Address, i, api.FleetLabel, s.get("web").UID))
	}
	m.spec = "mode: Observe"
	s.declare(m)
	s.becomes("web", "Pending", hasCounts(api.Counts{Total: 2, Pending: 2}))
	m.spec = ""
	s.declare(m)
	s.becomes("web", "Done")
	assert.Len(t, s.slices(), 2)
	assert.Equal(t, []string{"init", "join"}, s.ranEverywhere())
	assert.Equal(t, s.hosts[0].Address+"\n", contentOf(s.hosts[1].Path("joined")))

	s.hosts = s.hosts[:1]
	s.declare(m)
	s.becomes("web", "Done", hasCounts(api.Counts{Total: 1, OK: 1}))
	assert.Len(t, s.slices(), 1)
}

func TestHostKeysAreChecked(t *testing.T) {
	s := newSite(t, 2)
	s.startReplica()
	credentials := s.credentials()
	credentials["known_hosts"] = fmt.Sprintf("[127.0.0.1]:%d %s\n", s.hosts[0].Port, lab.Key(t, s.lab.Dir+"/other"))
	s.secret("deploy", credentials)
	s.declare(manifest{steps: []string{noting("a", "")}})
	problems := s.becomes("web", "HostsFailed", hasCounts(api.Counts{Total: 2, Unreachable: 2})).Problems
	require.Len(t, problems, 2)
	assert.Contains(t, problems[0].Hints[0], "intercepting")
	assert.Contains(t, problems[1].Hints[0], "add its line to known_hosts")
	assert.Zero(t, s.hosts[0].Logins()+s.hosts[1].Logins())
	s.secret("deploy", s.credentials())
	s.becomes("web", "Done")
}

func TestARoundThatTheServerRefusesIsNotReady(t *testing.T) {
	s := newSite(t, 1)
	s.startReplica()
	s.declare(manifest{steps: []string{noting("a", "")}})
	s.becomes("web", "Done")
	slice := s.slices()[0].Name
	s.kubectl("label", "fleetslice", slice, api.FleetLabel+"-") // it is no longer found, and its name is taken
	assert.Contains(t, s.becomes("web", "NotSynced").Problems[0].Message, fmt.Sprintf("%q already exists", slice))
	s.kubectl("delete", "fleetslice", slice)
	s.becomes("web", "Done")
}

func TestARightThatIsTakenAwayShowsInTheStatus(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string][2]string{
		"secrets":            {"- secrets\n  - configmaps", "- configmaps"},
		"fleetslices/status": {"  - fleetslices/status\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1)
			s.startReplica()
			s.declare(manifest{steps: []string{noting("a", "")}})
			s.becomes("web", "Done")
			role := s.kubectl("get", "role", "sub", "--output", "yaml")
			require.Contains(t, role, edit[0])
			role = regexp.MustCompile(`(?m)^  resourceVersion: .*\n`).ReplaceAllString(role, "")
			s.roleEdited = true
			s.apply(strings.Replace(role, edit[0], edit[1], 1))
			s.hosts[0].Stop() // so that there is something to write
			assert.Contains(t, s.becomes("web", "NotSynced").Problems[0].Message, fmt.Sprintf("resource %q", name))
			s.apply(role)
			s.becomes("web", "HostsFailed")
		})
	}
}
