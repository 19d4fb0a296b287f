package program

import (
	"errors"
	"maps"
	"slices"

	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/param"
)

// Unknown is what a plan must do without, since it will be known only once other things have been made.
// A step that reads any of it is not judged, and no other is affected. See value.Unknown for vars.
type Unknown struct {
	Secrets []string
	// Steps names those of which only the name and the place are known.
	Steps []string
	// Hosts is whether the fleet has more than it was given.
	Hosts bool
}

// IsZero reports whether everything is known.
func (u Unknown) IsZero() bool { return len(u.Secrets)+len(u.Steps) == 0 && !u.Hosts }

// TextIsUnknown reports whether the step only stands in for one.
func (b *Binding) TextIsUnknown(s *Step) bool { return slices.Contains(b.inputs.Unknown.Steps, s.Name) }

func unknownVars(hosts ...inventory.Host) []string {
	names := map[string]bool{}
	for _, host := range hosts {
		for name, each := range host.Vars {
			if value.IsUnknown(each) {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// readsVar reports whether the step plainly reads a var of its host.
func (s *Step) readsVar(name string) bool {
	isParam := func(p param.Param) bool { return p.Name == name && s.takesFromVar(p) }
	return s.words[name] || s.templateVars[name] || slices.Contains(s.shellVars, name) || slices.ContainsFunc(s.Params, isParam) || s.expressionNames(name)
}

func (s *Step) expressionNames(name string) bool {
	return slices.ContainsFunc(slices.Concat(s.Conditions, s.Lets), func(e Expression) bool { return e.NamesVar(name) })
}

// awaited says what a step plainly reads that is not known, or gives "". The vars are the host's unknown ones.
func (b *Binding) awaited(s *Step, vars []string) string {
	unknown := b.inputs.Unknown
	if b.TextIsUnknown(s) {
		return "a part of it"
	} else if i := slices.IndexFunc(vars, s.readsVar); i >= 0 {
		return "the var " + vars[i]
	} else if i := slices.IndexFunc(b.unknownInFleet, s.expressionNames); i >= 0 && s.namesFleet {
		return "the var " + b.unknownInFleet[i]
	} else if i := slices.IndexFunc(unknown.Secrets, func(name string) bool { return slices.Contains(s.allSecrets(), name) }); i >= 0 {
		return "the secret " + unknown.Secrets[i]
	} else if unknown.Hosts && (s.Fleet || s.namesFleet || slices.ContainsFunc(s.listed.uploads, (*Upload).readsHosts)) {
		return "the whole fleet"
	}
	return ""
}

// awaitedIn is awaited for what only a rendering or an evaluation has come upon.
func awaitedIn(err error) string {
	if broken, is := errors.AsType[value.Broken](err); is && broken.Unknown != "" {
		return "the var " + broken.Unknown
	}
	return ""
}

// putOff leaves a step unjudged, unless its When is false whatever is yet to be known.
func (b *Binding) putOff(s *Step, awaited string) error {
	if len(s.Conditions) > 0 && !s.Fleet && !s.Conditions[0].Hosts {
		if holds, err := b.byInventory(s, s.Conditions[0]); err == nil && holds == false {
			return b.choose(s, Choice{Skipped: true})
		}
	}
	return b.choose(s, Choice{Later: true, Awaits: awaited})
}
