package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// sink takes what a generator finds.
type sink struct {
	add func(entry) error
	// declare tells of vars and groups that the inventory knows of, though no host may have them.
	declare func(vars map[string]any, groups []string)
	// lose tells of a host that another file's filter has found down.
	lose func(ProbedOut)
	// replaces reports whether a heading is spelt exactly as a var of the file is, such as APP_ENV. The column then sets that too.
	replaces func(heading string) bool
}

// intake brings the entries of one generator into the collector's list.
type intake struct {
	*collector
	index  int // the stage's
	source *source
	// replaced are the vars that an entry's own replace, and whose types they take.
	replaced     Vars
	mayBeDropped bool

	// Of the generator's vars, overruled has the first host on which each lost to an
	// earlier generator's, and reached has those that hold on some host.
	overruled map[string]Host
	reached   map[string]bool
	addedHost bool
}

func (c *collector) generate(ctx context.Context, index int, work generator) error {
	from := work.source()
	from.groups = joinGroups(from.groups, nil)
	defaults := c.withoutOverridden(c.Scope.Defaults)
	if names := defaults.notBooleans(from.vars); names != nil {
		return fmt.Errorf("%s: %w", from.placeOfVar(names[0]), defaults.checkBooleans(from.vars))
	}
	in := &intake{
		collector: c, index: index, source: &from, mayBeDropped: c.matchFollows(index),
		replaced: c.withoutOverridden(defaults.Under(from.vars)), overruled: map[string]Host{}, reached: map[string]bool{},
	}
	c.names.Add(from.vars, from.groups)
	lose := func(out ProbedOut) {
		out.Vars, out.Groups, out.Unmanaged = from.vars.Under(out.Vars), joinGroups(out.Groups, from.groups), from.unmanaged
		c.probedOut = append(c.probedOut, out)
	}
	err := work.generate(ctx, c.Options, sink{declare: c.names.Add, lose: lose, replaces: func(heading string) bool { return in.replaced[heading] != nil }, add: func(found entry) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return in.take(found)
	}})
	if err != nil {
		return err
	}
	return in.checkReach()
}

// withoutOverridden leaves out the vars of which nothing that the inventory says counts.
func (c *collector) withoutOverridden(vars Vars) Vars {
	vars = maps.Clone(vars)
	for name := range c.Scope.Overrides {
		delete(vars, name)
	}
	return vars
}

// take adds an entry to the hosts, or sets it aside if it is unfit and a fil/match may yet drop it.
func (in *intake) take(found entry) error {
	host, own := found.Host, found.Vars
	mention := origin{in.source, found.line, host.Target, own}
	fault := cmp.Or(found.fault, in.replaced.checkBooleans(own))
	if in.source.isTable {
		found.noteNumbersIn(in.replaced.dataAsText(own))
		fault = cmp.Or(fault, in.replaced.parseData(own))
		found.breakRespelled(mention)
	}
	in.names.Add(own, host.Groups)
	in.names.Add(host.inherited, nil)
	host.Vars, host.origins, host.Unmanaged = in.source.vars.Under(own), []origin{mention}, in.source.unmanaged
	if host.Groups == nil {
		host.Groups = in.source.groups
	} else {
		host.Groups = joinGroups(host.Groups, in.source.groups)
	}
	if fault == nil {
		fault = in.list(host)
	}
	if fault == nil || !in.mayBeDropped || errors.Is(fault, ErrTooManyHosts) {
		return fault
	} else if len(in.unfit) == MaxHosts {
		return ErrTooManyHosts
	}
	host.Name = cmp.Or(host.Name, mention.String())
	if found.line == 0 {
		fault = fmt.Errorf("%s: %w", host.Name, fault)
	}
	err := &StageError{in.index, in.stages[in.index].Type(), fmt.Errorf("%s: %w", mention, fault)}
	in.unfit = append(in.unfit, unfitEntry{host, err, append(in.replaced.notBooleans(own), in.replaced.dataAsText(own)...)})
	return nil
}

// list adds a host, or merges it into an earlier mention.
func (in *intake) list(host Host) error {
	name := canonicalName(host.Name)
	earlier := in.all.find(name, host.Target.Port)
	if earlier != nil && isAtAnotherPort(*earlier, host) {
		name.Port = host.Target.Port // from a column; two ports are two hosts
		host.Name, earlier = name.String(), nil
	}
	if earlier == nil {
		in.addedHost = true
		return in.all.add(name, host)
	}
	for shared := range in.source.vars {
		in.noteReach(shared, *earlier, host)
	}
	return earlier.merge(name, host)
}

func isAtAnotherPort(earlier, later Host) bool {
	port := earlier.origins[0].target.Port
	return port != 0 && later.Target.Port != 0 && port != later.Target.Port
}

func (in *intake) noteReach(name string, earlier, later Host) {
	if in.addedHost || in.reached[name] {
		return
	}
	if first, has := earlier.Vars[name]; !has || agree(first, later.Vars[name]) {
		in.reached[name] = true
	} else if _, own := earlier.placeOfVar(name); !own && in.overruled[name].Name == "" {
		in.overruled[name] = earlier
	}
}

// checkReach refuses a var of the generator that earlier generators' vars have kept from all its hosts.
func (in *intake) checkReach() error {
	for _, name := range slices.Sorted(maps.Keys(in.overruled)) {
		if host := in.overruled[name]; !in.addedHost && !in.reached[name] {
			return fmt.Errorf("the var %s at %s reaches no host, since %s keeps the one at %s; put the stage with the exceptions first, or remove one of the two",
				name, in.source.placeOfVar(name), host.Name, host.Origin(name))
		}
	}
	return nil
}
