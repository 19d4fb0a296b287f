package choose

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// Limit applies patterns to the hosts, and to those that a filter has dropped. A pattern may leave one of
// those out. One that picks only dropped hosts is an error, since the run would not act on them.
func Limit(hosts, dropped []inventory.Host, patterns []string) (chosen, chosenDropped []inventory.Host, err error) {
	if len(patterns) == 0 {
		return hosts, dropped, nil
	} else if len(dropped) == 0 {
		chosen, err = inventory.Limit(hosts, patterns)
		return chosen, nil, err
	}
	both, err := inventory.Limit(slices.Concat(hosts, dropped), patterns)
	if err != nil {
		return nil, nil, err
	}
	if picks := slices.DeleteFunc(slices.Clone(patterns), isNegation); len(picks) > 0 {
		if _, err := inventory.Limit(hosts, picks); err != nil {
			return nil, nil, fmt.Errorf("%w one of the patterns, but for hosts that a filter has dropped; %s shows why", ErrNoMatch, option.Verbose)
		}
	}
	isDropped := Among(dropped)
	firstDropped := slices.IndexFunc(both, func(host inventory.Host) bool { return isDropped(host.Name) })
	switch firstDropped {
	case -1:
		return both, nil, nil
	case 0:
		return nil, nil, errors.New("no host matches: the patterns after ! leave out all that the filters have kept")
	}
	return both[:firstDropped], both[firstDropped:], nil
}

// MayHoldFor returns those of the dropped hosts that the inventory does not show the condition to be false of.
func (c Condition) MayHoldFor(hosts, dropped []inventory.Host) (open []inventory.Host) {
	both := slices.Concat(hosts, dropped)
	for i, host := range dropped {
		if holds, err := c.holds(both, len(hosts)+i, nil); holds || err != nil {
			open = append(open, host)
		}
	}
	return open
}

// WithKnownKeys tells the machines that a filter has dropped from the empty addresses of a sweep.
func WithKnownKeys(dialer *remote.Dialer, dropped []inventory.ProbedOut) (machines []inventory.ProbedOut, err error) {
	known, err := dialer.KnowsKeys(lists.Map(dropped, func(out inventory.ProbedOut) remote.Target { return out.Target }))
	for i := range known {
		if known[i] {
			machines = append(machines, dropped[i])
		}
	}
	return machines, err
}
