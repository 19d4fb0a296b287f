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

const demoSteps = `[vars]
release = "1"

[provision]
gen = "web-1"
state_dir = "~/ledger"

[[provision.cmds]]
name = "make-site"    # runs once
cmd = "mkdir site"

[[provision.cmds]]
name = "page"         # runs again if its file would differ
repeatable = true
files = [{ content = "release {{ .vars.release }}\n", dest = "site/index.html", template = true }]
`

const demoTests = `
[query]
page = "cat site/index.html"

[test]
serves_the_release = 'host.page == "release " + host.vars.release'
three_hosts = "len(hosts) == 3"
`

const demoChange = `
[[provision.cmds]]
name = "add-robots"
cmd = "echo 'User-agent: *' > site/robots.txt"

[provision.rollout]
batches = [1, "100%"]
verify = true
`

const demoTask = `
[[task.backup.cmds]]
name = "copy"
cmd = 'cp -R site "site-$SUB_TASK_ID"'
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
	t.say("Steps are plain shell, and files, in sub.toml:")
	t.quote(demoSteps)
	t.command("provision")
	t.say("Each host has recorded its steps, so none runs twice.")
	t.command("provision")

	t.say("Facts are shell output, and tests are expressions over them:")
	t.quote(demoTests)
	t.command("test")

	changed := t.preamble + strings.Replace(demoSteps, `release = "1"`, `release = "2"`, 1) + demoTests + demoChange
	t.write(fleet.DefaultFile, changed)
	t.say("To change a server, append a step. This goes out with release 2, to a canary first.")
	t.quote(demoChange)
	t.command("plan")
	t.command("provision")

	t.say("An edit by hand is drift, which the next run repairs.")
	t.command("exec", "--limit", "web2", "--", "echo oops > site/index.html")
	t.command("status")
	t.command("provision")

	t.write(fleet.DefaultFile, changed+demoTask)
	t.say("A task is a runbook. Its steps run once on each host for each id.")
	t.quote(demoTask)
	t.command("run", "backup", "--id", "monday")
	t.say("That is all, and nothing of it is left. Next: sub init for your own servers, sub add for\n# recipes, and sub rehearse to try a change on containers.")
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
	t.Printer.Raw("$ sub " + remote.Quote(args...) + "\n")
	if code := t.run(args); t.stopped() {
		t.err = fleet.ErrInterrupted
	} else if code != 0 {
		t.err = fmt.Errorf("the demo stopped: sub %s exited with status %d", args[0], code)
	}
}
