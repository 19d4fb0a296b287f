// Package endpoint finds the addresses of a host, and dials those that are allowed.
package endpoint

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshconfig"
)

// Rules limit how hosts are looked up and where they may be. The zero value allows everything.
type Rules struct {
	// Allow, if set, is asked about each address before it is dialled.
	Allow func(netip.Addr) bool
	// Confined forbids running a program to look a name up.
	Confined bool
}

// Limited reports whether only some addresses are allowed.
func (r Rules) Limited() bool { return r.Allow != nil }

// Endpoint is where ssh would dial for a host.
type Endpoint struct {
	Port int
	// Proxied is whether a jump host or a ProxyCommand does the dialling.
	Proxied bool

	host   string
	family string // "4", "6", or "" for either
	rules  Rules
}

// Of reads a host's endpoint from its settings.
func Of(host *sshconfig.Settings, rules Rules) Endpoint {
	return Endpoint{
		host: host.Hostname, Port: host.Number("port"), Proxied: host.Get("proxyjump") != "" || host.Get("proxycommand") != "",
		family: map[string]string{"inet": "4", "inet6": "6"}[host.Get("addressfamily")], rules: rules,
	}
}

// Host returns the name or the address that would be dialled.
func (e Endpoint) Host() string { return e.host }

// Addresses resolves the host's name. It leaves out the addresses that
// the Rules refuse, and fails with AddressRefused if that is all.
func (e Endpoint) Addresses(ctx context.Context) ([]netip.Addr, error) {
	addresses, err := e.lookUp(ctx)
	if err != nil || !e.rules.Limited() {
		return addresses, err
	}
	var allowed []netip.Addr
	var refused []string
	for _, address := range addresses {
		// Dialling 0.0.0.0 or :: reaches another address: the dialler's own.
		if !address.WithZone("").IsUnspecified() && e.rules.Allow(address) {
			allowed = append(allowed, address)
		} else {
			refused = append(refused, address.String())
		}
	}
	if len(allowed) == 0 {
		return nil, &hosterr.Error{Cause: hosterr.AddressRefused, Message: "the host's address is not among those allowed", Detail: strings.Join(refused, ", ")}
	}
	return allowed, nil
}

func (e Endpoint) lookUp(ctx context.Context) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(e.host); err == nil {
		return []netip.Addr{address.Unmap()}, nil
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip"+e.family, e.host)
	if others := e.lookUpWithGetent(ctx, err); others != nil {
		return others, nil
	}
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	return addresses, err
}

// DialFunc is a way to connect, such as net.Dialer.DialContext.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// nextAddressAfter is how long a silent address may hold up the host's others.
const nextAddressAfter = 3 * time.Second

// dialAllowed tries each allowed address in turn. It never dials the name,
// which might resolve differently a second time.
func (e Endpoint) dialAllowed(ctx context.Context, dial DialFunc) (net.Conn, error) {
	addresses, err := e.Addresses(ctx)
	if err != nil {
		return nil, err
	}
	try := func(ctx context.Context, address netip.Addr) (net.Conn, error) {
		return dial(ctx, "tcp", net.JoinHostPort(address.String(), strconv.Itoa(e.Port)))
	}
	last := len(addresses) - 1
	for _, address := range addresses[:last] {
		brief, cancel := context.WithTimeout(ctx, nextAddressAfter)
		conn, err := try(brief, address)
		cancel()
		if err == nil {
			return conn, nil
		}
	}
	return try(ctx, addresses[last])
}

// Dial connects from this machine.
func (e Endpoint) Dial(ctx context.Context, dialer *net.Dialer) (net.Conn, error) {
	if e.rules.Limited() {
		return e.dialAllowed(ctx, dialer.DialContext)
	}
	port := strconv.Itoa(e.Port)
	conn, err := dialer.DialContext(ctx, "tcp"+e.family, net.JoinHostPort(e.host, port))
	for _, address := range e.lookUpWithGetent(ctx, err) {
		if conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.String(), port)); err == nil {
			break
		}
	}
	return conn, err
}

// DialFrom has a jump host connect.
func (e Endpoint) DialFrom(ctx context.Context, jump DialFunc) (net.Conn, error) {
	if e.rules.Limited() {
		return e.dialAllowed(ctx, jump)
	}
	return jump(ctx, "tcp", net.JoinHostPort(e.host, strconv.Itoa(e.Port)))
}

// lookUpWithGetent asks the C library, as ssh does, about a name that Go could not
// find. A static binary knows only /etc/hosts and DNS: not mDNS, LDAP or libvirt.
func (e Endpoint) lookUpWithGetent(ctx context.Context, failure error) (addresses []netip.Addr) {
	if _, isLookup := errors.AsType[*net.DNSError](failure); !isLookup || e.rules.Confined {
		return nil
	}
	database := "ahosts"
	if e.family != "" {
		database += "v" + e.family
	}
	output, _ := local.Command{Args: []string{"getent", database, e.host}, Timeout: deadline.Default}.Output(ctx) // the caller then reports its own failure
	for line := range strings.Lines(string(output.Stdout)) {
		text, _, _ := strings.Cut(line, " ")
		if address, err := netip.ParseAddr(text); err == nil && strings.Contains(line, " STREAM") {
			addresses = append(addresses, address.Unmap())
		}
	}
	return addresses
}
