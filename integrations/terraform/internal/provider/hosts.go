package provider

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/sub/sub/fleet"
)

// host is an entry of hosts.
type host struct {
	fleet.Host
	instance string
	// known is false while any part of it is known only at apply.
	known bool
}

// readHosts returns them in the order of their names, as Terraform keeps a map.
func readHosts(b block, found *findings) (hosts []host) {
	entries, isMap := b.values["hosts"].(map[string]any)
	if !isMap && b.values["hosts"] != nil {
		found.errorAt(at("hosts"), "Bad hosts", `it must be a map, such as { web1 = { address = "192.0.2.11" } }`)
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		where := at("hosts").key(name)
		h := host{Host: fleet.Host{Name: name}, known: !b.unknownAt(where)}
		settings, isTable := entries[name].(map[string]any)
		if !isTable {
			found.errorAt(where, "Bad host", `it must be an object, such as { address = "192.0.2.11" }`)
		}
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			if wanted := h.set(key, settings[key]); wanted != "" && !b.unknownAt(where.key(key)) {
				found.errorAt(where.key(key), "Bad host", wanted)
			}
		}
		if err := (fleet.Options{Hosts: []fleet.Host{h.Host}}).Validate(); err != nil && h.known {
			found.errorAt(where, "Bad host", err.Error())
		}
		hosts = append(hosts, h)
	}
	return hosts
}

// set returns what is wrong with a setting, or "".
func (h *host) set(key string, value any) (mistake string) {
	text, isText := value.(string)
	if number, isNumber := value.(int); isNumber && (key == "port" || key == "instance") {
		text, isText = strconv.Itoa(number), true
	}
	fits, wanted := isText && text != "", "a string that is not empty"
	switch key {
	case "address": // a cloud gives "" for an address that a machine does not have
		h.Address = text
	case "user":
		h.User = text
	case "host_key":
		h.HostKey = text
	case "instance":
		h.instance = text
	case "port":
		h.Port, _ = strconv.Atoi(text)
		fits, wanted = h.Port > 0, "a number from 1 to 65535"
	case "vars":
		h.Vars, fits = value.(map[string]any)
		wanted = "a map"
	case "groups":
		h.Groups, fits = texts(value)
		wanted = "a list of strings"
	default:
		return fmt.Sprintf("a host has no %q; it takes address, user, port, vars, groups, host_key and instance", key)
	}
	if !fits {
		return "it must be " + wanted
	}
	return ""
}

func texts(value any) (all []string, ok bool) {
	items, ok := value.([]any)
	for _, item := range items {
		text, isText := item.(string)
		all, ok = append(all, text), ok && isText
	}
	return all, ok
}
