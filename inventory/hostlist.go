package inventory

import (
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

// find returns the host with a canonical name, or nil. A port counts the same in the name and in
// a column, but a host whose name is the same is returned whatever its port.
func (l *hostList) find(name remote.Target, port int) *Host {
	bare, withPort := remote.Target{User: name.User, Host: name.Host}, name
	withPort.Port = port
	if position, listed := l.index[withPort]; listed {
		return &l.hosts[position]
	} else if position, listed := l.index[bare]; listed && (name.Port == 0 || l.hosts[position].Target.Port == name.Port) {
		return &l.hosts[position]
	}
	return nil
}

// add appends a host that is not in the list, under its canonical name.
func (l *hostList) add(name remote.Target, host Host) error {
	if len(l.hosts) == MaxHosts {
		return ErrTooManyHosts
	} else if l.index == nil {
		l.index = map[remote.Target]int{}
	}
	l.index[name], l.hosts = len(l.hosts), append(l.hosts, host)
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
