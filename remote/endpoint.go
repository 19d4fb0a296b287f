package remote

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
)

// Endpoint is where ssh would dial for a target.
type Endpoint struct {
	Host string
	Port int
	// Proxied is whether a jump host or a ProxyCommand does the dialling.
	Proxied bool

	family string        // "4", "6", or "" for either
	rules  *addressRules // nil if there are none
}

// addressRules are Options.AllowAddress and Options.Confined. Endpoint points
// to them so that it stays comparable.
type addressRules struct {
	allow    func(netip.Addr) bool
	confined bool
}

func (r *addressRules) limited() bool { return r != nil && r.allow != nil }

// Locate asks ssh's config where a target is, without contacting it.
func (d *Dialer) Locate(target Target) (Endpoint, error) {
	host, err := d.resolve(target)
	if err != nil {
		return Endpoint{}, err
	}
	return host.endpoint(d.rules), nil
}

func (s *settings) endpoint(rules *addressRules) Endpoint {
	return Endpoint{
		Host: s.Hostname, Port: s.Number("port"), Proxied: s.Get("proxyjump") != "" || s.Get("proxycommand") != "",
		family: map[string]string{"inet": "4", "inet6": "6"}[s.Get("addressfamily")], rules: rules,
	}
}

// Addresses resolves the host's name. It leaves out the addresses that
// Options.AllowAddress refuses, and fails with AddressRefused if that is all.
func (e Endpoint) Addresses(ctx context.Context) ([]netip.Addr, error) {
	addresses, err := e.lookUp(ctx)
	if err != nil || !e.rules.limited() {
		return addresses, err
	}
	var allowed []netip.Addr
	var refused []string
	for _, address := range addresses {
		// Dialling 0.0.0.0 or :: reaches another address: the dialler's own.
		if !address.WithZone("").IsUnspecified() && e.rules.allow(address) {
			allowed = append(allowed, address)
		} else {
			refused = append(refused, address.String())
		}
	}
	if len(allowed) == 0 {
		return nil, &Error{Cause: AddressRefused, Message: "the host's address is not among those allowed", Detail: strings.Join(refused, ", ")}
	}
	return allowed, nil
}

func (e Endpoint) lookUp(ctx context.Context) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(e.Host); err == nil {
		return []netip.Addr{address.Unmap()}, nil
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip"+e.family, e.Host)
	if others := e.lookUpWithGetent(ctx, err); others != nil {
		return others, nil
	}
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	return addresses, err
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// nextAddressAfter is how long a silent address may hold up the host's others.
const nextAddressAfter = 3 * time.Second

// dialAllowed tries each allowed address in turn. It never dials the name,
// which might resolve differently a second time.
func (e Endpoint) dialAllowed(ctx context.Context, dial dialFunc) (net.Conn, error) {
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

// dial connects from this machine.
func (e Endpoint) dial(ctx context.Context, dialer *net.Dialer) (net.Conn, error) {
	if e.rules.limited() {
		return e.dialAllowed(ctx, dialer.DialContext)
	}
	port := strconv.Itoa(e.Port)
	conn, err := dialer.DialContext(ctx, "tcp"+e.family, net.JoinHostPort(e.Host, port))
	for _, address := range e.lookUpWithGetent(ctx, err) {
		if conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.String(), port)); err == nil {
			break
		}
	}
	return conn, err
}

// dialFrom has a jump host connect.
func (e Endpoint) dialFrom(ctx context.Context, jump dialFunc) (net.Conn, error) {
	if e.rules.limited() {
		return e.dialAllowed(ctx, jump)
	}
	return jump(ctx, "tcp", net.JoinHostPort(e.Host, strconv.Itoa(e.Port)))
}

// lookUpWithGetent asks the C library, as ssh does, about a name that Go could not
// find. A static binary knows only /etc/hosts and DNS: not mDNS, LDAP or libvirt.
func (e Endpoint) lookUpWithGetent(ctx context.Context, failure error) (addresses []netip.Addr) {
	if _, isLookup := errors.AsType[*net.DNSError](failure); !isLookup || e.rules != nil && e.rules.confined {
		return nil
	}
	database := "ahosts"
	if e.family != "" {
		database += "v" + e.family
	}
	output, _ := local.Command{Args: []string{"getent", database, e.Host}, Timeout: deadline.Default}.Output(ctx) // the caller then reports its own failure
	for line := range strings.Lines(string(output.Stdout)) {
		text, _, _ := strings.Cut(line, " ")
		if address, err := netip.ParseAddr(text); err == nil && strings.Contains(line, " STREAM") {
			addresses = append(addresses, address.Unmap())
		}
	}
	return addresses
}
