package inventory

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/value"
)

// checkReads refuses a filter that would not read what the hosts say of themselves.
func (c *collector) checkReads(stage Stage) error {
	if len(c.all.hosts) == 0 {
		return nil
	}
	switch work := stage.(type) {
	case IfMatch:
		program, err := expr.InventorySchema().Compile(work.Expression, true)
		if err == nil {
			err = program.CheckNames(c.names)
		}
		if err != nil {
			return err
		}
		return c.Scope.CheckNotHidden(c.all.hosts, program.NamesVar)
	case IfSSH:
		return c.checkScriptReads(work.Script)
	case IfCommand:
		return c.checkScriptReads(work.Script)
	}
	return nil
}

func (c *collector) checkScriptReads(script string) error {
	read := shellvar.Read(script)
	for _, host := range c.Scope.Apply(c.all.hosts) {
		if err := host.Vars.CheckGiven(read); err != nil {
			return fmt.Errorf("%s: %w", host.Name, err)
		}
	}
	return c.Scope.CheckNotHidden(c.all.hosts, func(name string) bool { return slices.Contains(read, name) })
}

// CheckNotHidden refuses an override that hides, from what is to choose among some hosts, a
// var of their own that it reads. Every host would then seem to be one that is wanted.
func (s Scope) CheckNotHidden(hosts []Host, reads func(name string) bool) error {
	for _, name := range slices.Sorted(maps.Keys(s.Overrides)) {
		hasOwn := func(host Host) bool { return host.Vars[name] != nil }
		differs := func(host Host) bool { same, _ := value.Equal(host.Vars[name], s.Overrides[name]); return !same }
		if !reads(name) || !slices.ContainsFunc(hosts, hasOwn) {
			continue
		} else if i := slices.IndexFunc(hosts, differs); i >= 0 {
			where := option.Where.With(fmt.Sprintf("host.vars.%s == %s", name, plaintext.CompactJSON(s.Overrides[name])))
			return value.Unfit("%s %s hides each host's own %[2]s, which this reads, so it could not tell %s from the others\n"+
				"%[1]s sets a var on every host; to choose hosts, write instead:%[4]s", option.Var, name, hosts[i].Name, where)
		}
	}
	return nil
}

func (f IfMatch) mentions(name string) bool { return shellvar.Mentions(f.Expression, name) }
