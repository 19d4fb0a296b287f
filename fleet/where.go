package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// condition is one expression of Options.Where, or a step's let whose value is to be masked.
type condition struct {
	*expr.Lazy
	source string
	facts  []query.Fact // those that it may read
}

func (f *File) conditions(sources []string) (conditions []condition, err error) {
	for _, source := range sources {
		compiled, err := f.compileLazy(source, true)
		if err != nil {
			return nil, badInput("--where: %w\nan expression is such as: host.vars.rack == 7 && \"web\" in host.groups", err)
		}
		conditions = append(conditions, compiled)
	}
	return conditions, nil
}

func (f *File) compileLazy(source string, boolean bool) (condition, error) {
	compiled, err := f.config.FactSchema().CompileLazy(source, boolean)
	if err != nil {
		return condition{}, err
	}
	facts := slices.DeleteFunc(slices.Clone(f.config.Facts), func(fact query.Fact) bool { return !compiled.MayRead(fact.Name) })
	return condition{compiled, source, facts}, nil
}

// asks reports whether only the host itself can tell a field's value.
func (c condition) asks(field string) bool {
	return field == "gen" || slices.ContainsFunc(c.facts, func(fact query.Fact) bool { return fact.Name == field })
}

// checkNames refuses a group or a var that no host has. It is most likely mistyped,
// and a condition such as host.vars.stge != "live" would then hold for every host.
func (c condition) checkNames(hosts []inventory.Host) error {
	groups, vars := map[string]bool{}, map[string]bool{}
	for _, host := range hosts {
		for _, group := range host.Groups {
			groups[group] = true
		}
		for name := range host.Vars {
			vars[name] = true
		}
	}
	for _, group := range c.Groups {
		if !groups[group] && !c.asks("groups") {
			return fmt.Errorf("no host is in the group %q%s", group, suggest.Hint(group, slices.Sorted(maps.Keys(groups))))
		}
	}
	for _, name := range c.Vars {
		if !vars[name] {
			return fmt.Errorf("no host has the var %q%s\nif that is as it should be, write get(host.vars, %[1]q)", name, suggest.Hint(name, slices.Sorted(maps.Keys(vars))))
		}
	}
	return nil
}

var errNotAsked = errors.New("the host has not been asked")

// unreadableError is a field that a host did not give.
type unreadableError struct {
	host string
	err  error
}

func (e *unreadableError) Error() string { return e.host + ": " + e.err.Error() }
func (e *unreadableError) Unwrap() error { return e.err }

// evaluate returns the value for one of the hosts, given what they have said, by name.
func (c condition) evaluate(hosts []inventory.Host, index int, said map[string]query.Answers) (any, error) {
	return c.Evaluate(expr.Source{Count: len(hosts), Field: func(i int, field string) (any, error) {
		host := hosts[i]
		switch answers, asked := said[host.Name]; {
		case !c.asks(field):
			return expr.Identity{Name: host.Name, Address: host.Target.Host, Groups: host.Groups, Vars: host.Vars}.Field(field), nil
		case !asked:
			return nil, errNotAsked
		case answers.Err != nil:
			return nil, &unreadableError{host.Name, answers.Err}
		case answers.Errors[field] != nil:
			return nil, &unreadableError{host.Name, fmt.Errorf("fact %s: %w", field, answers.Errors[field])}
		case field == "gen":
			return answers.Generation, nil
		default:
			return answers.Facts[field], nil
		}
	}}, index)
}

func (c condition) holds(hosts []inventory.Host, index int, said map[string]query.Answers) (bool, error) {
	value, err := c.evaluate(hosts, index, said)
	if _, unreadable := errors.AsType[*unreadableError](err); err != nil && !unreadable && !errors.Is(err, errNotAsked) && len(secretOnes(c.facts)) > 0 {
		return false, expr.ErrWithheld
	}
	holds, isBoolean := value.(bool)
	if err == nil && !isBoolean {
		return false, errors.New("the result is neither true nor false")
	}
	return holds, err
}

// narrow returns the chosen hosts for which a condition holds. It fails if there is
// one of which it cannot tell.
func (f *Fleet) narrow(ctx context.Context, c condition) (kept []inventory.Host, err error) {
	if err := c.checkNames(f.all); err != nil {
		return nil, err
	}
	f.warnOfOverruled(c)
	said, err := f.askFor(ctx, c)
	if err != nil {
		return nil, err
	}
	chosen := among(f.chosen)
	var undecided []string
	var first error
	for i, host := range f.all {
		if !chosen(host.Name) {
			continue
		}
		holds, err := c.holds(f.all, i, said)
		if err != nil {
			if undecided = append(undecided, host.Name); first == nil {
				first = err
			}
		} else if holds {
			kept = append(kept, host)
		}
	}
	if first != nil {
		return nil, c.undecided(undecided, first)
	} else if kept == nil {
		return nil, fmt.Errorf("no host matches %s", strings.TrimSpace(c.source))
	}
	return kept, nil
}

func (c condition) undecided(hosts []string, first error) error {
	var remedy string
	if _, unreadable := errors.AsType[*unreadableError](first); !unreadable {
		first = fmt.Errorf("%s: %w", hosts[0], first)
		if len(c.Vars) > 0 {
			remedy = fmt.Sprintf("\na var that a host lacks is nil; (host.vars.%s ?? VALUE) gives it a default", c.Vars[0])
		}
	} else if !c.Hosts && len(hosts) <= hostsNamed { // a limit hides no host from hosts
		remedy = "\nto go on with the other hosts, add: " + remote.Quote("--limit", "!"+strings.Join(hosts, ",!"))
	}
	return fmt.Errorf("cannot tell whether it holds for %s, so nothing was done\n%w%s", plaintext.Some(hosts, 3), first, remedy)
}

// askFor gathers facts only where the inventory does not settle the condition.
func (f *Fleet) askFor(ctx context.Context, c condition) (map[string]query.Answers, error) {
	if secret := secretOnes(c.facts); f.noSecrets && len(secret) > 0 {
		return nil, badInput("it reads the secret fact %s, which --no-secrets forbids", secret[0].Name)
	}
	var open []inventory.Host
	chosen := among(f.chosen)
	for i, host := range f.all {
		if chosen(host.Name) {
			if _, err := c.holds(f.all, i, nil); errors.Is(err, errNotAsked) {
				open = append(open, host)
			}
		}
	}
	said := map[string]query.Answers{}
	if len(open) == 0 {
		return said, nil
	} else if slices.ContainsFunc(c.FleetFields, c.asks) {
		open = f.all
	}
	if _, err := f.readSecrets(ctx, secretsToMask, lastStep(f.options.For)); err != nil {
		return nil, err
	}
	f.chosenByFacts = true
	for _, answers := range f.gatherWith(ctx, open, c.facts, query.Options{Strict: true}) {
		said[answers.Host.Name] = answers
	}
	return said, ctx.Err()
}

func (f *Fleet) warnOfOverruled(c condition) {
	for _, name := range c.Vars {
		_, overridden := f.scope.Overrides[name]
		if overridden && slices.ContainsFunc(f.found.Hosts, func(host inventory.Host) bool { return host.Vars[name] != nil }) {
			f.warn(fmt.Sprintf("--var %s replaces each host's own %[1]s before --where reads it, so it cannot tell them apart", name))
		}
	}
}
