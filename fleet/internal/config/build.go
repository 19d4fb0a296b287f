package config

import (
	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/query"
)

// builder makes a File of a tree that has the right shape, and finds the
// mistakes that a shape cannot.
type builder struct {
	*File
	mistakes Error
	listed   int // hosts in every gen/list so far
	// stepSchema is for the steps' expressions, once one has needed it.
	stepSchema *expr.Schema
}

func (b *builder) build(overrides []Override) {
	b.checkRehearse()
	if b.IsEstate() {
		b.checkEstate()
		return
	}
	if b.useRecipes(); len(b.mistakes) > 0 { // their steps would only seem to have others
		return
	}
	b.buildSSH(b.root.Get("ssh"))
	for _, stage := range b.root.List("collect") {
		b.Collect = append(b.Collect, b.stage(stage))
	}
	b.buildVars(overrides)
	b.buildFacts()
	b.Tests = query.NewSuite(b.Facts, b.confined)
	for name, test := range b.root.Get("test").Entries {
		if err := b.Tests.Add(name, test.AsText()); err != nil {
			b.mistakes.Add(test.At, "test %s: %w", name, err)
		}
	}
	if table := b.root.Get("provision"); table != nil {
		b.buildProvision(table)
	}
	b.buildTasks()
	b.makeHarmless()
	b.checkNoShell()
	b.checkSpelling()
}

func (b *builder) buildFacts() {
	for name, value := range b.root.Get("query").Entries {
		if query.Reserved(name) {
			b.mistakes.Add(value.At, "a fact cannot be called %q: every host has a name, a gen and vars already", name)
			continue
		}
		command := value
		if value.Kind == document.Table {
			command = value.Get("cmd")
		}
		b.Facts = append(b.Facts, query.Fact{
			Name: name, Script: b.hostScript("fact "+name, command),
			Type: query.Type(value.Text("type")), Sudo: value.Boolean("sudo"), Timeout: value.Duration("timeout"),
			Secret: value.Boolean("secret"),
		})
	}
}
