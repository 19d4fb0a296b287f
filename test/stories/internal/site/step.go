package site

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/tree"
)

// What a step's script reads and writes, within its host's home.
const (
	// JournalFile gets "start STEP" and "finish STEP", and "scribble STEP PATH". STEP is as JournalName gives it.
	JournalFile = "story/journal"
	// TrapPrefix and a step's FullName make a file of shell that the step runs after its start, if it exists.
	TrapPrefix = "story/trap."
)

// Step is a step whose script keeps the journal, and writes the values that it got to its effect.
type Step struct {
	// Task is empty for one of a file's own.
	Task, Name        string
	Repeatable, Fleet bool
	// Portable is whether it can be exported, unless it gains a secret.
	Portable bool
	// Scripted is false for a step that has only files.
	Scripted bool
	// Version is in the script's text, and in its effect.
	Version int
	When    *Condition
	// UntilDone gives it a when that holds while its effect is missing, and Probed a probe for the same.
	UntilDone, Probed bool
	// Secret is whether it lists Token, which its script prints and its templates hold.
	Secret  bool
	Entries []*Entry
	// Scribbles is a file of an earlier step, to which the script appends.
	Scribbles string
	Accepts   []string

	words []phrase
	let   *phrase
	dice  dice.Dice
}

func newStep(task, name string, d dice.Dice, earlier []*Step) *Step {
	s := &Step{Task: task, Name: name, Repeatable: task == "" && d.Chance("repeatable", 55), Portable: task == "" && !d.Chance("of host", 70), Version: 1, dice: d}
	s.words = choosePhrases(d, shellPhrases, s.Portable)
	if !s.Portable {
		s.Secret, s.Fleet = d.Chance("secret", 50), !s.Repeatable && d.Chance("fleet", 25)
		if d.Chance("when", 30) {
			s.When = new(dice.Pick(d, "condition", Conditions...))
		}
		if d.Chance("let", 20) {
			s.let = new(dice.Pick(d, "expression", letPhrases...))
		}
		s.UntilDone = s.Repeatable && s.When == nil && d.Chance("until done", 15)
	}
	count := dice.Pick(d, "files", 0, 0, 0, 1)
	if s.Repeatable || task != "" {
		count = dice.Pick(d, "files", 0, 1, 1, 1, 1, 2)
	}
	for i := range count {
		name := fmt.Sprintf("%s-%d", s.FullName(), i)
		s.Entries = append(s.Entries, newEntry(name, d.In(fmt.Sprint("file", i)), s.Portable))
	}
	s.Scripted = !s.Repeatable || count == 0 || s.UntilDone || s.let != nil || !d.Chance("no script", 25)
	s.Probed = s.Repeatable && s.Scripted && d.Chance("probe", 25)
	if s.probesItself() { // it would have to notice a change of what they read
		s.words = nil
	}
	for _, other := range earlier {
		if s.Scripted && other.Repeatable && len(other.Entries) > 0 && d.Chance("scribbles", 20) {
			s.Scribbles = other.Entries[0].Paths()[0]
		}
	}
	if !s.Repeatable && d.Chance("accepts", 5) {
		s.Accepts = []string{"0123456789ab"}
	}
	return s
}

// FullName is one that no other step of the site has.
func (s *Step) FullName() string { return strings.TrimPrefix(s.Task+"-"+s.Name, "-") }

// JournalName returns shell for what the step calls itself in the journal: NAME, or NAME@TASK/ID.
func (s *Step) JournalName() string {
	if s.Task == "" {
		return s.Name
	}
	return s.Name + "@" + s.Task + "/${SUB_TASK_ID-}"
}

// Effect returns the file that the script writes.
func (s *Step) Effect() string { return "out/" + s.FullName() }

// WantEffect returns what the script must write there on a host.
func (s *Step) WantEffect(site *Site, host *Host) string {
	text := fmt.Sprintf("v%d\n", s.Version)
	for _, word := range s.words {
		text += word.want(site, host) + "\n"
	}
	if s.let != nil {
		text += s.let.want(site, host) + "\n"
	}
	return text
}

// Paths returns every file that the step has ever had to do with.
func (s *Step) Paths() []string {
	paths := []string{s.Effect()}
	for _, entry := range s.Entries {
		paths = append(paths, entry.Paths()...)
	}
	return paths
}

// AppliesTo is false where the step's when is false by the host's values.
func (s *Step) AppliesTo(host *Host) bool { return s.When == nil || s.When.Holds(host) }

// Scribble returns the line that a step appends to another's file.
func Scribble(step string) string { return "scribbled by " + step + "\n" }

func (s *Step) uses(secret string) bool {
	if secret == Token {
		return s.Secret
	}
	return slices.ContainsFunc(s.Entries, func(entry *Entry) bool { return entry.Kind == SecretBytes })
}

// listsWord gives the step a secret that is spelt like a host, which must not be masked in hints.
func (s *Step) listsWord() bool { return s.Secret && s.dice.Chance("word", 25) }

func (s *Step) readsJoinKey() bool { return s.let != nil && s.dice.Chance("join key", 40) }

func (s *Step) lenient() bool { return s.dice.Chance("strict", 8) }

func (s *Step) probesItself() bool {
	return s.Scripted && (s.Probed || !s.Repeatable) && s.dice.Chance("probe_self", 15)
}

// script uses only builtins, since forks are most of a story's time.
func (s *Step) script() string {
	lines := []string{fmt.Sprintf("echo start %s >>%s", s.JournalName(), JournalFile)}
	if s.probesItself() {
		lines = slices.Insert(lines, 0, fmt.Sprintf(`if [ -n "$SUB_PROBE" ]; then [ -e %s ] || exit 1; exit 0; fi`, s.Effect()))
	}
	if s.dice.Chance("#!", 15) {
		lines = slices.Insert(lines, 0, dice.Pick(s.dice, "interpreter", "#!/bin/sh", "#!/usr/bin/env sh"))
	}
	if s.Secret {
		lines = append(lines, `echo "the token is $TOKEN"`)
		for _, entry := range s.Entries {
			if entry.Kind == Template {
				lines = append(lines, fmt.Sprintf(`while read -r line; do echo "$line"; done <'%s'`, entry.path))
			}
		}
	}
	if s.readsJoinKey() {
		lines = append(lines, `echo "joining with $loud" >/dev/stderr`)
	}
	trap := fmt.Sprintf("[ ! -e %s ] || . ./%[1]s", TrapPrefix+s.FullName())
	if s.lenient() {
		trap += " || exit"
	}
	effect := fmt.Sprintf(`printf '%%s\n' v%d`, s.Version)
	for _, word := range s.words {
		effect += ` "` + word.source + `"`
	}
	if s.let != nil {
		effect += ` "$derived"`
	}
	lines = append(lines, trap, effect+" >"+s.Effect())
	if s.Scribbles != "" {
		lines = append(lines, fmt.Sprintf("if [ -f '%s' ]; then echo %s >>'%[1]s'; echo scribble %[3]s '%[1]s' >>%[4]s; fi",
			s.Scribbles, strings.TrimSpace(Scribble(s.JournalName())), s.JournalName(), JournalFile))
	}
	return strings.Join(append(lines, fmt.Sprintf("echo finish %s >>%s\n", s.JournalName(), JournalFile)), "\n")
}

func (w *writer) cmds(steps []*Step) (tables tree.List) {
	for _, step := range steps {
		tables = append(tables, w.step(step))
	}
	return tables
}

func (w *writer) step(s *Step) tree.Table {
	t := keys{tree.Table{"name": tree.Text(s.Name)}, s.dice}
	if s.Scripted && w.Spelling.Chance("script of "+s.FullName(), 20) {
		t.Table["script"] = w.add("scripts/"+s.FullName()+".sh", s.script())
	} else if s.Scripted {
		t.Table["cmd"] = tree.Text(s.script())
	}
	t.setIf(s.Repeatable, "repeatable", tree.Bool(true))
	t.setIf(s.Fleet, "scope", tree.Text("fleet"))
	t.setIf(s.Probed && !s.probesItself(), "probe", tree.Text("[ -e "+s.Effect()+" ]"))
	t.setIf(s.probesItself(), "probe_self", tree.Bool(true))
	t.setIf(s.UntilDone, "when", tree.Text("!host.has_"+s.Name))
	t.setIf(s.Secret, "secrets", tree.Texts(Token))
	t.setIf(s.listsWord(), "secrets", tree.Texts(Token, "WORD"))
	t.setIf(s.Accepts != nil, "accepts", tree.Texts(s.Accepts...))
	if s.When != nil {
		t.Table["when"] = tree.Text(s.When.Expr)
	}
	if s.let != nil {
		let := keys{Table: tree.Table{"derived": tree.Text(s.let.source)}}
		let.setIf(s.readsJoinKey(), "loud", tree.Text("upper(host.joinkey)"))
		t.Table["let"] = let.Table
	}
	var files tree.List
	for _, entry := range s.Entries {
		files = append(files, w.entry(entry, s))
	}
	t.setIf(files != nil, "files", files)
	s.tune(t)
	if s.dice.Chance("recipe", 20) {
		return w.asRecipe(s, t)
	}
	return t.Table
}

// params are those of every recipe, each with what with may give it. No script reads them.
var params = tree.Table{
	"p_text": tree.Text("it's"), "p_int": tree.Int(1), "p_float": tree.Fraction("1.5"), "p_bool": tree.Bool(true),
	"p_list": tree.Texts("a b"), "p_table": tree.Table{"k": tree.Int(1)},
}

// asRecipe moves some of a step's keys to a recipe.
func (w *writer) asRecipe(s *Step, t keys) tree.Table {
	folder := "recipes/" + s.FullName()
	declared, with := tree.Table{}, keys{tree.Table{}, s.dice}
	for name, value := range params {
		declared[name] = tree.Table{"doc": tree.Text("unused"), "optional": tree.Bool(true)}
		with.maybe(40, name, value)
	}
	recipe := tree.Table{"params": declared}
	for _, key := range []string{"cmd", "probe", "when", "let", "timeout", "retries", "retry_delay"} {
		if t.Table[key] != nil && w.Spelling.Chance(key+" in "+folder, 70) {
			recipe[key] = t.Table[key]
			delete(t.Table, key)
		}
	}
	w.add(folder+"/recipe.toml", tree.TOML(recipe))
	t.Table["use"], t.Table["with"] = tree.Text(folder), with.Table
	return t.Table
}

// tune adds the keys that change how a step is run, and not what it does.
func (s *Step) tune(t keys) {
	if s.Scripted {
		t.setIf(s.lenient(), "strict", tree.Bool(false))
		t.maybe(15, "shell", tree.Text("sh"))
		t.maybe(10, "vars", tree.Texts("ratio"))
	}
	t.maybe(6, "timeout", tree.Text("5m"))
	if t.maybe(12, "retries", tree.Int(1)) {
		t.maybe(40, "retry_delay", tree.Text("1ms"))
	}
	if !s.Fleet {
		t.maybe(12, "parallel", tree.Int(1), tree.Int(2))
		t.maybe(5, "scope", tree.Text("host"))
	}
	if !s.Repeatable {
		t.setIf(s.dice.Chance("says once", 5), "repeatable", tree.Bool(false))
		t.maybe(10, "warn_inputs", tree.Bool(false))
		t.maybe(10, "warn_clone", tree.Bool(false))
	}
}

// InvolvesOtherHosts is true of a fleet step, and of one that reads their facts.
func (s *Step) InvolvesOtherHosts() bool {
	return s.Fleet || s.let != nil && strings.Contains(s.let.source, "hosts")
}
