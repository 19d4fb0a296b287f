package reach

import (
	"fmt"
	"net"
	"os/user"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// A verdict is what came of trying a host, with the words that show it.
type verdict struct{ name, sshSays, subSays string }

var (
	reached     = verdict{"reached", `(?m)^reached$`, `^reached$`}
	unknownKey  = verdict{"unknown key", `No \S+ host key is known|\AHost key verification failed`, `key is not in known_hosts\n\S+ SHA256:`}
	changedKey  = verdict{"changed key", `IDENTIFICATION HAS CHANGED`, `key differs from the one in known_hosts\n.*SHA256:.*known_hosts:\d`}
	revokedKey  = verdict{"revoked key", `REVOKED HOST KEY|revoked by file`, `key is revoked|RevokedHostKeys`}
	refused     = verdict{"login refused", `Permission denied|Too many authentication`, `login as \S+ was refused: offered .+; the server accepts publickey`}
	locked      = verdict{"key locked", `Permission denied`, `login as \S+: the key \S+/locked needs a passphrase`}
	noAgreement = verdict{"no agreement", `Unable to negotiate`, `handshake.*: no .+ algorithm in common|client has none of`}
	noRoute     = verdict{"no route", `Connection refused|open failed|Connection closed|Broken pipe`, `^(jump host \S+: )?connect|^ProxyCommand`}
	badConfig   = verdict{"bad config", `Bad configuration option|jumphost loop`, `Bad configuration option|jumphost loop`}
)

// A setUp arranges a world in which the name "db", or the one in w.hosts, is tried.
type setUp struct {
	name    string
	want    verdict
	arrange func(w *world)
}

func TestSSHAndSubAgree(t *testing.T) {
	t.Parallel()
	groups := map[string][]setUp{"config": configs, "jumps": jumps, "host keys": hostKeys, "host certificates": hostCertificates, "logins": logins, "algorithms": algorithms}
	for _, version := range lab.Variants("system", "8.7", "10.5") {
		for group, setUps := range groups {
			compareEach(t, version, group, setUps)
		}
	}
	compareEach(t, "10.5", "new options", newOptions)
}

func compareEach(t *testing.T, version, group string, setUps []setUp) {
	for _, each := range setUps {
		t.Run(version+"/"+group+"/"+each.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			if version != "system" {
				w.useSSH(version)
			}
			w.hosts = []string{"db"}
			each.arrange(w)
			w.compare(each.want)
		})
	}
}

// newOptions are those that only the newest ssh knows.
var newOptions = []setUp{
	{"Match sessiontype", reached, with("Match !sessiontype exec\nUser stranger", plain)},
	{"Match sessiontype that refuses", refused, with("Match sessiontype exec\nUser stranger", plain)},
	{"Match command", reached, with("Match !command ?*\nUser stranger", plain)},
	{"a jump host has no session", reached, with("Match originalhost gate !sessiontype none\nUser stranger", func(w *world) { w.behindGate() })},
	{"two RevokedHostKeys", revokedKey, with("RevokedHostKeys DIR/other.pub DIR/host_key.pub", knowing("HOST KEY"))},
	{"two RevokedHostKeys of others", reached, with("RevokedHostKeys DIR/other.pub DIR/id.pub", knowing("HOST KEY"))},
}

func TestMLKEMDoesNotDependOnTheAgeOfSSH(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.useSSH("8.7")
	// That build wants /var/empty.
	const prepare = "mkdir -p /run/var/empty /run/var/tmp; mount --rbind /var/tmp /run/var/tmp; mount --rbind /run/var /var"
	server := lab.NeedRelease(t, "openssh", "10.5") + "/sshd -D -e -f " + w.Path("host1/sshd_config")
	w.fleet(1, w.Start(lab.Options{Isolated: true, Prepare: prepare, Server: server, Config: "KexAlgorithms mlkem768x25519-sha256"}))
	w.add("Host old\nKexAlgorithms curve25519-sha256")
	w.requireFact("builtin", "reached")
	before := w.config
	w.option("KexAlgorithms -diffie-hellman-*")
	w.requireFact("builtin", "reached")
	for _, list := range []string{"curve25519-sha256", "-mlkem*"} {
		w.config = before
		w.option("KexAlgorithms %s", list)
		w.requireTrouble("builtin", "no key exchange algorithm in common")
	}
}

// compare gives ssh and each client the same known_hosts to start from.
func (w *world) compare(want verdict) {
	known := w.Read("known_hosts")
	script := regexp.MustCompile(`^fact = .(.*).$`).FindStringSubmatch(w.facts)[1]
	output, err := w.op.Command(w.t.Context(), w.ssh, "-F", w.sshConfig(), "-o", "StrictHostKeyChecking="+w.strictness(), w.hosts[0], script).CombinedOutput()
	require.Regexp(w.t, want.sshSays, string(output), "ssh should say: %s", want.name)
	require.Equal(w.t, want == reached, err == nil, "ssh: %v\n%s", err, output)
	for _, client := range clients {
		lab.Write(w.t, w.KnownHosts, known)
		answers, _ := w.query(client)
		assert.Regexp(w.t, want.subSays, outcome(answers[0]), "%s should say: %s", client, want.name)
	}
}

// strictness is "yes" where ssh would ask, so that it says why it stops.
func (w *world) strictness() string {
	if set := regexp.MustCompile(`StrictHostKeyChecking (\S+)`).FindStringSubmatch(w.config); set != nil {
		return set[1]
	}
	return "yes"
}

func (w *world) me() string {
	current, err := user.Current()
	require.NoError(w.t, err)
	return current.Username
}

// serverOnIPv6 returns the port on ::1 of a new server.
func (w *world) serverOnIPv6() int {
	listener, err := new(net.ListenConfig).Listen(w.t.Context(), "tcp", "[::1]:0")
	if err != nil {
		lab.Skip(w.t, "this machine has no ::1")
	}
	address, _ := listener.Addr().(*net.TCPAddr)
	require.NoError(w.t, listener.Close())
	w.Start(lab.Options{Config: fmt.Sprint("ListenAddress ", address)})
	return address.Port
}

var configs = []setUp{
	{"an alias", reached, func(w *world) { w.server("db") }},
	{"a user before the name", reached, func(w *world) {
		w.server("db")
		w.option("User stranger")
		w.hosts[0] = w.me() + "@db"
	}},
	{"a user that does not exist", refused, func(w *world) {
		w.server("db")
		w.option("User stranger")
	}},
	{"a name in capitals", reached, func(w *world) {
		port := w.Start(lab.Options{}).Port
		w.option("Port %d", port)
		w.know(fmt.Sprintf("[localhost]:%d %s", port, w.HostKey))
		w.hosts[0] = "LocalHost"
	}},
	{"Include", reached, func(w *world) {
		w.Write("conf.d/1", fmt.Sprintf("Host db\nHostName 127.0.0.1\nPort %d\n", w.Start(lab.Options{}).Port))
		w.add("Include %s/conf.d/*", w.op.Dir)
	}},
	{"Match", reached, func(w *world) {
		w.add("Match originalhost db\nHostName 127.0.0.1\nMatch exec false\nUser stranger")
		w.add("Match host 127.0.0.1 exec \"test %%n = db\"\nPort %d", w.Start(lab.Options{}).Port)
	}},
	{"Match final", reached, func(w *world) {
		w.add("Host db\nHostName 127.0.0.1\nMatch final host 127.0.0.1\nPort %d", w.Start(lab.Options{}).Port)
	}},
	{"tokens", reached, func(w *world) {
		w.authorize(w.key(fmt.Sprintf("db-127.0.0.1-%d-%s-%%", w.server("db").Port, w.me())))
		w.op.Env = append(w.op.Env, "KEYS="+w.op.Dir)
		w.identity = "${KEYS}/%n-%h-%p-%r-%%"
	}},
	{"spaces in paths", reached, func(w *world) {
		w.option("UserKnownHostsFile %q", w.Write("my files/known hosts", knownAs(w.server("db"))+" "+w.HostKey+"\n"))
		w.know()
		w.authorize(w.key("my files/my key"))
		w.identity = w.Path("my files/my key")
	}},
	{"IPv6", reached, func(w *world) {
		port := w.serverOnIPv6()
		w.option("Port %d", port)
		w.know(fmt.Sprintf("[::1]:%d %s", port, w.HostKey))
		w.hosts[0] = "::1"
	}},
	{"the wrong address family", verdict{"no route", `Could not resolve`, `^connect`}, func(w *world) {
		w.server("db")
		w.option("AddressFamily inet6")
	}},
	{"a closed port", noRoute, func(w *world) { w.server("db").Stop() }},
	{"a misspelt option", badConfig, func(w *world) {
		w.server("db")
		w.option("Prot 22")
	}},
	{"options for a person's session", reached, func(w *world) {
		w.server("db")
		w.option("RequestTTY yes\nCompression yes\nLogLevel ERROR\nVisualHostKey yes\nServerAliveInterval 1")
	}},
	{"a ControlMaster", reached, func(w *world) {
		w.server("db")
		w.option("ControlMaster auto\nControlPath %s/master", w.op.Dir)
	}},
	{"SetEnv and SendEnv", reached, func(w *world) {
		w.server("db", "AcceptEnv SET SENT")
		w.option("SetEnv SET=rea\nSendEnv SEN?")
		w.op.Env = append(w.op.Env, "SENT=ched")
		w.facts = `fact = "echo $SET$SENT"`
	}},
	{"agent forwarding", reached, func(w *world) {
		w.server("db")
		w.op.Env = append(w.op.Env, "SSH_AUTH_SOCK="+w.agent(w.Identity))
		w.option("ForwardAgent yes")
		w.facts = `fact = "ssh-add -l >/dev/null && echo reached"`
	}},
	{"no agent forwarding unasked", reached, func(w *world) {
		w.server("db")
		w.op.Env = append(w.op.Env, "SSH_AUTH_SOCK="+w.agent(w.Identity))
		w.facts = `fact = "echo reached$SSH_AUTH_SOCK"`
	}},
}

var jumps = []setUp{
	{"one", reached, func(w *world) { w.behindGate() }},
	{"by address", reached, func(w *world) {
		w.server("db")
		w.add("Host db\nProxyJump %s@%s", w.me(), w.Start(lab.Options{}).Address)
	}},
	{"by URL", reached, func(w *world) {
		w.server("db")
		w.add("Host db\nProxyJump ssh://%s", w.Start(lab.Options{}).Address)
	}},
	{"a chain", reached, func(w *world) {
		w.server("db")
		w.server("outer", "PermitOpen "+w.server("inner").Address)
		w.add("Host db\nProxyJump outer,inner")
	}},
	{"a jump host behind another", reached, func(w *world) {
		w.server("outer", "PermitOpen "+w.behindGate().Address)
		w.add("Host gate\nProxyJump outer")
	}},
	{"for all but itself", reached, func(w *world) {
		w.server("db")
		w.server("gate")
		w.add("Host gate\nProxyJump none\nHost *\nProxyJump gate")
	}},
	{"a token", reached, func(w *world) {
		w.server("db")
		w.server("gate-db")
		w.add("Host db\nProxyJump gate-%%n")
	}},
	{"to IPv6", reached, func(w *world) {
		port := w.serverOnIPv6()
		w.know(fmt.Sprintf("[::1]:%d %s", port, w.HostKey))
		w.server("gate")
		w.add("Host db\nHostName ::1\nPort %d\nProxyJump gate", port)
	}},
	{"one that allows no session", reached, func(w *world) { w.behindGate("MaxSessions 0") }},
	{"one that does not forward", noRoute, func(w *world) { w.behindGate("AllowTcpForwarding no") }},
	{"one that is down", noRoute, func(w *world) { w.behindGate().Stop() }},
	{"one that refuses", refused, func(w *world) { w.behindGate("AuthorizedKeysFile none") }},
	{"one with a changed key", changedKey, func(w *world) { w.know(knownAs(w.behindGate()) + " " + w.key("other")) }},
	{"an unknown host behind a known one", unknownKey, func(w *world) { w.know(knownAs(w.behindGate()) + " " + w.HostKey) }},
	{"through itself", badConfig, func(w *world) {
		w.add("Host 127.0.0.1\nPort %d\nProxyJump 127.0.0.1:%[1]d", w.Start(lab.Options{}).Port)
		w.hosts[0] = "127.0.0.1"
	}},
	{"ProxyCommand", reached, func(w *world) {
		w.server("db")
		w.server("gate")
		w.add("Host db\nProxyCommand ssh -F %s -W %%h:%%p gate", w.Path("ssh_config"))
	}},
	{"a ProxyCommand that fails", noRoute, func(w *world) {
		w.server("db")
		w.option("ProxyCommand sh -c 'echo no such instance >&2; exit 3'")
	}},
}

// behindGate puts db behind a jump host, which it returns.
func (w *world) behindGate(config ...string) *lab.Host {
	w.server("db")
	w.add("Host db\nProxyJump gate")
	return w.server("gate", config...)
}
