package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/internal/value"
)

// collector is what Collect has found so far.
type collector struct {
	Options
	stages  []Stage
	all     hostList
	filters []Filtering
	// unfit are the entries that stop the run, unless a fil/match drops them.
	unfit  []unfitEntry
	warned map[string]bool
	// names are those of every entry so far, kept or not.
	names *value.Names
}

type unfitEntry struct {
	Host
	err *StageError
	// unreadable are the vars by which no filter can judge it.
	unreadable []string
}

func (c *collector) warnOnce(topic, format string, args ...any) {
	if c.Warn != nil && !c.warned[topic] {
		c.warned[topic] = true
		c.Warn(fmt.Sprintf(format, args...))
	}
}

func asMatch(stage Stage) (IfMatch, bool) {
	if pointer, ok := stage.(*IfMatch); ok {
		return *pointer, true
	}
	match, ok := stage.(IfMatch)
	return match, ok
}

func (c *collector) matchFollows(index int) bool {
	return slices.ContainsFunc(c.stages[index+1:], func(stage Stage) bool {
		_, ok := asMatch(stage)
		return ok
	})
}

func (c *collector) read(ctx context.Context, index int, source reader) error {
	text, vars, groups := source.origin()
	groups = joinGroups(groups, nil)
	replaced := maps.Clone(c.Scope.Defaults.Under(vars))
	for name := range c.Scope.Overrides { // what an entry says of those does not count
		delete(replaced, name)
	}
	mayBeDropped := c.matchFollows(index)
	c.names.Add(vars, groups)
	return source.read(ctx, c.Options, func(found entry) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		own := found.Vars
		fault := cmp.Or(found.fault, replaced.checkBooleans(own), replaced.parseData(own))
		c.names.Add(own, nil)
		found.Vars, found.Groups = vars.Under(own), groups
		found.origins = []origin{{fmt.Sprintf("%s:%d", text, found.line), own}}
		if fault == nil {
			fault = c.all.add(found.Host)
		}
		if fault == nil {
			c.warnOfSpellings(text, found)
			return nil
		} else if !mayBeDropped || errors.Is(fault, errTooManyHosts) {
			return fault
		} else if len(c.unfit) == MaxHosts {
			return errTooManyHosts
		}
		found.Name = cmp.Or(found.Name, fmt.Sprintf("%s:%d", text, found.line))
		err := &StageError{index, c.stages[index].Type(), withLocation(text, &lineError{found.line, fault})}
		c.unfit = append(c.unfit, unfitEntry{found.Host, err, append(replaced.notBooleans(own), replaced.dataAsText(own)...)})
		return nil
	})
}

func (c *collector) warnOfSpellings(text string, found entry) {
	for _, name := range slices.Sorted(maps.Keys(found.respelled)) {
		if number, isVar := found.Vars[name]; isVar {
			c.warnOnce("spelling "+name, "%s:%d: %s is the number %s, which steps and templates get as %s; to keep its spelling, put it in quotes",
				text, found.line, name, found.respelled[name], value.Format(number))
		}
	}
}

func (c *collector) filter(ctx context.Context, stage Stage, work filter) error {
	if err := c.checkReads(work); err != nil {
		return err
	}
	reasons, err := applyFilter(ctx, c.Options, c.Scope.Apply(c.all.hosts), work)
	if err != nil {
		return err
	}
	done := Filtering{stage.Type(), len(reasons), c.all.drop(reasons)}
	if match, ok := asMatch(stage); ok {
		excused := c.dropUnfit(match)
		done.Judged, done.Dropped = done.Judged+len(excused), append(done.Dropped, excused...)
	}
	c.filters = append(c.filters, done)
	return nil
}

// dropUnfit keeps an entry that the expression cannot judge, since its own fault says more.
func (c *collector) dropUnfit(match IfMatch) (dropped []Dropped) {
	hosts := make([]Host, len(c.unfit))
	for i, unfit := range c.unfit {
		hosts[i] = unfit.Host
	}
	holds, err := match.judge(c.Scope.Apply(hosts))
	if err != nil {
		return nil
	}
	var kept []unfitEntry
	for i, unfit := range c.unfit {
		if keep, err := holds(i); keep || err != nil || slices.ContainsFunc(unfit.unreadable, match.mentions) {
			kept = append(kept, unfit)
		} else {
			dropped = append(dropped, Dropped{unfit.Name, expressionIsFalse})
		}
	}
	c.unfit = kept
	return dropped
}

// checkVars looks for strings that stand in for booleans, where no table gave them.
func (c *collector) checkVars() error {
	for _, host := range c.all.hosts {
		if err := host.Vars.checkBooleans(c.Scope.Overrides); err != nil {
			return fmt.Errorf("--var: on %s, %w", host.Name, err)
		}
		for _, name := range c.Scope.Defaults.notBooleans(host.Vars) {
			if _, overridden := c.Scope.Overrides[name]; !overridden {
				c.warnOnce("boolean "+name, "the var %s is true or false, but %s has a string for it, which a template takes for true", name, host.Name)
			}
		}
	}
	return nil
}
