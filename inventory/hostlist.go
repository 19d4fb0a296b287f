package inventory

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sub/sub/remote"
)

// hostList keeps each host once, where it first appeared.
type hostList struct {
	hosts []Host
	index map[remote.Target]int
}

// canonicalName is the same for names that differ only in case or brackets.
func canonicalName(name string) remote.Target {
	target, err := remote.ParseTarget(name)
	if err != nil {
		target.Host = name
	}
	target.Host = strings.ToLower(target.Host)
	return target
}

func (l *hostList) add(host Host) error {
	key := canonicalName(host.Name)
	position, repeated := l.index[key]
	if !repeated && key.Port != 0 { // the same port may have come from a column
		position, repeated = l.index[remote.Target{User: key.User, Host: key.Host}]
		repeated = repeated && l.hosts[position].Target.Port == key.Port
	}
	if !repeated {
		if len(l.hosts) == MaxHosts {
			return errTooManyHosts
		}
		if l.index == nil {
			l.index = map[remote.Target]int{}
		}
		l.index[key], l.hosts = len(l.hosts), append(l.hosts, host)
		return nil
	}
	first := &l.hosts[position]
	if key.Port == 0 && host.Target.Port != 0 && host.Target.Port != first.Target.Port {
		key.Port = host.Target.Port // from a column; two ports are two hosts
		host.Name = key.String()
		return l.add(host)
	}
	hasAddress := func(h Host) bool { return !strings.EqualFold(h.Target.Host, key.Host) }
	if hasAddress(*first) && hasAddress(host) && first.Target.Host != host.Target.Host {
		return fmt.Errorf("%s has two addresses, %s and %s", host.Name, first.Target.Host, host.Target.Host)
	}
	if err := host.Vars.checkBooleans(first.Vars); err != nil {
		return fmt.Errorf("%s: %w", host.Name, err)
	}
	if !hasAddress(*first) && hasAddress(host) {
		first.Target.Host = host.Target.Host
	}
	first.Target.User = cmp.Or(first.Target.User, host.Target.User)
	first.Vars, first.Groups = host.Vars.Under(first.Vars), joinGroups(first.Groups, host.Groups)
	return nil
}

func (l *hostList) drop(reasons []string) []Dropped {
	var dropped []Dropped
	before := l.hosts
	l.hosts, l.index = nil, map[remote.Target]int{}
	for i, host := range before {
		if reasons[i] != "" {
			dropped = append(dropped, Dropped{host.Name, reasons[i]})
			continue
		}
		l.index[canonicalName(host.Name)], l.hosts = len(l.hosts), append(l.hosts, host)
	}
	return dropped
}
