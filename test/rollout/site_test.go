// Package rollout tests [provision.rollout] through the real binary.
package rollout

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/sshtest"
	"github.com/sub/sub/remote"
)

func TestMain(m *testing.M) { os.Exit(lab.BuildOnce(m)) }

const (
	patience = 2 * time.Minute
	tick     = 10 * time.Millisecond
)

// Every hook and step tells the diary, then waits while the file hold-WHAT-ID
// exists, and fails if fail-WHAT-ID does.
const act = `#!/bin/sh
cd "$(dirname "$0")"
echo "$1-$id" >>diary
while [ -e "hold-$1-$id" ]; do sleep 0.02; done
[ ! -e "fail-$1-$id" ] || { echo "$1 went wrong on $id"; exit 7; }
`

// site is an operator's folder, which its hosts can see too.
type site struct {
	t           *testing.T
	dir, binary string
	flags       []string
	hosts       []string
	// These are lines for the file's tables.
	ssh, provision, rollout, step string
}

func newSite(t *testing.T, flags []string, hosts ...string) *site {
	t.Helper()
	lab.NeedLinux(t)
	s := &site{t: t, dir: lab.Dir(t), binary: lab.Sub(t), flags: flags, hosts: hosts, provision: `state_dir = "~/.sub"`}
	lab.Write(t, filepath.Join(s.dir, "act"), act)
	s.set("diary")
	return s
}

// builtIn returns a site whose hosts, numbered from 1, are in this process.
func builtIn(t *testing.T, size int) (*site, []*sshtest.Host) {
	t.Helper()
	t.Parallel()
	var names, addresses []string
	for i := range size {
		names = append(names, fmt.Sprint("host", i+1))
	}
	fleet, err := sshtest.Start(lab.Dir(t), names...)
	require.NoError(t, err)
	t.Cleanup(fleet.Close)
	for _, host := range fleet.Hosts {
		addresses = append(addresses, host.Address)
	}
	return newSite(t, fleet.Flags(), addresses...), fleet.Hosts
}

func (s *site) set(files ...string) {
	for _, file := range files {
		lab.Write(s.t, filepath.Join(s.dir, file), "")
	}
}

func (s *site) clear(files ...string) {
	for _, file := range files {
		require.NoError(s.t, os.Remove(filepath.Join(s.dir, file)))
	}
}

func (s *site) diary() string {
	text, err := os.ReadFile(filepath.Join(s.dir, "diary"))
	require.NoError(s.t, err)
	return strings.Join(strings.Fields(string(text)), " ")
}

func (s *site) await(entry string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool { return strings.Contains(s.diary(), entry) }, patience, tick, entry)
}

// write makes sub.toml, and plain.toml, which is the same without a rollout.
func (s *site) write() {
	text := fmt.Sprintf("[ssh]\nopts = [%q]\n%s\n", remote.Quote(s.flags...), s.ssh)
	for i, host := range s.hosts {
		text += fmt.Sprintf("[[collect]]\ntype = 'gen/list'\nhosts = [%q]\nvars = { id = %d }\n", host, i+1)
	}
	text += fmt.Sprintf(`
[query]
sick = { cmd = "test -e %[1]s/sick-$id && grep -q step-$id %[1]s/diary", type = "ok" }
[test]
well = "!host.sick"
quorum = "count(hosts, .sick) <= 1"
[provision]
gen = "one"
%[2]s
[[provision.cmds]]
name = "change"
cmd = "sh %[1]s/act step"
%[3]s
`, s.dir, s.provision, s.step)
	lab.Write(s.t, filepath.Join(s.dir, "plain.toml"), text)
	lab.Write(s.t, filepath.Join(s.dir, "sub.toml"), text+"[provision.rollout]\nbefore = 'sh act out'\nafter = 'sh act in'\n"+s.rollout)
}

// operator is one run of sub.
type operator struct {
	*exec.Cmd
	t      *testing.T
	stdout strings.Builder
	stderr string // a file
}

func (s *site) start(args ...string) *operator {
	s.t.Helper()
	o := &operator{Cmd: exec.CommandContext(s.t.Context(), s.binary, append(args, "--format", "json")...), t: s.t}
	stderr, err := os.CreateTemp(s.dir, "stderr")
	require.NoError(s.t, err)
	defer stderr.Close()
	o.Dir, o.Stdout, o.Stderr, o.stderr = s.dir, &o.stdout, stderr, stderr.Name()
	require.NoError(s.t, o.Start())
	return o
}

// run requires an exit code, and returns how the hosts stand.
func (s *site) run(code int, args ...string) string {
	s.t.Helper()
	return s.start(args...).finish(code)
}

func (o *operator) said() string {
	text, err := os.ReadFile(o.stderr)
	require.NoError(o.t, err)
	return string(text)
}

func (o *operator) await(words string) {
	o.t.Helper()
	require.Eventually(o.t, func() bool { return strings.Contains(o.said(), words) }, patience, tick, words)
}

func (o *operator) signal(signal os.Signal) { require.NoError(o.t, o.Process.Signal(signal)) }

func (o *operator) finish(code int) string {
	o.t.Helper()
	statuses := o.statuses()
	require.Equal(o.t, code, o.ProcessState.ExitCode(), "%s\n%s", o.said(), o.stdout.String())
	return statuses
}

// statuses waits for the run to end, and returns such as "changed refused:busy".
func (o *operator) statuses() string {
	o.t.Helper()
	defer time.AfterFunc(patience, func() { _ = o.Process.Kill() }).Stop()
	_ = o.Wait() // the exit code is the caller's business
	var report struct {
		Hosts []struct{ Status, Reason string }
	}
	require.NoError(o.t, json.Unmarshal([]byte(o.stdout.String()), &report), o.said())
	var words []string
	for _, host := range report.Hosts {
		words = append(words, strings.TrimSuffix(host.Status+":"+host.Reason, ":"))
	}
	return strings.Join(words, " ")
}

// awaitDeadMark waits until no host is busy.
func (s *site) awaitDeadMark() {
	s.t.Helper()
	for deadline := time.Now().Add(patience); strings.Contains(s.start("plan").statuses(), "busy"); time.Sleep(10 * tick) {
		require.True(s.t, time.Now().Before(deadline), "the mark lives on")
	}
}

func marked(host *sshtest.Host) bool {
	_, err := os.Stat(filepath.Join(host.Home, ".sub/rolling"))
	return err == nil
}
