package remote

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/local"
)

// Endpoint is where ssh would dial for a target.
type Endpoint struct {
	Host string
	Port int
	// Proxied is whether a jump host or a ProxyCommand does the dialling.
	Proxied bool

	family string // "4", "6", or "" for either
}

// Locate asks ssh's config where a target is, without contacting it.
func (d *Dialer) Locate(target Target) (Endpoint, error) {
	host, err := d.resolver.resolve(target, d.flags)
	if err != nil {
		return Endpoint{}, err
	}
	return host.endpoint(), nil
}

func (s *settings) endpoint() Endpoint {
	return Endpoint{
		Host: s.hostname, Port: s.number("port"), Proxied: s.get("proxyjump") != "" || s.get("proxycommand") != "",
		family: map[string]string{"inet": "4", "inet6": "6"}[s.get("addressfamily")],
	}
}

// Addresses looks the host's name up.
func (e Endpoint) Addresses(ctx context.Context) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(e.Host); err == nil {
		return []netip.Addr{address.Unmap()}, nil
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip"+e.family, e.Host)
	if others := e.secondOpinion(ctx, err); others != nil {
		return others, nil
	}
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	return addresses, err
}

func (e Endpoint) dial(ctx context.Context, dialer *net.Dialer) (net.Conn, error) {
	port := strconv.Itoa(e.Port)
	conn, err := dialer.DialContext(ctx, "tcp"+e.family, net.JoinHostPort(e.Host, port))
	for _, address := range e.secondOpinion(ctx, err) {
		if conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.String(), port)); err == nil {
			break
		}
	}
	return conn, err
}

// secondOpinion asks the C library, as ssh does, about a name that Go could not
// find. A static binary knows only /etc/hosts and DNS: not mDNS, LDAP or libvirt.
func (e Endpoint) secondOpinion(ctx context.Context, failure error) (addresses []netip.Addr) {
	if _, isLookup := errors.AsType[*net.DNSError](failure); !isLookup {
		return nil
	}
	database := "ahosts"
	if e.family != "" {
		database += "v" + e.family
	}
	output, _ := local.Command{Args: []string{"getent", database, e.Host}, Timeout: DefaultTimeout}.Output(ctx) // then the failure stands
	for line := range strings.Lines(string(output.Stdout)) {
		text, _, _ := strings.Cut(line, " ")
		if address, err := netip.ParseAddr(text); err == nil && strings.Contains(line, " STREAM") {
			addresses = append(addresses, address.Unmap())
		}
	}
	return addresses
}
