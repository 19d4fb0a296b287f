package config

import (
	"fmt"
	"os"

	"github.com/sub/sub/remote"
)

func (b *builder) buildSSH(table *node) {
	b.SSH = SSH{
		Parallel: table.integer("parallel"), Reconnect: table.duration("reconnect"), Wait: table.duration("wait"),
		Sudo: b.command(table.get("sudo_command")), OpenSSH: table.text("client") == "openssh",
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
