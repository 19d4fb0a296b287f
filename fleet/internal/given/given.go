// Package given checks the hosts that a program gives in place of an inventory, and their keys.
package given

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// Host is fleet.Host, which documents its fields.
type Host struct {
	Name, Address, User string
	Port                int
	Vars                map[string]any
	UnknownVars, Groups []string
	HostKey             string
}

// Resolve returns the hosts as an inventory would have them, and the keys that they are pinned to.
func Resolve(all []Host) ([]inventory.Host, map[remote.Target]string, error) {
	if len(all) > inventory.MaxHosts {
		return nil, nil, inventory.ErrTooManyHosts
	}
	var hosts []inventory.Host
	keys, seen := map[remote.Target]string{}, map[string]bool{}
	for _, given := range all {
		host, err := given.resolve()
		switch pinned := keys[host.Target]; {
		case err != nil:
			return nil, nil, fmt.Errorf("host %.120q: %w", given.Name, err)
		case seen[strings.ToLower(host.Name)]:
			return nil, nil, fmt.Errorf("host %s is given twice", host.Name)
		case given.HostKey != "" && pinned != "" && pinned != given.HostKey:
			return nil, nil, fmt.Errorf("host %s: %s is given two host keys", host.Name, host.Target)
		case given.HostKey != "":
			keys[host.Target] = given.HostKey
		}
		hosts, seen[strings.ToLower(host.Name)] = append(hosts, host), true
	}
	return hosts, keys, nil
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
	if host.Vars == nil && len(h.UnknownVars) > 0 {
		host.Vars = inventory.Vars{}
	}
	for _, name := range h.UnknownVars {
		host.Vars[name] = value.Unknown(name)
	}
	return host, cmp.Or(err, host.Target.Check())
}

func isNoWord(name string) bool {
	return name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) || plaintext.Escape(name) != name
}

// KeysByTarget takes keys by the names of hosts. A name that no given host has is taken for an address.
func KeysByTarget(byName map[string]string, given []inventory.Host) map[remote.Target]string {
	if len(byName) == 0 {
		return nil
	}
	keys, named := map[remote.Target]string{}, choose.Among(given)
	for name, key := range byName {
		if target, err := remote.ParseTarget(name); err == nil && !named(name) {
			keys[target] = key
		}
	}
	for _, host := range given {
		if key, accepted := byName[host.Name]; accepted {
			keys[host.Target] = key
		}
	}
	return keys
}
