// Package reach tests that the sub binary reaches what ssh reaches, and no more.
package reach

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

var clients = []string{"builtin", "openssh"}

func TestMain(m *testing.M) { harness.Main(m) }

// world is an operator's machine and the hosts in its reach. The fields start
// out so that hosts are let in, and a test changes what it is about.
type world struct {
	*lab.Lab
	harness.Folder // the lab's
	t              *testing.T
	op             *harness.Operator

	ssh      string   // the program that sub is compared with
	hosts    []string // the inventory
	config   string   // the start of ssh's config
	identity string   // the key for every host, if any
	settings string   // more lines for [ssh]
	facts    string   // the lines of [query]
	steps    string   // the rest of the file
}

func newWorld(t *testing.T) *world {
	t.Helper()
	lab.Need(t, "ssh")
	l := lab.New(t)
	l.SharedConfig = "KexAlgorithms -sntrup*" // ssh prefers it, and it costs more than the rest of a login
	op := harness.OperatorAt(t, l.Dir)
	op.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.Dir, "TMPDIR=" + l.Dir}
	return &world{Lab: l, Folder: op.Folder, t: t, op: op, ssh: "ssh", identity: l.Identity, facts: `fact = "echo reached"`}
}

// useSSH puts another release of OpenSSH first on the operator's PATH.
func (w *world) useSSH(version string) {
	bin := lab.NeedRelease(w.t, "openssh", version)
	w.ssh = bin + "/ssh"
	w.op.Env = append(w.op.Env, "PATH="+bin+":"+os.Getenv("PATH"))
}

// withEachClient runs the test twice, in a new world each time.
func withEachClient(t *testing.T, test func(t *testing.T, w *world, client string)) {
	t.Parallel()
	for _, client := range clients {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t), client)
		})
	}
}

// add puts lines in ssh's config. The first to set an option wins.
func (w *world) add(format string, args ...any) { w.config += fmt.Sprintf(format, args...) + "\n" }

// option sets options for every host.
func (w *world) option(format string, args ...any) { w.add("Host *\n"+format, args...) }

// alias gives a host a name, or several.
func (w *world) alias(names string, host *lab.Host) *lab.Host {
	w.add("Host %s\nHostName 127.0.0.1\nPort %d", names, host.Port)
	return host
}

// server starts an sshd with these lines in its config, under a name.
func (w *world) server(name string, config ...string) *lab.Host {
	return w.alias(name, w.Start(lab.Options{Config: strings.Join(config, "\n")}))
}

// fleet makes the inventory out of several names for one host.
func (w *world) fleet(size int, host *lab.Host) *lab.Host {
	for i := range size {
		w.hosts = append(w.hosts, fmt.Sprint("web", i))
	}
	return w.alias("web*", host)
}

// know replaces known_hosts.
func (w *world) know(lines ...string) { lab.Write(w.t, w.KnownHosts, strings.Join(lines, "\n")+"\n") }

func knownAs(host *lab.Host) string { return fmt.Sprintf("[127.0.0.1]:%d", host.Port) }

// key makes a key that nobody knows, and returns its public line.
func (w *world) key(name string) string { return lab.Key(w.t, w.Path(name)) }

// keygen makes a key with these flags of ssh-keygen, and returns its public line.
func (w *world) keygen(name string, flags ...string) string {
	w.run("ssh-keygen", append([]string{"-q", "-N", "", "-C", "", "-f", name}, flags...)...)
	return strings.TrimSpace(w.Read(name + ".pub"))
}

// certify signs name.pub with the key "ca", into name-cert.pub.
func (w *world) certify(name string, flags ...string) {
	w.run("ssh-keygen", append(append([]string{"-q", "-s", "ca", "-I", name}, flags...), name+".pub")...)
}

func (w *world) authorize(keys ...string) {
	lab.Write(w.t, w.AuthorizedKeys, strings.Join(keys, "\n")+"\n")
}

// agent starts an agent that holds the keys, and returns its socket.
func (w *world) agent(keys ...string) string {
	socket := w.Path("agent")
	w.op.StartProgram(lab.Need(w.t, "ssh-agent"), "-D", "-a", socket)
	harness.Await(w.t, "the agent to take the keys", func() bool {
		return w.op.With("SSH_AUTH_SOCK="+socket).StartProgram("ssh-add", keys...).Wait().Success()
	})
	return socket
}

func (w *world) run(program string, args ...string) {
	w.t.Helper()
	w.op.StartProgram(lab.Need(w.t, program), args...).Exits(0)
}

func (w *world) sshConfig() string {
	identity := "none"
	if w.identity != "" {
		identity = w.identity
	}
	return w.Write("ssh_config", fmt.Sprintf("%sHost *\nIdentityFile %q\nUserKnownHostsFile %s\nGlobalKnownHostsFile /dev/null\n", w.config, identity, w.KnownHosts))
}

// using writes the files for a client, and returns the operator who runs them.
func (w *world) using(client string) *harness.Operator {
	hosts, err := json.Marshal(w.hosts)
	require.NoError(w.t, err)
	settings := w.settings
	for key, value := range map[string]string{"opts": "[" + strconv.Quote("-F "+w.sshConfig()) + "]", "timeout": `"1m"`} {
		if !strings.Contains(settings, key+" = ") {
			settings += "\n" + key + " = " + value
		}
	}
	w.Write("sub.toml", fmt.Sprintf("[ssh]\nclient = %q\n%s\n[[collect]]\ntype = \"gen/list\"\nhosts = %s\n[query]\n%s\n%s", client, settings, hosts, w.facts, w.steps))
	return w.op
}

// trouble returns the line of the error that hosts with the same trouble share.
func trouble(host harness.HostReport) string {
	line, _, _ := strings.Cut(host.Error, "\n")
	return line
}

// outcome returns a host's error, its fact's error and its fact, of which one is expected.
func outcome(host harness.HostReport) string {
	fact, _ := host.Facts["fact"].(string)
	return host.Error + host.Errors["fact"] + fact
}

// query returns each host's answer, and what sub printed beside them.
func (w *world) query(client string, flags ...string) (answers []harness.HostReport, remarks string) {
	w.t.Helper()
	run := w.using(client).StartJSON(append([]string{"query"}, flags...)...)
	result := run.Report()
	require.Len(w.t, result.Hosts, len(w.hosts))
	if result.Hosts[0].Error != "" {
		w.t.Logf("%s: %s", client, result.Hosts[0].Error)
	}
	return result.Hosts, run.Stderr()
}

// requireFact requires that every host gives this value.
func (w *world) requireFact(client, want string, flags ...string) {
	w.t.Helper()
	answers, remarks := w.query(client, flags...)
	for _, got := range answers {
		require.Equal(w.t, want, got.Facts["fact"], "%+v\n%s", got, remarks)
	}
}

// requireTrouble requires that every host fails with the same words, and returns the first's.
func (w *world) requireTrouble(client, pattern string) harness.HostReport {
	w.t.Helper()
	answers, _ := w.query(client)
	for _, got := range answers {
		require.Regexp(w.t, pattern, got.Error, got.Name)
		require.Equal(w.t, trouble(answers[0]), trouble(got))
	}
	return answers[0]
}
