package world

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sub/sub/internal/sshtest"
	"github.com/sub/sub/test/stories/internal/site"
)

// World is the hosts and the operator of one story.
type World struct {
	Hosts    []*Host
	Operator *Operator
	Access   site.Access

	dir   string
	fleet *sshtest.Fleet
}

// NewWorld starts blank hosts. Close it before making another.
func (m *Machine) NewWorld(names []string) (_ *World, err error) {
	w := &World{dir: m.path("world")}
	defer func() {
		if err != nil {
			w.Close()
		}
	}()
	if err := os.Mkdir(w.dir, 0o755); err != nil {
		return nil, err
	}
	if w.fleet, err = sshtest.Start(w.dir, names...); err != nil {
		return nil, err
	}
	w.Access = site.Access{
		Addresses: map[string]string{}, Identity: w.fleet.Identity, KnownHosts: w.fleet.KnownHosts, Account: m.account, HasOpenSSH: m.hasSSH,
	}
	for i, server := range w.fleet.Hosts {
		if err := w.addHost(server, ownAddress(i)); err != nil {
			return nil, err
		}
	}
	w.Operator = &Operator{Folder: Folder(filepath.Join(w.dir, "operator")), machine: m}
	return w, errors.Join(w.trustGates(), os.Mkdir(string(w.Operator.Folder), 0o755))
}

// ownAddress returns a loopback address that no other process uses, so that nobody
// can take a host's port while it is down. Process ids have 22 bits.
func ownAddress(host int) string {
	n := os.Getpid()<<2 | host
	return netip.AddrFrom4([4]byte{127, byte(n >> 16), byte(n >> 8), byte(n)}).String()
}

func (w *World) addHost(server *sshtest.Host, address string) error {
	host := &Host{Name: server.Name, Folder: Folder(server.Home), server: server}
	host.gate = &gate{address: net.JoinHostPort(address, fmt.Sprint(w.Access.Port)), to: server.Address, signal: host.Path(CutFile)}
	if err := host.gate.open(); err != nil {
		return err
	}
	w.Hosts = append(w.Hosts, host)
	w.Access.Addresses[host.Name], w.Access.Port = address, int(netip.MustParseAddrPort(host.gate.address).Port())
	return host.Wipe()
}

// trustGates lists each host's key under the address of its gate.
func (w *World) trustGates() error {
	known, err := os.ReadFile(w.fleet.KnownHosts)
	if err != nil {
		return err
	}
	text := string(known)
	for _, host := range w.Hosts {
		text = strings.Replace(text, knownhosts.Normalize(host.server.Address)+" ", knownhosts.Normalize(host.gate.address)+" ", 1)
	}
	return os.WriteFile(w.fleet.KnownHosts, []byte(text), 0o600)
}

// Close stops the hosts, and removes their files.
func (w *World) Close() {
	for _, host := range w.Hosts {
		host.gate.close()
	}
	if w.fleet != nil {
		w.fleet.Close()
	}
	for _, host := range w.Hosts {
		host.Settle()
	}
	_ = os.RemoveAll(w.dir) // if something stays, the next world fails to start
}
