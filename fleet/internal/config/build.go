package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// builder makes a File of a tree that has the right shape, and finds the
// mistakes that a shape cannot.
type builder struct {
	*File
	mistakes            Error
	confined, anySecret bool
	listed              int // hosts in every gen/list so far
	// stepSchema is for the steps' expressions, once one has needed it.
	stepSchema *expr.Schema
}

func (b *builder) build(overrides []Override) {
	b.buildSSH(b.root.get("ssh"))
	for _, stage := range b.root.list("collect") {
		b.Collect = append(b.Collect, b.stage(stage))
	}
	b.buildVars(overrides)
	b.buildFacts()
	b.Tests = query.NewSuite(b.Facts)
	for name, test := range b.root.get("test").entries {
		if err := b.Tests.Add(name, valueOf[string](test)); err != nil {
			b.mistakes.add(test.at, "test %s: %w", name, err)
		}
	}
	if table := b.root.get("provision"); table != nil {
		b.buildProvision(table)
	}
}

func (b *builder) buildSSH(table *node) {
	b.SSH = SSH{
		Parallel: table.integer("parallel"), Reconnect: table.duration("reconnect"), Wait: table.duration("wait"),
		Sudo: b.command(table.get("sudo_command")), OpenSSH: table.text("client") == "openssh",
	}
	if table.get("timeout").written() {
		b.SSH.Timeout = table.duration("timeout")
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

func splitWords(text string, env func(string) string) ([]string, error) {
	if len(text) > longestWords {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", longestWords)
	}
	var words []*syntax.Word
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return nil, err
		}
		words = append(words, word)
	}
	// Without ProcSubst, the library panics at <(…).
	refuse := func(*syntax.ProcSubst) (string, error) { return "", errors.New("it holds a process substitution") }
	return expand.Fields(&expand.Config{Env: expand.FuncEnviron(env), ProcSubst: refuse}, words...)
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

// command splits the name of a program on the host from its arguments.
func (b *builder) command(value *node) []string {
	if value == nil {
		return nil
	}
	words, err := splitWords(valueOf[string](value), b.noEnvironment)
	if strings.ContainsAny(valueOf[string](value), "$`") || err == nil && len(words) == 0 {
		err = errors.New("it must be a program and its arguments, with nothing to expand")
	}
	if err != nil {
		b.mistakes.add(value.at, "%s: %w", value.describe(), err)
	}
	return words
}

// noEnvironment has no variables. The splitter asks it for "HOME name" before it
// looks ~name up among this machine's accounts, which a confined file may not.
func (b *builder) noEnvironment(variable string) string {
	if account, ok := strings.CutPrefix(variable, "HOME "); ok && b.confined {
		return "~" + account
	}
	return ""
}

func (b *builder) stage(table *node) inventory.Stage {
	var vars inventory.Vars
	if table.get("vars") != nil {
		vars = inventory.Vars{}
	}
	for name, value := range table.get("vars").entries {
		b.checkName(name, value)
		vars[name] = value.data()
	}
	format, groups := inventory.Format(table.text("format")), table.texts("groups")
	command := b.script(table.text("type"), table.get("cmd"))
	switch table.text("type") {
	case "gen/bash":
		return inventory.FromCommand{Script: command, Format: format, Timeout: table.duration("timeout"), Vars: vars, Groups: groups}
	case "gen/list":
		b.checkPatterns(table.list("hosts"))
		return inventory.FromList{Patterns: table.texts("hosts"), Vars: vars, Groups: groups}
	case "gen/file":
		return inventory.FromFile{Path: table.text("path"), Format: format, Vars: vars, Groups: groups}
	case "gen/ansible":
		return inventory.FromAnsible{Path: table.text("path"), Group: table.text("group"), Vars: vars, Groups: groups}
	case "fil/ping":
		return inventory.IfPing{Timeout: table.duration("timeout"), Count: table.integer("count")}
	case "fil/port":
		return inventory.IfPort{Port: table.integer("port"), Timeout: table.duration("timeout")}
	case "fil/ssh":
		return inventory.IfSSH{Script: command}
	case "fil/bash":
		return inventory.IfCommand{Script: command}
	}
	match := inventory.IfMatch{Expression: table.text("expr")}
	if err := match.Check(); err != nil {
		b.mistakes.add(table.get("expr").at, "fil/match: %w", err)
	}
	return match
}

func (b *builder) checkPatterns(patterns []*node) {
	for _, pattern := range patterns {
		count, err := inventory.CountPattern(valueOf[string](pattern))
		if err != nil {
			b.mistakes.add(pattern.at, "gen/list: %w", err)
		}
		before := b.listed
		b.listed += count
		if b.listed > inventory.MaxHosts && before <= inventory.MaxHosts {
			b.mistakes.add(pattern.at, "gen/list: more than the limit of 262,144 hosts")
		}
	}
}

func (b *builder) buildFacts() {
	for name, value := range b.root.get("query").entries {
		if query.Reserved(name) {
			b.mistakes.add(value.at, "a fact cannot be called %q: every host has a name, a gen and vars already", name)
			continue
		}
		command := value
		if value.kind == tableKind {
			command = value.get("cmd")
		}
		b.Facts = append(b.Facts, query.Fact{
			Name: name, Script: b.script("fact "+name, command),
			Type: query.Type(value.text("type")), Sudo: value.boolean("sudo"), Timeout: value.duration("timeout"),
			Secret: value.boolean("secret"),
		})
	}
}

func checkVarName(name string) error {
	return cmp.Or(shellvar.CheckFree(name), remote.CheckVariable(name, ""))
}

func (b *builder) checkName(name string, value *node) {
	if err := checkVarName(name); err != nil {
		b.mistakes.add(value.at, "%w", err)
	}
}

func (b *builder) buildVars(overrides []Override) {
	for _, heading := range []string{"vars", "secrets"} {
		for name, value := range b.root.get(heading).entries {
			b.checkName(name, value)
			sources := slices.DeleteFunc(slices.Clone(value.keys), func(key string) bool { return key == "per_host" })
			if (heading == "secrets" || value.isSource()) && len(sources) != 1 {
				b.mistakes.add(value.at, "%s.%s needs exactly one of env, file and cmd", heading, name)
			} else if heading == "secrets" && b.PerHost(name) && value.get("cmd") == nil {
				b.mistakes.add(value.at, "secrets.%s has per_host, which needs a cmd, since only that is told the host", name)
			}
			if heading == "secrets" && b.root.get("vars").get(name) != nil {
				b.mistakes.add(value.at, "%s is both a var and a secret", name)
			}
			b.script(heading+"."+name, value.get("cmd"))
		}
	}
	for _, name := range b.Supplied {
		if err := checkVarName(name); err != nil {
			b.mistakes.add(b.root.at, "secret: %w", err)
		} else if value := b.root.get("vars").get(name); value != nil {
			b.mistakes.add(value.at, "%s is both a var and a secret", name)
		} else if slices.ContainsFunc(overrides, func(o Override) bool { return o.Name == name }) {
			b.mistakes.add(b.root.at, "%s is both a var and a secret", name)
		}
	}
	b.overrides = inventory.Vars{}
	for _, override := range overrides {
		if secret := b.root.get("secrets").get(override.Name); secret != nil {
			b.mistakes.add(secret.at, "%s is a secret, and a command line is no place for one", override.Name)
		}
		b.overrides[override.Name] = b.override(override)
	}
}

// override returns the value of a --var. A string takes its type later, from
// the var that it replaces on each host.
func (b *builder) override(override Override) any {
	declared := b.root.get("vars").get(override.Name)
	if b.isCUE && declared != nil && declared.kind != textKind { // unified already
		return declared.data()
	} else if value, isData := b.dataOverride(override); isData {
		return value
	}
	switch text := override.Text; {
	case declared == nil:
	case declared.kind == booleanKind && text != "true" && text != "false":
		b.mistakes.add(declared.at, "the var %s is true or false, and cannot be set to %.40q", override.Name, text)
	}
	return override.Text
}
