// Package logins gives the files that are opened together their dialers, and has them share those where they can.
package logins

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// Logins holds the dialers of the open files, and the names of their hosts. It is safe for concurrent use.
type Logins struct {
	common remote.Options
	ways   remote.Ways

	mu      sync.Mutex
	dialers []sharedDialer
	hosts   [][]inventory.Host // of each file that is open
}

// sharedDialer serves the files of one folder that have one [ssh] table.
type sharedDialer struct {
	*remote.Dialer
	file *config.File
}

// New takes the options that no file has a say in. If onNewKey is not nil, it is told of each accepted key under the names of its host.
func New(common remote.Options, onNewKey func(host, key string)) *Logins {
	l := &Logins{common: common}
	l.common.Ways = &l.ways
	if onNewKey != nil {
		l.common.OnNewKey = func(target remote.Target, key string) {
			for _, name := range l.namesAt(target) {
				onNewKey(name, key)
			}
		}
	}
	return l
}

// Dialer returns the file's dialer. Files of one folder with the same [ssh] share it, and so its passphrases and jump hosts.
func (l *Logins) Dialer(file *config.File, sudoPassword string) (dialer *remote.Dialer, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.dialers, func(d sharedDialer) bool { return d.file.Dir == file.Dir && reflect.DeepEqual(d.file.SSH, file.SSH) }); i >= 0 {
		dialer = l.dialers[i].Dialer
	} else if dialer, err = remote.NewDialer(l.optionsFor(file, sudoPassword)); err != nil {
		return nil, err
	} else {
		l.dialers = append(l.dialers, sharedDialer{dialer, file})
	}
	l.ways.Add(file.ID, dialer)
	return dialer, nil
}

func (l *Logins) optionsFor(file *config.File, sudoPassword string) remote.Options {
	options, ssh := l.common, file.SSH
	options.Flags, options.Dir, options.Timeout, options.NoShell = ssh.Flags, file.Dir, ssh.Timeout, ssh.NoShell
	options.Sudo, options.SudoPassword = ssh.Sudo, sudoPassword
	options.OpenSSH = ssh.OpenSSH && options.StandIns == nil // stand-ins need no ssh
	return options
}

// WayFor returns how a required file of an estate logs in to a role's host, as a Target's Via.
func (l *Logins) WayFor(required, role *config.File, host inventory.Host) string {
	switch {
	case required.Bare() && host.Target.Via != "" && role.Bare(): // which has it from its own role
		return host.Target.Via
	case required.Bare():
		return l.ways.Under(cmp.Or(host.Target.Via, role.ID), role.ProvisionFlags)
	case required.HasSSH() || role.Bare():
		return ""
	}
	return host.Target.Via
}

// NewWaiter returns one that tells of each wait under the names of its host.
func (l *Logins) NewWaiter(options remote.WaitOptions, notice func(host, text string)) *remote.Waiter {
	options.Notify = func(target remote.Target, why *remote.Error, left time.Duration) {
		reason, _, _ := strings.Cut(why.Error(), "\n")
		for _, name := range l.namesAt(target) {
			notice(name, fmt.Sprintf("waiting up to %s for the host: %s", left.Round(time.Second), reason))
		}
	}
	return remote.NewWaiter(options)
}

// AddHosts makes the names of a file's hosts known.
func (l *Logins) AddHosts(hosts []inventory.Host) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hosts = append(l.hosts, hosts)
}

// namesAt returns what the first file that has any calls the hosts at a target.
func (l *Logins) namesAt(target remote.Target) (names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := 0; i < len(l.hosts) && names == nil; i++ {
		for _, host := range l.hosts[i] {
			if host.Target.String() == target.String() {
				names = append(names, host.Name)
			}
		}
	}
	if names == nil {
		return []string{target.String()}
	}
	return names
}

// Close ends the connections of all the dialers.
func (l *Logins) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, dialer := range l.dialers {
		dialer.Close()
	}
}
