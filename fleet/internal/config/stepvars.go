package config

import (
	"maps"
	"slices"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/inventory"
)

// stepsThrough returns the steps up to and including the named one; for "", all of them.
func (f *File) stepsThrough(last string) []*document.Node {
	steps := f.steps
	if i := slices.IndexFunc(steps, func(step *document.Node) bool { return step.Text("name") == last }); i >= 0 {
		return steps[:i+1]
	}
	return steps
}

// CheckStepVars refuses a name in a step's vars that neither the file nor any of the
// hosts has, since the step would miss every change of the var that was meant.
func (f *File) CheckStepVars(hosts []inventory.Host, through string) error {
	var mistakes Error
	for _, step := range f.stepsThrough(through) {
		for _, item := range step.List("vars") {
			name := item.AsText()
			has := func(host inventory.Host) bool { _, found := host.Vars[name]; return found }
			switch known := slices.Concat(f.ownVarNames(), step.Get("let").Names(), f.paramNames(step), []string{"SUB_HOST"}); {
			case slices.Contains(known, name) || slices.ContainsFunc(hosts, has):
			case f.root.Get("secrets").Get(name) != nil || slices.Contains(f.Supplied, name):
				mistakes.Add(item.At, "step %s lists %s in its vars, and that is a secret; list it in its secrets", step.Text("name"), name)
			default:
				for _, host := range hosts {
					known = slices.AppendSeq(known, maps.Keys(host.Vars))
				}
				slices.Sort(known)
				mistakes.Add(item.At, "step %s lists the var %s, which neither [vars] nor any host has%s", step.Text("name"), name, suggest.Hint(name, slices.Compact(known)))
			}
		}
	}
	return mistakes.OrNil()
}

func (f *File) ownVarNames() []string {
	names := slices.Collect(maps.Keys(f.overrides))
	for _, table := range f.varTables() {
		names = append(names, table.Names()...)
	}
	return names
}
