package sshconfig

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote/internal/destination"
)

func newResolver(t *testing.T, config string) (*Resolver, Flags) {
	t.Helper()
	dir := t.TempDir()
	file := lab.Write(t, filepath.Join(dir, "config"), config)
	return &Resolver{SSH: lab.Need(t, "ssh"), Dir: dir, Timeout: time.Minute}, flagsOf(t, "-F", file)
}

// requireOwnAnswers compares what the hosts get in one run with ssh -G for each alone.
func requireOwnAnswers(t *testing.T, config string, hosts []string, more ...string) (spared int) {
	t.Helper()
	r, flags := newResolver(t, config)
	flags = flags.Then(flagsOf(t, more...))
	used := func(values map[string][]string) map[string][]string {
		values = maps.Clone(values)
		maps.DeleteFunc(values, func(key string, _ []string) bool {
			return slices.Contains([]string{"host", "hostname", "port", "controlpath"}, key)
		})
		return values
	}
	for _, host := range hosts {
		target, err := destination.Parse(host)
		require.NoError(t, err)
		got, err := r.Resolve(target, flags)
		want := r.ask(TargetFlags(target).Then(flags), target.Host)
		require.Equal(t, want.err, err, "%s in:\n%s", host, config)
		if err == nil {
			require.Equal(t, want.values["hostname"][0], got.Hostname, "%s in:\n%s", host, config)
			require.Equal(t, want.values["port"][0], got.Get("port"), "%s in:\n%s", host, config)
			require.Equal(t, used(want.values), used(got.values), "%s in:\n%s", host, config)
		}
	}
	return len(hosts) - r.answers.Len()
}

func TestSharedAnswersAreEachHostsOwn(t *testing.T) {
	t.Parallel()
	hosts := []string{"web1", "web2", "web10", "db1", "db2", "Web1", "a.example.org", "192.0.2.1", "192.0.2.2", "127.1", "::1", "web1:7", "web2:8", "db1:9", "u1@db2:7"}
	patterns := []string{"*", "web*", "web?", "*1", "db2", "WEB*", "Web1", "*.example.org", "192.0.2.*", "127.0.0.1", "!web2", "!db*", `"web10"`, "*:*"}
	options := []string{
		"User u#", "Port 2#", "HostName %h.example.org", "HostName db#", "HostName %h", "IdentityFile /k#/%h", "ProxyJump db#",
		"UserKnownHostsFile /k#/%n", "UserKnownHostsFile /k#/%C", "HostKeyAlias web#", "IdentityAgent /a/%p", "ControlPath /c#/%C", "IdentityAgent /a#/%k",
	}
	spared := 0
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		block := func() string {
			a, b := pick(patterns...), pick(patterns...)
			head := pick("Host "+a, "Host "+a+" "+b, "host="+a, "Match host "+a+","+b, "Match originalhost "+a, "Match !host "+a, "Match final host "+a, "Match user u1")
			option := strings.ReplaceAll(pick(options...), "#", pick("1", "2"))
			return head + "\n  " + option + "\n"
		}
		included := lab.Write(t, filepath.Join(t.TempDir(), "included"), block())
		random.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
		spared += requireOwnAnswers(t, block()+"Include "+included+"\n"+block()+block(), hosts[:7])
	}
	assert.Positive(t, spared, "no answer was shared, so nothing was tested")
}

func TestHostsThatLookAlikeAndAreNot(t *testing.T) {
	t.Parallel()
	hosts := []string{"web1", "web2", "web3"}
	for _, config := range []string{
		"Match exec \"test %h = web2\"\nPort 1", "Host \"we\"b2\nPort 1", "ProxyJump web2", "HostName web1", "Match host web2 # a comment\nPort 1",
	} {
		requireOwnAnswers(t, config, hosts)
	}
	requireOwnAnswers(t, "", hosts, "-o", "UserKnownHostsFile=/%C")
	ports := []string{"web1:7", "web2:8", "web3"}
	requireOwnAnswers(t, "UserKnownHostsFile /%p", ports)
	requireOwnAnswers(t, "", ports, "-o", "UserKnownHostsFile=/%p")
	requireOwnAnswers(t, "ProxyCommand nc %h %p", ports)
	requireOwnAnswers(t, "", hosts, "-o", "HostName=web1")
}

func TestAFleetCostsOneProcess(t *testing.T) {
	r, flags := newResolver(t, "Host pet\nPort 1\nHost *\nUser deploy\nIdentityFile ~/.ssh/%h\nControlPath /c/%C")
	for i := range 100 {
		_, err := r.Resolve(destination.Target{Host: fmt.Sprint("192.0.2.", i), Port: 2000 + i}, flags)
		require.NoError(t, err)
	}
	assert.Equal(t, 1, r.answers.Len())
}

func TestARemoteCommandIsNotInTheWay(t *testing.T) {
	r, flags := newResolver(t, "RemoteCommand tmux\nUser deploy")
	got, err := r.Resolve(destination.Target{Host: "db"}, flags)
	require.NoError(t, err)
	assert.Equal(t, "deploy", got.Get("user"))
}

func TestNoReleasesDefaultKeysCountAsNamed(t *testing.T) {
	for _, version := range []string{"8.7", "10.5"} {
		for config, named := range map[string]bool{"": false, "IdentityFile ~/.ssh/id_rsa\nIdentityFile ~/.ssh/id_ecdsa": true} {
			r, flags := newResolver(t, config)
			r.SSH = lab.NeedRelease(t, "openssh", version) + "/ssh"
			got, err := r.Resolve(destination.Target{Host: "db"}, flags)
			require.NoError(t, err)
			assert.Equal(t, named, got.NamesIdentities(), "%s: %s", version, config)
		}
	}
}

func TestTheFirstSettingWins(t *testing.T) {
	r, config := newResolver(t, "User config\nPort 4")
	file := flagsOf(t, "-l", "file", "-p", "3").Then(config)
	for _, c := range []struct {
		target destination.Target
		flags  Flags
		want   string
	}{
		{destination.Target{Host: "db"}, config, "config 4"},
		{destination.Target{Host: "db"}, file, "file 3"},
		{destination.Target{Host: "db"}, flagsOf(t, "-o", "User=opts", "-o", "Port=2").Then(file), "opts 2"},
		{destination.Target{User: "own", Host: "db", Port: 1}, file, "own 1"},
	} {
		got, err := r.Resolve(c.target, c.flags)
		require.NoError(t, err)
		assert.Equal(t, c.want, got.Get("user")+" "+got.Get("port"))
	}
}

func TestARouteWithoutEndIsALoop(t *testing.T) {
	r, flags := newResolver(t, "ProxyJump x%h")
	_, err := r.Route(destination.Target{Host: "db"}, flags)
	assert.ErrorContains(t, err, "loop")
}
