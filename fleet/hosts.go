package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
)

// ErrNoHosts is wrapped by Open's error if the inventory is empty.
var ErrNoHosts = errors.New("there are no hosts")

func (f *openFile) collectOptions() inventory.Options {
	file := f.file.config
	return inventory.Options{
		Dir: file.Dir, FS: file.FS, Scope: f.scope, Dialer: f.dialer.Waiting(nil), Reachable: f.options.Reachable,
		Parallel: f.parallel(), Warn: f.warn, OnSecret: f.learnSecretVar,
	}
}

func (f *openFile) findHosts(ctx context.Context, given []inventory.Host) (err error) {
	file, options := f.file.config, f.collectOptions()
	switch {
	case f.options.Hosts != nil:
		f.found = &inventory.Inventory{Hosts: given, Names: knownNames(f.scope, given)}
	case f.options.HostPatterns != nil:
		f.found, err = inventory.Collect(ctx, []inventory.Stage{inventory.FromList{Patterns: option.Split(f.options.HostPatterns)}}, options)
	default:
		f.found, err = inventory.Collect(ctx, file.Collect, options)
		if err = file.Locate(err); errors.Is(err, value.ErrUnfit) {
			err = inputError(err)
		}
	}
	if err != nil {
		return err
	}
	f.all = f.scope.Apply(f.found.Hosts)
	f.spareHostNames()
	for _, filter := range f.found.Filters {
		f.raise(Event{Kind: Filtered, Filter: f.masker.Filtering(filter)})
	}
	if len(f.found.Hosts) == 0 {
		return fmt.Errorf("%w: %s", ErrNoHosts, f.whyEmpty())
	}
	f.warnOfUnfitVars()
	return f.checkOverrides()
}

// spareHostNames keeps them whole in messages. Without a secret, there is nothing to keep them from.
func (f *openFile) spareHostNames() {
	if f.masker.Doubt == "" && f.masker.Empty() {
		return
	}
	for _, host := range f.all {
		f.masker.Spare(append(slices.Clip(host.Groups), host.Name, host.Target.Host, host.Target.String())...)
	}
}

func (f *openFile) whyEmpty() string {
	switch {
	case f.options.Hosts != nil:
		return "the list that was given is empty"
	case f.options.HostPatterns == nil && len(f.file.config.Collect) == 0:
		return fmt.Sprintf("add a [[collect]] stage to %s, or name some with %s", f.file.config.Path, option.Hosts)
	case slices.ContainsFunc(f.found.Filters, func(filter inventory.Filtering) bool { return filter.Judged > 0 }):
		return fmt.Sprintf("the filters dropped them all; %s shows why", option.Verbose)
	}
	return "the generators gave none"
}

// HostsReport is what sub collect shows.
type HostsReport struct {
	// Hosts are those that operations act on. They have only their own vars.
	Hosts   []inventory.Host
	Filters []inventory.Filtering
}

// Hosts returns what Open found. It reads no secret and touches no host.
func (f *Fleet) Hosts() *HostsReport {
	if f == nil || f.own == nil {
		return &HostsReport{}
	}
	m, chosen := f.own.masker, choose.Among(f.chosen.hosts)
	report := &HostsReport{Filters: lists.MapOrNil(f.own.found.Filters, m.Filtering)}
	for _, host := range f.own.found.Hosts {
		if chosen(host.Name) {
			host = inventory.Host{Name: host.Name, Target: host.Target, Vars: host.Vars, Groups: slices.Clone(host.Groups)}
			host.Vars, _ = m.Value(map[string]any(host.Vars)).(map[string]any)
			for _, name := range f.own.secretVars {
				if _, has := host.Vars[name]; has {
					host.Vars[name] = mask.Masked // however short it is
				}
			}
			report.Hosts = append(report.Hosts, host)
		}
	}
	return report
}

// MarshalJSON gives the JSON of sub collect.
func (r HostsReport) MarshalJSON() ([]byte, error) {
	type listed struct {
		Name   string         `json:"name"`
		Target string         `json:"target,omitempty"`
		Groups []string       `json:"groups,omitempty"`
		Vars   inventory.Vars `json:"vars"`
	}
	type dropped struct {
		Name string `json:"name"`
		By   string `json:"by"`
		Why  string `json:"why"`
	}
	document := struct {
		Hosts   []listed  `json:"hosts"`
		Dropped []dropped `json:"dropped"`
	}{Dropped: []dropped{}}
	document.Hosts = lists.Map(r.Hosts, func(host inventory.Host) listed {
		entry := listed{Name: host.Name, Groups: host.Groups, Vars: host.Vars}
		if entry.Vars == nil {
			entry.Vars = inventory.Vars{}
		}
		if target := host.Target.String(); target != host.Name {
			entry.Target = target
		}
		return entry
	})
	for _, filter := range r.Filters {
		for _, host := range filter.Dropped {
			document.Dropped = append(document.Dropped, dropped{host.Name, filter.Type, host.Why})
		}
	}
	return marshal(document)
}
