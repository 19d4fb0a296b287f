package app

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/sshtest"
	"github.com/sub/sub/remote"
)

const demoSteps = `[provision]
gen = "web-2"
state_dir = "~/ledger"

[[provision.cmds]]
name = "make-site"
cmd = "mkdir site"

[[provision.cmds]]
name = "write-page"
cmd = 'echo "hello from $SUB_HOST" > site/index.html'
`

const demoAppended = `
[[provision.cmds]]
name = "add-robots"
cmd = "echo 'User-agent: *' > site/robots.txt"
`

const demoTests = `
[query]
pages = { cmd = "ls site 2>/dev/null | wc -l", type = "int" }

[test]
two_pages = "host.pages == 2"
three_hosts = "len(hosts) == 3"
`

// tour is the demo's script, and what it needs to follow it.
type tour struct {
	*App
	dir      string
	preamble string // how to reach the hosts
	run      func(args []string) int
	err      error
}

// Demo runs real commands against hosts inside this process. The command
// function is given the folder to work in, and returns the exit code.
func (a *App) Demo(ctx context.Context, command func(ctx context.Context, dir string, args []string) int) error {
	dir, err := os.MkdirTemp("", "sub-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	hosts, err := sshtest.Start(dir, "web1", "web2", "web3")
	if err != nil {
		return err
	}
	defer hosts.Close()

	t := &tour{App: a, dir: dir, run: func(args []string) int { return command(ctx, dir, args) }}
	table := "host,address\n"
	for _, host := range hosts.Hosts {
		table += host.Name + "," + host.Address + "\n"
	}
	t.write("hosts.csv", table)
	flags, _ := json.Marshal(remote.Quote(hosts.Flags()...)) // a JSON string is a TOML one too
	t.preamble = fmt.Sprintf("[ssh]\nopts = [%s]\n[[collect]]\ntype = 'gen/file'\npath = 'hosts.csv'\n", flags)
	t.show()
	if t.err != nil {
		return t.err
	}
	return a.verdict(nil)
}

func (t *tour) show() {
	t.write(fleet.DefaultFile, t.preamble+demoSteps+demoTests)
	t.say("Three SSH hosts are running inside this process, in a temporary folder.")
	t.command("collect")
	if runtime.GOOS != "linux" {
		t.say("Their shells are this machine's, and only Linux can be provisioned. Facts work anywhere:")
		t.command("query")
		return
	}
	t.write("old.toml", t.preamble+strings.Replace(demoSteps, "web-2", "web-1", 1))
	t.say("Steps are plain shell, in sub.toml:")
	t.quote(demoSteps)
	t.command("provision", "--limit", "web1,web2")
	t.say("Each host has recorded its steps, so none runs twice.")
	t.command("provision", "--limit", "web1,web2")

	t.say("An older file builds web3, which then belongs to generation web-1.")
	t.command("provision", "-f", "old.toml", "--limit", "web3")
	t.write(fleet.DefaultFile, t.preamble+demoSteps+demoAppended+demoTests)
	t.say("To change a server, append a step. It runs on this generation's hosts only.")
	t.quote(demoAppended)
	t.command("provision")
	t.command("status")

	t.say("Facts are shell output, and tests are expressions over them:")
	t.quote(demoTests)
	t.command("test")
	t.say("That is all, and nothing of it is left. For your own servers: sub init")
}

func (t *tour) write(name, text string) {
	if t.err == nil {
		t.err = os.WriteFile(filepath.Join(t.dir, name), []byte(text), 0o600)
	}
}

func (t *tour) say(text string) {
	if t.err == nil {
		t.Printer.Raw("\n# " + text + "\n")
	}
}

func (t *tour) quote(text string) {
	for line := range strings.Lines(strings.TrimLeft(text, "\n")) {
		if t.err == nil {
			t.Printer.Raw(strings.TrimRight("#     "+line, " \n") + "\n")
		}
	}
}

func (t *tour) command(args ...string) {
	if t.err != nil {
		return
	}
	t.Printer.Raw("$ sub " + strings.Join(args, " ") + "\n")
	if code := t.run(args); t.stopped() {
		t.err = fleet.ErrInterrupted
	} else if code != 0 {
		t.err = fmt.Errorf("the demo stopped: sub %s exited with status %d", args[0], code)
	}
}
