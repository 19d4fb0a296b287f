package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// ErrNoHosts is wrapped by Open's error if the inventory is empty.
var ErrNoHosts = errors.New("there are no hosts")

func (f *openFile) collectOptions() inventory.Options {
	file := f.file.config
	options := inventory.Options{
		Dir: file.Dir, FS: file.FS, Scope: f.scope, Dialer: f.dialer.Waiting(nil), Reachable: f.options.Reachable,
		Parallel: f.parallel(), Warn: f.warn, OnSecret: f.learnSecretVar, Other: f.borrow,
	}
	if f.options.production != nil {
		options.OnListed = f.fenceOff
	}
	return options
}

// fenceOff keeps a rehearsal's stand-ins from a host.
func (f *openFile) fenceOff(host inventory.Host) { f.options.production.Add(f.dialer, host.Target) }

// findHosts sets found. Filters may read the known names, which may be nil, beside the file's own.
func (f *openFile) findHosts(ctx context.Context, known *value.Names) (err error) {
	switch given, _, _ := f.options.givenHosts(); { // Validate has accepted them
	case f.options.Hosts != nil:
		f.found = &inventory.Inventory{Hosts: given, Names: knownNames(f.scope, given)}
		for i := 0; f.options.production != nil && i < len(given); i++ {
			f.fenceOff(given[i])
		}
	case f.options.HostPatterns != nil:
		f.found, err = inventory.Collect(ctx, []inventory.Stage{inventory.FromList{Patterns: option.Split(f.options.HostPatterns)}}, f.collectOptions())
	default:
		err = f.collect(ctx, known)
	}
	return err
}

// collect runs the file's own stages, unless they have been run for a file that takes its hosts.
func (f *openFile) collect(ctx context.Context, known *value.Names) (err error) {
	file := f.file.config
	if own := f.shared.inventoryOf(file.ID); own != nil {
		f.found, f.secretVars = own.found, slices.Clone(own.secretVars)
		return nil
	}
	options := f.collectOptions()
	options.Known = known
	f.found, err = inventory.Collect(ctx, file.Collect, options)
	if err = file.Locate(err); errors.Is(err, value.ErrUnfit) {
		return inputError(err)
	} else if err != nil {
		return err
	}
	f.shared.keepInventory(file.ID, &ownInventory{f.scope, f.found, f.secretVars})
	f.spareHostNames(f.found.Hosts)
	for _, filter := range f.found.Filters {
		if f.options.standIns == nil || !inventory.Probes(filter.Type) {
			f.raise(Event{Kind: Filtered, Filter: f.masker.Filtering(filter)})
		}
	}
	return nil
}

// readScope reads the file's vars, unless they have been read for a file that takes its hosts.
func (f *openFile) readScope(ctx context.Context) (err error) {
	if own := f.shared.inventoryOf(f.file.config.ID); own != nil {
		f.scope = own.scope
	} else if f.scope, err = f.file.config.Scope(ctx); err != nil {
		return inputError(err)
	}
	return nil
}

// borrow opens a file that a gen/sub names, as far as its hosts.
func (f *openFile) borrow(ctx context.Context, id string) (inventory.Borrowed, error) {
	file := &File{config: f.file.config.Lender(id), confined: f.file.confined}
	lender := &openFile{reachedFile: newReachedFile(file, f.options, f.shared)}
	if err := lender.readScope(ctx); err != nil {
		return inventory.Borrowed{}, err
	} else if err := lender.makeDialer(); err != nil {
		return inventory.Borrowed{}, err
	} else if err := lender.collect(ctx, nil); err != nil {
		return inventory.Borrowed{}, err
	}
	f.addSecretVars(lender.secretVars...)
	return inventory.Borrowed{Inventory: lender.found, Defaults: lender.scope.Defaults, Via: id}, nil
}

// admit sets all, given the hosts with only their own vars.
func (f *openFile) admit(hosts []inventory.Host) {
	f.all = f.scope.Apply(hosts)
	f.shared.logins.AddHosts(f.all)
	f.spareHostNames(f.all)
	f.warnOfUnfitVars()
}

// spareHostNames keeps them whole in messages. Without a secret, there is nothing to keep them from.
func (f *openFile) spareHostNames(hosts []inventory.Host) {
	if f.masker.Doubt == "" && f.masker.Empty() {
		return
	}
	for _, host := range hosts {
		f.masker.Spare(append(slices.Clip(host.Groups), host.Name, host.Target.Host, host.Target.String())...)
	}
}

// knownNames returns the vars and groups of the scope, and of some hosts.
func knownNames(scope inventory.Scope, hosts []inventory.Host) *value.Names {
	names := new(value.Names)
	names.Add(scope.Vars(), nil)
	return addNames(names, hosts)
}

func addNames(names *value.Names, hosts []inventory.Host) *value.Names {
	for _, host := range hosts {
		names.Add(host.Vars, host.Groups)
	}
	return names
}

// warnOfUnfitVars names, once each, the vars that cannot be in the environment. A script that
// plainly reads one is refused; this is for a program that it calls.
func (f *openFile) warnOfUnfitVars() {
	if f.options.Warn == nil {
		return
	}
	unfit := map[string]string{}
	note := func(place string, vars inventory.Vars) {
		for name, text := range vars.Env() {
			if err := cmp.Or(remote.CheckVariable(name, text), shellvar.CheckKept(name)); err != nil && unfit[name] == "" {
				unfit[name] = place + err.Error() + ", so only templates and expressions get it"
			}
		}
	}
	note("", f.scope.Vars())
	for _, host := range f.found.Hosts {
		note(host.Name+": ", host.Vars)
	}
	for _, name := range slices.Sorted(maps.Keys(unfit)) {
		f.warn(unfit[name])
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
	Hosts []inventory.Host
	// Unmanaged names those that are only read.
	Unmanaged []string
	Filters   []inventory.Filtering
}

// Hosts returns what Open found. It reads no secret and touches no host.
func (f *Fleet) Hosts() *HostsReport {
	if f == nil || f.own == nil {
		return &HostsReport{}
	}
	return f.own.describe(f.chosen.hosts)
}

// Hosts is Fleet.Hosts for each file.
func (f *Fleets) Hosts() *ByFile[HostsReport] {
	report := &ByFile[HostsReport]{}
	for i := 0; f != nil && i < len(f.members); i++ {
		m := f.members[i]
		report.Files = append(report.Files, FileReport[HostsReport]{m.Config.Path, m.file.describe(m.chosen.hosts)})
	}
	return report
}

func (f *openFile) describe(hosts []inventory.Host) *HostsReport {
	m, chosen := f.masker, choose.Among(hosts)
	report := &HostsReport{Filters: lists.MapOrNil(f.found.Filters, m.Filtering)}
	for _, host := range f.found.Hosts {
		if host.Unmanaged {
			report.Unmanaged = append(report.Unmanaged, host.Name)
		} else if chosen(host.Name) {
			host.Target.Via = ""
			host = inventory.Host{Name: host.Name, Target: host.Target, Vars: host.Vars, Groups: slices.Clone(host.Groups)}
			host.Vars, _ = m.Value(map[string]any(host.Vars)).(map[string]any)
			for _, name := range f.secretVars {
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
