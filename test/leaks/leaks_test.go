// Package leaks plants a secret in every way that one can arrive, and looks for it in all that sub prints.
package leaks

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/sshtest"
	"github.com/sub/sub/remote"
)

func TestMain(m *testing.M) { os.Exit(lab.BuildOnce(m)) }

const fromEnv = "canary&env/1"

// signs are what no output may hold. Every planted secret has the first, and the last is a quote that was left sealed.
var signs = []string{"canary", "CANARY", base64.StdEncoding.EncodeToString([]byte(fromEnv)), url.QueryEscape(fromEnv), "\U000f0000", `\U000f0000`, `\udb80`}

// The steps gather every secret in ~/all. With ~/break, whatever can quote a host then quotes that.
const role = `
[rehearse]
paths = ["/dev/null"]
[vars]
url = "none"
[secrets]
ENV = { env = "PLANTED" }
FILE = { file = "secret.txt" }
LINES = { cmd = "printf 'canary-%s\\n' first second" }
OWN = { cmd = 'echo "canary-of-$SUB_HOST"', per_host = true }
BYTES = { file = "secret.bin" }
[query]
token = { cmd = "cat token", secret = true }
all = "cat all"
failing = "cat all >&2; test ! -e break"
number = { cmd = "if [ -e break ]; then cat all; else echo 1; fi", type = "int" }
[test]
quiet = 'host.all == ""'
alike = 'all(hosts, .all == "")'
wrong = 'int(host.all) == 1'
failing = 'host.failing == ""'
[provision]
gen = "role"
state_dir = "~/ledger"
requires = ["base.toml"]

[[provision.cmds]]
name = "show"
repeatable = true
probe = "test ! -e break"
let = { seen = "host.name + (host.gen == 'role' ? host.all : '')" }
cmd = """
test -e break || exit 0
cat all
eval "false $(tr '\n' ' ' <all)"
"""
[[provision.cmds]]
name = "page"
repeatable = true
files = [{ content = "plain\n", dest = "page" }]
[[provision.cmds]]
name = "derive"
repeatable = true
secrets = ["ENV"]
files = [
  { content = "{{ .secrets.ENV | b64enc }} {{ urlquery .secrets.ENV }} {{ upper .vars.vaulted }} ", dest = "derived", template = true },
  { secret = "BYTES", dest = "bytes" },
]
[[provision.cmds]]
name = "gather"
repeatable = true
secrets = ["ENV", "FILE", "LINES", "OWN"]
let = { part = 'upper(split(host.token, ":")[1])' }
cmd = 'echo "$ENV $FILE $LINES $OWN $part $vaulted $url" | cat - token derived bytes base | tee all'

[task.unordered]
order = "int(host.all)"
cmds = [{ name = "never", cmd = "true" }]
[[task.dump.cmds]]
name = "page"
files = [{ content = "task\n", dest = "page" }]
[[task.dump.cmds]]
name = "dump"
cmd = "cat all; false"
`

const base = `
[secrets]
BASE = { file = "base.txt" }
[provision]
gen = "base"
layer = "base"
state_dir = "~/ledger"
cmds = [{ name = "base", secrets = ["BASE"], cmd = 'echo "$BASE" | tee base' }]
`

type site struct {
	t     *testing.T
	dir   string
	hosts []*sshtest.Host
	env   []string
}

func newSite(t *testing.T) *site {
	lab.NeedLinux(t)
	vault := lab.Need(t, "ansible-vault")
	s := &site{t: t, dir: t.TempDir()}
	servers, err := sshtest.Start(t.TempDir(), "a", "b")
	require.NoError(t, err)
	t.Cleanup(servers.Close)
	s.hosts, s.env = servers.Hosts, append(os.Environ(), "PLANTED="+fromEnv, "SUB_SUDO_PASSWORD=canary-sudo", "LC_ALL=C.UTF-8", "HOME="+s.dir)

	var inventory string
	for _, host := range s.hosts {
		address, port, _ := strings.Cut(host.Address, ":")
		inventory += fmt.Sprintf("%s ansible_host=%s ansible_port=%s\n", host.Name, address, port)
		lab.Write(t, filepath.Join(host.Home, "token"), "user:canary-token-"+host.Name+"\n")
		lab.Write(t, filepath.Join(host.Home, "all"), "")
	}
	reach := fmt.Sprintf("[ssh]\nopts = [%q]\n", remote.Quote(servers.Flags()...))
	for name, text := range map[string]string{
		"sub.toml": role + reach + "[[collect]]\ntype = 'gen/ansible'\npath = 'hosts.ini'\n", "base.toml": base + reach, "hosts.ini": inventory,
		"secret.txt": "canary-file\r\n", "secret.bin": "\xff\xfe-canary-bytes\n", "base.txt": "canary-base",
		"group_vars/all.yml": "vaulted: canary-vault\n", "ansible.cfg": "[defaults]\nvault_password_file = password\n", "password": "pw\n",
	} {
		lab.Write(t, filepath.Join(s.dir, name), text)
	}
	encrypt := exec.CommandContext(t.Context(), vault, "encrypt", "group_vars/all.yml")
	encrypt.Dir, encrypt.Env = s.dir, s.env
	output, err := encrypt.CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, name := range []string{"ansible-inventory", "ansible-vault"} { // each takes a second, and always says the same
		once := fmt.Sprintf("#!/bin/sh\n[ -s \"$0.out\" ] || %s \"$@\" >\"$0.out\"\ncat \"$0.out\"\n", remote.Quote(lab.Need(t, name)))
		require.NoError(t, os.Chmod(lab.Write(t, filepath.Join(s.dir, "bin", name), once), 0o700))
	}
	s.env = append(s.env, "PATH="+filepath.Join(s.dir, "bin")+":"+os.Getenv("PATH"))
	return s
}

// sub returns all that the command prints, having checked that it holds no secret. A watch is ended after its first round.
func (s *site) sub(t *testing.T, args ...string) string {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	defer stop()
	command := exec.CommandContext(ctx, lab.Sub(t), args...)
	output := &watcher{}
	if args[0] == "watch" {
		output.atRound = stop
	}
	command.Dir, command.Env, command.Stdout, command.Stderr = s.dir, s.env, output, output
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	_ = command.Run() // most are meant to fail
	for _, sign := range signs {
		assert.NotContains(t, output.text.String(), sign, "sub %s", args)
	}
	return output.text.String()
}

type watcher struct {
	text    strings.Builder
	atRound func()
}

func (w *watcher) Write(p []byte) (int, error) {
	w.text.Write(p)
	if w.atRound != nil && strings.Contains(w.text.String(), "round") {
		w.atRound()
	}
	return len(p), nil
}

// completions returns the commands, or the values of a flag.
func (s *site) completions(args ...string) (words []string) {
	for line := range strings.Lines(s.sub(s.t, append(append([]string{"__complete"}, args...), "")...)) {
		if word, _, _ := strings.Cut(strings.TrimSpace(line), "\t"); !strings.ContainsAny(word, ": ") {
			words = append(words, word)
		}
	}
	return words
}

// runs has the arguments with which each command is tried, in each of its formats. Those without any read neither file nor host.
var runs = map[string][][]string{
	"provision": {{"-v"}, {"--through", "show", "--note", "for " + fromEnv + " canary-base user:canary-token-a", "--var", "url=db://" + fromEnv}, {"--where", "int(host.all) == 1"}},
	"plan":      {{}, {"--no-secrets"}, {"--through", "page", "--with-required"}},
	"status":    {{}},
	"run":       {{}, {"dump", "--dry-run"}, {"unordered"}},
	"check":     {{}},
	"collect":   {{"--where", `host.failing == ""`}, {}},
	"query":     {{}},
	"test":      {{}},
	"exec":      {{"--", "cat all"}},
	"logs":      {{"gather"}, {"show"}},
	"history":   {{}},
	"fetch":     {{"all", "missing", "--to", "fetched"}},
	"diff":      {{"a", "b"}},
	"render":    {{"--to", "rendered"}},
	"rehearse":  {{}}, // without an image; test/rehearsal has the rest
	"adopt":     {{"--from-gen", "role"}},
	"resolve":   {{"--retry"}},
	"export":    {{}},
	"watch":     {{}},
	"init":      nil, "add": nil, "demo": nil, "schema": nil, "help": nil, "completion": nil, "man": nil,
}

// newBrokenSite has been built, and every host now quotes its secrets wherever it can.
func newBrokenSite(t *testing.T) *site {
	s := newSite(t)
	require.Contains(t, s.sub(t, "provision", "--with-required", "-v"), "2 changed")
	for _, host := range s.hosts {
		all, err := os.ReadFile(filepath.Join(host.Home, "all"))
		require.NoError(t, err)
		require.Equal(t, 11, strings.Count(strings.ToLower(string(all)), "canary")-1, "%s", all)
		lab.Write(t, filepath.Join(host.Home, "all"), string(all)+"canary-sudo\nvisible\n")
		lab.Write(t, filepath.Join(host.Home, "page"), strings.ToValidUTF8(strings.ReplaceAll(string(all), "\xff\xfe-canary-bytes", ""), "")+"visible\n")
		require.NoError(t, os.Chmod(filepath.Join(host.Home, "page"), 0o644))
		lab.Write(t, filepath.Join(host.Home, "break"), "")
	}
	return s
}

// inEveryFormat returns what the command prints in all of them.
func (s *site) inEveryFormat(t *testing.T, args ...string) string {
	t.Helper()
	printed, formats := s.sub(t, args...), s.completions(args[0], "--format")
	for i := 1; i < len(formats); i++ {
		output := s.sub(t, append([]string{args[0], "--format", formats[i]}, args[1:]...)...)
		assert.NotContains(t, output, "--help")
		printed += output
	}
	return printed
}

func TestNoCommandPrintsASecret(t *testing.T) {
	s := newBrokenSite(t)
	// What is no secret is still shown, so the rest is not silent for some other reason.
	for _, args := range [][]string{{"provision"}, {"plan"}, {"query", "--format", "json"}, {"exec", "--", "cat all"}, {"logs", "show"}} {
		require.Contains(t, s.sub(t, args...), "visible", args)
	}
	for _, command := range s.completions() {
		variants, known := runs[command]
		require.True(t, known, "say in runs how to try sub %s", command)
		if variants == nil {
			continue
		}
		t.Run(command, func(t *testing.T) {
			for _, args := range variants {
				s.inEveryFormat(t, append([]string{command}, args...)...)
			}
		})
	}
}

func TestNoEstatePrintsASecret(t *testing.T) {
	s := newBrokenSite(t)
	lab.Write(t, filepath.Join(s.dir, "estate.toml"), "estate.files = ['sub.toml']")
	for command, shows := range map[string]string{
		"check": "base.toml", "collect": "base.toml", "history": "gather", "watch": "round",
		"plan": "visible", "provision": "visible", "status": "drift", "test": "quiet",
	} {
		assert.Contains(t, s.inEveryFormat(t, command, "-f", "estate.toml"), shows, command)
	}
}

func TestNoTaskPrintsASecret(t *testing.T) {
	s := newBrokenSite(t)
	assert.Contains(t, s.inEveryFormat(t, "run", "unordered"), "order cannot be evaluated")
	assert.Contains(t, s.inEveryFormat(t, "run", "dump", "--id", "1", "--dry-run"), "visible")
	assert.Contains(t, s.inEveryFormat(t, "run", "dump", "--id", "1", "-v", "--note", "for "+fromEnv), "visible")
	assert.Contains(t, s.inEveryFormat(t, "logs", "dump"), "visible")
	for _, command := range []string{"status", "provision", "history"} {
		assert.Contains(t, s.inEveryFormat(t, command), "dump", command)
	}
}

func TestWhatCannotBeMaskedIsWithheld(t *testing.T) {
	s := newSite(t)
	require.Contains(t, s.sub(t, "provision", "--with-required"), "2 changed")
	lab.Write(t, filepath.Join(s.dir, "secret.txt"), "rotated")
	assert.Contains(t, s.sub(t, "logs", "gather"), "other secrets than today's, which cannot be masked; to see it all the same: sub logs gather --reveal")

	reveal := exec.CommandContext(t.Context(), lab.Sub(t), "logs", "gather", "--reveal")
	reveal.Dir, reveal.Env = s.dir, s.env
	shown, err := reveal.Output()
	require.NoError(t, err)
	assert.Contains(t, string(shown), "*** canary-file ***")

	s.sub(t, "provision", "--through", "page", "--rerun", "page", "--note", "canary-base user:canary-token-a")
	assert.Contains(t, s.sub(t, "history"), "*** ***")

	for _, host := range s.hosts {
		lab.Write(t, filepath.Join(host.Home, "break"), "")
	}
	for missing, secret := range map[string]string{"secret.txt": "FILE of sub.toml", "base.txt": "BASE of base.toml"} {
		lab.Write(t, filepath.Join(s.dir, "secret.txt"), "canary-file")
		lab.Write(t, filepath.Join(s.dir, "base.txt"), "canary-base")
		require.NoError(t, os.Remove(filepath.Join(s.dir, missing)))
		for _, args := range [][]string{{"provision", "--through", "show", "--format", "json"}, {"test", "--format", "json"}} {
			assert.Contains(t, s.sub(t, args...), "not shown: it may hold the secret "+secret, args)
		}
	}

	// A step that names no Vault var still had them all.
	lab.Write(t, filepath.Join(s.dir, "secret.txt"), "canary-file\r\n")
	lab.Write(t, filepath.Join(s.dir, "base.txt"), "canary-base")
	assert.NotContains(t, s.sub(t, "logs", "show"), "not shown")
	for _, name := range []string{"ansible-inventory.out", "ansible-vault.out"} {
		said, err := os.ReadFile(filepath.Join(s.dir, "bin", name))
		require.NoError(t, err)
		lab.Write(t, filepath.Join(s.dir, "bin", name), strings.ReplaceAll(string(said), "canary-vault", "rotated"))
	}
	assert.Contains(t, s.sub(t, "logs", "show"), "other secrets than today's")
}
