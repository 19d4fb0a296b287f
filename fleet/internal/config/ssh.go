package config

import (
	"fmt"
	"os"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/remote"
)

func (b *builder) buildSSH(table *document.Node) {
	b.SSH = SSH{
		Parallel: table.Integer("parallel"), Reconnect: table.Duration("reconnect"), Wait: table.Duration("wait"),
		Sudo: b.command(table.Get("sudo_command")), OpenSSH: table.Text("client") == "openssh", NoShell: table.Text("shell") == "none",
	}
	if table.Get("timeout").Written() {
		b.SSH.Timeout = table.Duration("timeout")
	}
	if user := table.Text("user"); placeholder.MatchString(user) {
		b.mistakes.Add(table.Get("user").At, "user %s is not expanded; write the account's name, or leave it to ssh's config", user)
	}
	for _, key := range [][2]string{{"user", "-l"}, {"port", "-p"}, {"identity", "-i"}, {"jump", "-J"}} {
		if value := table.Get(key[0]); value != nil {
			b.SSH.Flags = b.SSH.Flags.Then(b.flags(value.At, key[1], fmt.Sprint(value.Value)))
		}
	}
	b.SSH.Flags = b.SSH.Flags.Then(b.options(table.Get("opts")))
}

func (b *builder) flags(at Position, args ...string) remote.Flags {
	flags, err := remote.ParseFlags(args...)
	if err != nil {
		b.mistakes.Add(at, "%w", err)
	}
	return flags
}

// options reads a list such as ["-l deploy", "-o", "ConnectTimeout=5"].
func (b *builder) options(list *document.Node) remote.Flags {
	if list == nil {
		return remote.Flags{}
	}
	var args []string
	for _, item := range list.Items {
		words, err := splitWords(item.AsText(), os.Getenv)
		if err != nil {
			b.mistakes.Add(item.At, "opts: %s cannot be split as a shell would: %w", item.Describe(), err)
		}
		args = append(args, words...)
	}
	return b.flags(list.At, args...)
}

// hostScript is script for what a host is sent, which is in the host's own language if it has no shell.
func (b *builder) hostScript(what string, value *document.Node) string {
	if b.SSH.NoShell {
		return value.AsText()
	}
	return b.script(what, value)
}

// checkNoShell refuses what a host without a shell cannot do.
func (b *builder) checkNoShell() {
	if !b.SSH.NoShell {
		return
	}
	const because = `, and [ssh] has shell = "none"; `
	if table := b.root.Get("provision"); table != nil {
		b.mistakes.Add(table.At, "steps and their ledger need a shell"+because+"such a file has only facts and tests, so remove [provision]")
	}
	if wait := b.root.Get("ssh").Get("wait"); b.SSH.Wait > 0 {
		b.mistakes.Add(wait.At, "wait needs a shell to tell that a host is up"+because+"use sub test --retry instead")
	}
	for name, fact := range b.root.Get("query").Entries {
		if fact.Boolean("sudo") {
			b.mistakes.Add(fact.Get("sudo").At, "fact %s has sudo = true"+because+"log in as an account that may run it", name)
		}
	}
	for _, stage := range b.root.List("collect") {
		if stage.Text("type") == "fil/ssh" && !stage.Get("cmd").Written() {
			b.mistakes.Add(stage.At, "fil/ssh would send the shell's true"+because+"give it a cmd that the hosts know")
		}
	}
}
