package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/inventory"
)

func (o Options) checkHostPatterns() error {
	patterns := splitList(o.HostPatterns)
	if o.HostPatterns != nil && len(patterns) == 0 {
		return badInput("-H names no host")
	}
	for _, pattern := range patterns {
		if _, err := inventory.CountPattern(pattern); err != nil {
			return badInput("-H: %w", err)
		}
	}
	return nil
}

// splitList reads an option that takes several values, between commas or repeated.
func splitList(values []string) []string {
	var items []string
	for _, value := range values {
		depth := 0 // a comma within {a,b} is the pattern's own
		items = append(items, strings.FieldsFunc(value, func(r rune) bool {
			depth += map[rune]int{'{': 1, '}': -1}[r]
			return depth == 0 && slices.Contains([]rune(", \t\n"), r)
		})...)
	}
	return items
}

// ErrNoHosts is wrapped by Open's error if the inventory is empty.
var ErrNoHosts = errors.New("there are no hosts")

func (f *Fleet) collectOptions() inventory.Options {
	file := f.file.config
	return inventory.Options{
		Dir: file.Dir, FS: file.FS, Scope: f.scope, Dialer: f.dialer.Waiting(nil), Reachable: f.options.Reachable,
		Parallel: f.parallel(), Warn: f.warn, OnSecret: f.learnSecretVar,
	}
}

func (f *Fleet) findHosts(ctx context.Context, given []inventory.Host) (err error) {
	file, options := f.file.config, f.collectOptions()
	switch {
	case f.options.Hosts != nil:
		f.found = &inventory.Inventory{Hosts: given}
	case f.options.HostPatterns != nil:
		f.found, err = inventory.Collect(ctx, []inventory.Stage{inventory.FromList{Patterns: splitList(f.options.HostPatterns)}}, options)
	default:
		f.found, err = inventory.Collect(ctx, file.Collect, options)
		err = file.Locate(err)
	}
	if err != nil {
		return err
	}
	for _, filter := range f.found.Filters {
		f.raise(Event{Kind: Filtered, Filter: f.masker().filtering(filter)})
	}
	if len(f.found.Hosts) == 0 {
		return fmt.Errorf("%w: %s", ErrNoHosts, f.whyEmpty())
	}
	f.warnOfHostVars()
	f.all = f.scope.Apply(f.found.Hosts)
	return nil
}

func (f *Fleet) whyEmpty() string {
	switch {
	case f.options.Hosts != nil:
		return "the list that was given is empty"
	case f.options.HostPatterns == nil && len(f.file.config.Collect) == 0:
		return fmt.Sprintf("add a [[collect]] stage to %s, or name some with -H", f.file.config.Path)
	case slices.ContainsFunc(f.found.Filters, func(filter inventory.Filtering) bool { return filter.Judged > 0 }):
		return "the filters dropped them all; -v shows why"
	}
	return "the generators gave none"
}

// among returns a function that tells the names of these hosts from others.
func among(hosts []inventory.Host) func(name string) bool {
	names := make(map[string]bool, len(hosts))
	for _, host := range hosts {
		names[host.Name] = true
	}
	return func(name string) bool { return names[name] }
}
