package config

import (
	"cmp"
	"slices"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
)

// FactSchema describes the hosts that an expression over the file's facts reads.
func (f *File) FactSchema() *expr.Schema {
	types := map[string]string{}
	for _, fact := range f.Facts {
		types[fact.Name] = string(fact.Type)
	}
	return expr.FactSchema(types).Confined(f.confined)
}

// buildConditions reads the keys that say where a step runs, and with what.
func (b *builder) buildConditions(step *provision.StepSpec, table *document.Node) {
	step.When, step.Parallel, step.Fleet = table.Text("when"), table.Integer("parallel"), table.Text("scope") == "fleet"
	needsInventory := step.Fleet
	check := func(what string, source *document.Node, condition bool) {
		if b.stepSchema == nil {
			b.stepSchema = b.FactSchema()
		}
		if compiled, err := b.stepSchema.Compile(source.AsText(), condition); err != nil {
			b.mistakes.Add(source.At, "step %s: %s: %w", step.Name, what, err)
		} else if compiled.Hosts {
			needsInventory, b.hostsReader = true, cmp.Or(b.hostsReader, step.Name)
		}
	}
	if step.When != "" {
		check("when", table.Get("when"), true)
	}
	for name, value := range table.Get("let").Entries {
		if step.Let == nil {
			step.Let = map[string]string{}
		}
		step.Let[name] = value.AsText()
		b.checkName(name, value)
		check("let "+name, value, false)
		if slices.Contains(step.Secrets, name) {
			b.mistakes.Add(value.At, "step %s has %s both in its secrets and in its let", step.Name, name)
		}
	}
	if step.Fleet && step.Repeatable {
		b.mistakes.Add(table.Get("scope").At, `step %s has scope = "fleet", which only a once-step can; to repeat a step on one host, choose that with when`, step.Name)
	}
	if needsInventory && b.InventoryStep == "" {
		b.InventoryStep = step.Name
	}
}

// CheckTestNames refuses a test that names a var or a group which no host has.
func (f *File) CheckTestNames(tests *query.Suite, known *value.Names) error {
	if tests == nil {
		return nil
	} else if name, err := tests.CheckNames(known); err != nil {
		return document.Errorf(f.root.Get("test").Get(name).At, "test %s: %w", name, err)
	}
	return nil
}
