package choose

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
)

// Condition is an expression over a file's hosts and their facts.
type Condition struct {
	*expr.Program
	// Facts are those that it may read.
	Facts  []query.Fact
	source string
}

// Compile returns one whose result must be true or false, if boolean is set.
func Compile(schema *expr.Schema, facts []query.Fact, source string, boolean bool) (Condition, error) {
	compiled, err := schema.Compile(source, boolean)
	if err != nil {
		return Condition{}, err
	}
	return Condition{compiled, slices.DeleteFunc(slices.Clone(facts), func(fact query.Fact) bool { return !compiled.MayRead(fact.Name) }), source}, nil
}

// Asks reports whether only the host itself can tell a field's value.
func (c Condition) Asks(field string) bool {
	return field == "gen" || slices.ContainsFunc(c.Facts, func(fact query.Fact) bool { return fact.Name == field })
}

var errNotAsked = errors.New("the host has not been asked")

// unreadableError is a field that a host did not give.
type unreadableError struct {
	host string
	err  error
}

func (e *unreadableError) Error() string { return e.host + ": " + e.err.Error() }

func (e *unreadableError) Unwrap() error { return e.err }

// Value returns the value for one of the hosts, given what they have said, by name.
func (c Condition) Value(hosts []inventory.Host, index int, said map[string]query.Answers) (any, error) {
	return c.Evaluate(expr.Source{Count: len(hosts), Origin: hosts[index].Origin, Field: func(i int, field string) (any, error) {
		host := hosts[i]
		switch answers, asked := said[host.Name]; {
		case !c.Asks(field):
			return host.Identity().Field(field), nil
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

func (c Condition) holds(hosts []inventory.Host, index int, said map[string]query.Answers) (bool, error) {
	value, err := c.Value(hosts, index, said)
	return value == true, c.concealed(err, said)
}

// concealed seals an error that may hold a fact's value, and withholds one that may hold a secret's.
func (c Condition) concealed(err error, said map[string]query.Answers) error {
	switch _, unreadable := errors.AsType[*unreadableError](err); {
	case err == nil || unreadable || errors.Is(err, errNotAsked) || len(said) == 0:
		return err
	case len(secrets.Facts(c.Facts)) > 0:
		return expr.ErrWithheld
	}
	return errors.New(mask.Quoted(err.Error()).Sealed())
}

func (c Condition) undecided(hosts []string, first error) error {
	var remedy string
	if _, unreadable := errors.AsType[*unreadableError](first); !unreadable {
		first = fmt.Errorf("%s: %w", hosts[0], first)
	} else if !c.Hosts && len(hosts) <= hints.HostsNamed { // a limit hides no host from hosts
		remedy = "\nto go on with the other hosts, add:" + option.Limit.With("!"+strings.Join(hosts, ",!"))
	}
	return fmt.Errorf("cannot tell whether it holds for %s, so nothing was done\n%w%s", plaintext.Some(hosts, 3), first, remedy)
}

// ToAsk returns the hosts whose facts it needs for the chosen ones: none, if the inventory settles it.
func (c Condition) ToAsk(all, chosen []inventory.Host) (open []inventory.Host) {
	for i, host := range indexed(all, chosen) {
		if _, err := c.Value(all, i, nil); errors.Is(err, errNotAsked) {
			open = append(open, host)
		}
	}
	if len(open) > 0 && slices.ContainsFunc(c.FleetFields, c.Asks) {
		return all
	}
	return open
}

// Narrow returns the chosen hosts for which it holds, given what hosts have said, by name.
// It fails if there is one of which it cannot tell.
func (c Condition) Narrow(all, chosen []inventory.Host, said map[string]query.Answers) (kept []inventory.Host, err error) {
	var undecided []string
	var first error
	for i, host := range indexed(all, chosen) {
		if holds, err := c.holds(all, i, said); err != nil {
			undecided, first = append(undecided, host.Name), cmp.Or(first, err)
		} else if holds {
			kept = append(kept, host)
		}
	}
	if first != nil {
		return nil, c.undecided(undecided, first)
	} else if kept == nil {
		return nil, fmt.Errorf("%w %s", ErrNoMatch, strings.TrimSpace(c.source))
	}
	return kept, nil
}

// indexed yields the chosen hosts, each with its index in all.
func indexed(all, chosen []inventory.Host) iter.Seq2[int, inventory.Host] {
	isChosen := Among(chosen)
	return func(yield func(int, inventory.Host) bool) {
		for i, host := range all {
			if isChosen(host.Name) && !yield(i, host) {
				return
			}
		}
	}
}

// Among returns a function that tells the names of these hosts from others.
func Among(hosts []inventory.Host) func(name string) bool {
	names := make(map[string]bool, len(hosts))
	for _, host := range hosts {
		names[host.Name] = true
	}
	return func(name string) bool { return names[name] }
}
