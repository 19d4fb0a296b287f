package inventory

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/sshtest"
	"github.com/sub/sub/remote"
)

func dialing(t *testing.T, args ...string) Options {
	t.Helper()
	flags, err := remote.ParseFlags(args...)
	require.NoError(t, err)
	dialer, err := remote.NewDialer(remote.Options{Flags: flags})
	require.NoError(t, err)
	t.Cleanup(dialer.Close)
	return Options{Dialer: dialer, Parallel: 8}
}

func TestLocalFilters(t *testing.T) {
	options := Options{Scope: Scope{Defaults: Vars{"role": "web"}}}
	hosts := FromCommand{Format: CSV, Script: `printf '%s\n' host,role a, b,db c,`}
	found := collect(t, options, hosts, IfMatch{`host.vars.role == "web"`}, IfCommand{`[ "$SUB_HOST$role" = cweb ] || { echo no >&2; exit 4; }`}, list("a"))
	assert.Equal(t, []string{"c", "a"}, names(found.Hosts))
	assert.Equal(t, []Filtering{
		{"fil/match", 3, []Dropped{{"b", "the expression is false"}}},
		{"fil/bash", 2, []Dropped{{"a", "the command exited with status 4: no"}}},
	}, found.Filters)

	for want, stage := range map[string]Stage{
		"status 127": IfCommand{"no-such-program"}, "signal: killed": IfCommand{"kill -KILL $$"},
		`did you mean "name"`: IfMatch{`host.nmae == ""`}, "a: invalid operation": IfMatch{"host.vars.role > 1"},
	} {
		_, err := Collect(t.Context(), []Stage{hosts, stage}, options)
		assert.ErrorContains(t, err, want)
	}
}

func TestPortAndSSH(t *testing.T) {
	fleet, err := sshtest.Start(t.TempDir(), "plain", "marked", "off")
	require.NoError(t, err)
	t.Cleanup(fleet.Close)
	plain, marked := fleet.Hosts[0].Address, fleet.Hosts[1].Address
	hosts, options := list(plain, marked, fleet.Hosts[2].Address), dialing(t, fleet.Flags()...)
	fleet.Hosts[2].Stop()
	lab.Write(t, filepath.Join(fleet.Hosts[1].Home, "mine"), "")

	assert.Equal(t, []string{plain, marked}, names(collect(t, options, hosts, IfPort{Timeout: time.Minute}).Hosts))
	assert.Equal(t, []string{plain, marked}, names(collect(t, options, hosts, IfSSH{}).Hosts))
	assert.Equal(t, []string{marked}, names(collect(t, options, hosts, IfSSH{"test -e mine"}).Hosts))

	lab.Write(t, fleet.KnownHosts, "")
	_, err = Collect(t.Context(), []Stage{hosts, IfSSH{}}, dialing(t, fleet.Flags()...))
	assert.ErrorContains(t, err, "could not probe", "an unknown key does not mean that the host is down")
}

// Go asks no server about a name with a + in it.
func TestANameThatOnlyTheCLibraryKnows(t *testing.T) {
	lab.NeedLinux(t)
	dir := t.TempDir()
	fleet, err := sshtest.Start(dir, "web")
	require.NoError(t, err)
	t.Cleanup(fleet.Close)
	getent := "#!/bin/sh\n[ \"$*\" = 'ahosts web+1' ] && printf '127.0.0.1       %s\\n' 'STREAM web+1' DGRAM\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "getent"), []byte(getent), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	_, port, _ := strings.Cut(fleet.Hosts[0].Address, ":")
	options := dialing(t, append(fleet.Flags(), "-p", port, "-o", "HostKeyAlias=[127.0.0.1]:"+port)...)

	assert.Len(t, collect(t, options, list("web+1"), IfPort{Timeout: time.Minute}, IfSSH{}).Hosts, 1)
	unknown := collect(t, options, list("db+1"), IfSSH{})
	assert.Contains(t, unknown.Filters[0].Dropped[0].Why, "the name does not resolve")
}

func TestProbesDoNotBypassAJumpHost(t *testing.T) {
	for _, probe := range []Stage{IfPing{}, IfPort{}} {
		_, err := Collect(t.Context(), []Stage{list("127.0.0.1"), probe}, dialing(t, "-F", os.DevNull, "-J", "127.0.0.2"))
		assert.ErrorContains(t, err, "use fil/ssh")
	}
}

// inOwnNetwork runs the test again in a network namespace, as root with the
// given capabilities, and reports whether this is that run. There, loopback and
// 192.0.2.1 answer, the rest of 192.0.2.0/24 is silent, and nothing else has a route.
func inOwnNetwork(t *testing.T, pingGroups, capabilities string) bool {
	t.Helper()
	if os.Getenv("SUB_TEST_OWN_NETWORK") != "" {
		return true
	}
	lab.NeedNamespaces(t)
	cmd := exec.CommandContext(t.Context(), "unshare", "--net", "sh", "-ec", `
		"$1" link set lo up
		"$1" link add near type veth peer name far
		"$1" address add 192.0.2.1/24 dev near
		"$1" link set near up
		"$1" link set far up
		echo "$2" >/proc/sys/net/ipv4/ping_group_range
		shift 2
		exec "$@"`, "sh", lab.Need(t, "ip"), pingGroups,
		lab.Need(t, "setpriv"), "--bounding-set", capabilities, os.Args[0], "-test.run", "^"+t.Name()+"$", "-test.v")
	cmd.Env = append(os.Environ(), "SUB_TEST_OWN_NETWORK=1")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	return false
}

func checkPing(t *testing.T) {
	t.Helper()
	options := dialing(t, "-F", os.DevNull)
	aliased := FromCommand{Format: CSV, Script: "echo host,address; echo alias,127.0.0.9"}
	found := collect(t, options, list("192.0.2.{70..1}", "127.0.0.{1..2}:2222"), aliased, IfPing{})
	assert.Equal(t, []string{"192.0.2.1", "127.0.0.1:2222", "127.0.0.2:2222", "alias"}, names(found.Hosts))
	assert.Equal(t, Dropped{"192.0.2.70", "no answer to 2 pings"}, found.Filters[0].Dropped[0])

	_, err := Collect(t.Context(), []Stage{list("198.51.100.1"), IfPing{}}, options)
	assert.ErrorContains(t, err, "could not probe 198.51.100.1", "no route is not the host's fault")
}

func TestPingWithARawSocket(t *testing.T) {
	if inOwnNetwork(t, "1 0", "+net_raw") {
		checkPing(t)
	}
}

func TestPingWithoutPrivilege(t *testing.T) {
	if inOwnNetwork(t, "0 0", "-net_raw") {
		checkPing(t)
	}
}

func TestPingFallsBackToTheSystems(t *testing.T) {
	if !inOwnNetwork(t, "1 0", "-net_raw") {
		return
	}
	// The real one could not get its capability here either.
	dir := t.TempDir()
	standIn := lab.Write(t, filepath.Join(dir, "ping"), `#!/bin/sh
case $* in "-n -c 1 -W 1 127.0.0.1") ;; *192.0.2.2) exit 1 ;; *) echo not permitted >&2; exit 2 ;; esac`)
	require.NoError(t, os.Chmod(standIn, 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	options := dialing(t, "-F", os.DevNull)
	assert.Equal(t, []string{"127.0.0.1"}, names(collect(t, options, list("192.0.2.2", "127.0.0.1"), IfPing{}).Hosts))
	_, err := Collect(t.Context(), []Stage{list("192.0.2.3"), IfPing{}}, options)
	assert.ErrorContains(t, err, "not permitted")
}

func TestTheSystemsPingIsUnderstood(t *testing.T) {
	lab.Need(t, "ping")
	if !inOwnNetwork(t, "0 0", "+net_raw") {
		return
	}
	for address, want := range map[string]bool{"127.0.0.1": true, "192.0.2.2": false} {
		answered, err := systemPing(t.Context(), netip.MustParseAddr(address), time.Second)
		require.NoError(t, err)
		assert.Equal(t, want, answered, address)
	}
}
