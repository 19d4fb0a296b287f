package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// Host is a server that a program gives in place of the file's [[collect]].
type Host struct {
	Name string
	// Address is such as 192.0.2.7 or deploy@example.org:2222. If it is empty, Name is.
	Address string
	// User and Port, if set, win over the address's.
	User string
	Port int
	// Vars hold what JSON can.
	Vars map[string]any
	// Groups are for Options.Limit, expressions and templates.
	Groups []string
	// HostKey, if set, is the only key accepted for it: "ssh-ed25519 AAAA...".
	HostKey string
}

func isNoWord(name string) bool {
	return name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) || plaintext.Escape(name) != name
}

func (h Host) resolve() (host inventory.Host, err error) {
	if slices.ContainsFunc(h.Groups, func(group string) bool { return isNoWord(group) || strings.ContainsAny(group, "{}") }) {
		return host, errors.New("each of its groups must be one word, without a comma or braces")
	}
	host.Groups = slices.Compact(slices.Sorted(slices.Values(h.Groups)))
	if isNoWord(h.Name) {
		return host, errors.New("its name must be one word, without a comma")
	}
	if h.Port < 0 || h.Port > 65535 {
		return host, errors.New("its port must be from 1 to 65535")
	}
	if host.Target, err = remote.ParseTarget(cmp.Or(h.Address, h.Name)); err != nil {
		return host, err
	}
	host.Name, host.Target.User, host.Target.Port = h.Name, cmp.Or(h.User, host.Target.User), cmp.Or(h.Port, host.Target.Port)
	text, err := json.Marshal(h.Vars) // which leaves only the types that an inventory has
	if err != nil {
		return host, fmt.Errorf("vars: %w", err)
	}
	vars, err := jsonvalue.Parse(text)
	host.Vars, _ = vars.(map[string]any)
	return host, cmp.Or(err, host.Target.Check())
}

func (o Options) givenHosts() ([]inventory.Host, map[remote.Target]string, error) {
	if len(o.Hosts) > inventory.MaxHosts {
		return nil, nil, badInput("more than the limit of 262,144 hosts")
	}
	var hosts []inventory.Host
	keys, seen := map[remote.Target]string{}, map[string]bool{}
	for _, given := range o.Hosts {
		host, err := given.resolve()
		switch pinned := keys[host.Target]; {
		case err != nil:
			return nil, nil, badInput("host %.120q: %w", given.Name, err)
		case seen[strings.ToLower(host.Name)]:
			return nil, nil, badInput("host %s is given twice", host.Name)
		case given.HostKey != "" && pinned != "" && pinned != given.HostKey:
			return nil, nil, badInput("host %s: %s is given two host keys", host.Name, host.Target)
		case given.HostKey != "":
			keys[host.Target] = given.HostKey
		}
		hosts, seen[strings.ToLower(host.Name)] = append(hosts, host), true
	}
	return hosts, keys, nil
}

// acceptedKeys takes a name that no given host has for an address.
func (o Options) acceptedKeys() map[remote.Target]string {
	if len(o.AcceptedKeys) == 0 {
		return nil
	}
	given, _, _ := o.givenHosts() // Validate has accepted them
	keys, named := map[remote.Target]string{}, choose.Among(given)
	for name, key := range o.AcceptedKeys {
		if target, err := remote.ParseTarget(name); err == nil && !named(name) {
			keys[target] = key
		}
	}
	for _, host := range given {
		if key, accepted := o.AcceptedKeys[host.Name]; accepted {
			keys[host.Target] = key
		}
	}
	return keys
}

func (o Options) checkHostPatterns() error {
	patterns := option.Split(o.HostPatterns)
	if o.HostPatterns != nil && len(patterns) == 0 {
		return badInput("%s names no host", option.Hosts)
	}
	for _, pattern := range patterns {
		if _, err := inventory.CountPattern(pattern); err != nil {
			return badInput("%s: %w", option.Hosts, err)
		}
	}
	return nil
}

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
