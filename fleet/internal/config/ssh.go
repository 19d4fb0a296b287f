package config

import (
	"fmt"
	"os"

	"github.com/sub/sub/remote"
)

func (b *builder) buildSSH(table *node) {
	b.SSH = SSH{
		Parallel: table.integer("parallel"), Reconnect: table.duration("reconnect"), Wait: table.duration("wait"),
		Sudo: b.command(table.get("sudo_command")), OpenSSH: table.text("client") == "openssh", NoShell: table.text("shell") == "none",
	}
	if table.get("timeout").written() {
		b.SSH.Timeout = table.duration("timeout")
	}
	if user := table.text("user"); placeholder.MatchString(user) {
		b.mistakes.add(table.get("user").at, "user %s is not expanded; write the account's name, or leave it to ssh's config", user)
	}
	for _, key := range [][2]string{{"user", "-l"}, {"port", "-p"}, {"identity", "-i"}, {"jump", "-J"}} {
		if value := table.get(key[0]); value != nil {
			b.SSH.Flags = b.SSH.Flags.Then(b.flags(value.at, key[1], fmt.Sprint(value.value)))
		}
	}
	b.SSH.Flags = b.SSH.Flags.Then(b.options(table.get("opts")))
}

func (b *builder) flags(at Position, args ...string) remote.Flags {
	flags, err := remote.ParseFlags(args...)
	if err != nil {
		b.mistakes.add(at, "%w", err)
	}
	return flags
}

// options reads a list such as ["-l deploy", "-o", "ConnectTimeout=5"].
func (b *builder) options(list *node) remote.Flags {
	if list == nil {
		return remote.Flags{}
	}
	var args []string
	for _, item := range list.items {
		words, err := splitWords(valueOf[string](item), os.Getenv)
		if err != nil {
			b.mistakes.add(item.at, "opts: %s cannot be split as a shell would: %w", item.describe(), err)
		}
		args = append(args, words...)
	}
	return b.flags(list.at, args...)
}

// hostScript is script for what a host is sent, which is in the host's own language if it has no shell.
func (b *builder) hostScript(what string, value *node) string {
	if b.SSH.NoShell {
		return valueOf[string](value)
	}
	return b.script(what, value)
}

// checkNoShell refuses what a host without a shell cannot do.
func (b *builder) checkNoShell() {
	if !b.SSH.NoShell {
		return
	}
	const because = `, and [ssh] has shell = "none"; `
	if table := b.root.get("provision"); table != nil {
		b.mistakes.add(table.at, "steps and their ledger need a shell"+because+"such a file has only facts and tests, so remove [provision]")
	}
	if wait := b.root.get("ssh").get("wait"); b.SSH.Wait > 0 {
		b.mistakes.add(wait.at, "wait needs a shell to tell that a host is up"+because+"use sub test --retry instead")
	}
	for name, fact := range b.root.get("query").entries {
		if fact.boolean("sudo") {
			b.mistakes.add(fact.get("sudo").at, "fact %s has sudo = true"+because+"log in as an account that may run it", name)
		}
	}
	for _, stage := range b.root.list("collect") {
		if stage.text("type") == "fil/ssh" && !stage.get("cmd").written() {
			b.mistakes.add(stage.at, "fil/ssh would send the shell's true"+because+"give it a cmd that the hosts know")
		}
	}
}
