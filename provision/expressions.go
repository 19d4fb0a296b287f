package provision

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// expression is a step's When, or one of its Let.
type expression struct {
	*expr.Lazy
	name   string // of the var; empty for When
	secret bool   // whether it may read a secret fact
	asks   bool   // whether it may read anything that the inventory does not say
}

func (e expression) String() string {
	if e.name == "" {
		return "when"
	}
	return "let " + e.name
}

// expressions is all of a step's.
type expressions struct {
	when []expression // one, or none
	lets []expression
	// facts are those that any of them names.
	facts []query.Fact
	// asksOthers is whether any needs an answer of another host, and namesFleet whether any names hosts.
	asksOthers, namesFleet bool
}

// vocabulary is what a program's expressions may read.
type vocabulary struct {
	schema *expr.Schema
	facts  []query.Fact
	secret []string
}

func newVocabulary(facts []query.Fact) *vocabulary {
	v, types := &vocabulary{}, map[string]string{}
	for _, fact := range facts {
		if query.Reserved(fact.Name) {
			continue
		}
		v.facts, types[fact.Name] = append(v.facts, fact), string(fact.Type)
		if fact.Secret {
			v.secret = append(v.secret, fact.Name)
		}
	}
	v.schema = expr.FactSchema(types)
	return v
}

// asked reports whether only the host itself can give a field.
func (v *vocabulary) asked(field string) bool {
	return !expr.IsIdentity(field) || hasFact(v.facts, field)
}

func hasFact(facts []query.Fact, name string) bool {
	return slices.ContainsFunc(facts, func(fact query.Fact) bool { return fact.Name == name })
}

func identityOf(host inventory.Host) expr.Identity {
	return expr.Identity{Name: host.Name, Address: host.Target.Host, Groups: host.Groups, Vars: host.Vars}
}

func (v *vocabulary) compile(s Step) (all expressions, err error) {
	if v == nil {
		return all, nil
	}
	var fields []string
	add := func(to *[]expression, name, source string) error {
		e := expression{name: name}
		if e.Lazy, err = v.schema.CompileLazy(source, name == ""); err != nil {
			return fmt.Errorf("%s: %w", e, err)
		}
		read := slices.Concat(e.HostFields, e.FleetFields)
		e.secret = slices.ContainsFunc(read, func(field string) bool { return slices.Contains(v.secret, field) })
		e.asks = slices.ContainsFunc(read, v.asked)
		all.asksOthers = all.asksOthers || slices.ContainsFunc(e.FleetFields, v.asked)
		all.namesFleet = all.namesFleet || e.Hosts
		fields, *to = append(fields, read...), append(*to, e)
		return nil
	}
	if s.When != "" {
		if err := add(&all.when, "", s.When); err != nil {
			return all, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Let)) {
		if err := add(&all.lets, name, s.Let[name]); err != nil {
			return all, err
		}
	}
	all.facts = slices.DeleteFunc(slices.Clone(v.facts), func(fact query.Fact) bool { return !slices.Contains(fields, fact.Name) })
	return all, nil
}

// decidedLate reports whether what a host does with the step is known only once it gets there.
func (s *step) decidedLate() bool { return len(s.when)+len(s.lets) > 0 || s.Fleet }

func (s *step) givenSecrets() bool {
	return len(s.Secrets) > 0 || slices.ContainsFunc(s.lets, func(e expression) bool { return e.secret })
}

// checkValue refuses a result that the step could not be given as it is.
func (s *step) checkValue(e expression, value any) error {
	if _, boolean := value.(bool); e.name == "" && !boolean {
		return errors.New("the result is not true or false")
	} else if e.name == "" {
		return nil
	} else if holdsNil(value) {
		return errors.New("the result is nil")
	}
	text := inventory.Vars{e.name: value}.Env()[e.name]
	if holdsNUL(text) {
		return fmt.Errorf("the result %w", errNUL)
	} else if err := remote.CheckVariable(e.name, text); err != nil && s.words[e.name] {
		return fmt.Errorf("%w; give it to a template instead", err)
	}
	return nil
}

// holdsNil looks into lists, where a nil is as a rule a host that lacks a var.
func holdsNil(value any) bool {
	list, _ := value.([]any)
	return value == nil || slices.ContainsFunc(list, holdsNil)
}
