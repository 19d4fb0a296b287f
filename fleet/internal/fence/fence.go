// Package fence keeps a network namespace from reaching production. It does no I/O: it makes
// a program that loads nftables rules, for a container that has nothing but sh to run.
package fence

import (
	"net/netip"
	"slices"
)

// Fence says where a stand-in may send packets: to any public IPv4 address, and to no other, with these exceptions.
type Fence struct {
	// Production is never reached, whatever the other fields say.
	Production []netip.Addr
	// Peers and Reach are reached on every port, and Resolvers on that of DNS.
	Peers     []netip.Addr
	Reach     []netip.Prefix
	Resolvers []netip.Addr
}

// notPublic holds the IPv4 addresses that mean something else in each network, clouds' metadata services among them.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("10.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("127.0.0.0/8"),
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's
	netip.MustParsePrefix("169.254.0.0/16"),
	netip.MustParsePrefix("172.16.0.0/12"),
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("192.168.0.0/16"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("224.0.0.0/3"),
}

const dnsPort = 53

// rules returns them in order. The first that matches decides.
func (f Fence) rules() []rule {
	rules := []rule{
		{onLoopback(), accept()},
		{notIPv4(), reject()},
		{toProduction(), reject()},
	}
	for _, peer := range f.Peers {
		rules = append(rules, rule{toAddress(peer), accept()})
	}
	for _, resolver := range slices.DeleteFunc(slices.Clone(f.Resolvers), netip.Addr.Is6) {
		rules = append(rules, rule{toAddress(resolver), toPort(tcp, dnsPort), accept()}, rule{toAddress(resolver), toPort(udp, dnsPort), accept()})
	}
	for _, prefix := range f.Reach {
		rules = append(rules, rule{toPrefix(prefix), accept()})
	}
	for _, prefix := range notPublic {
		rules = append(rules, rule{toPrefix(prefix), reject()})
	}
	return append(rules, rule{accept()})
}

// exposed returns the addresses of production that the other rules would let through, each once.
func (f Fence) exposed() []netip.Addr {
	within := func(prefixes []netip.Prefix, address netip.Addr) bool {
		return slices.ContainsFunc(prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
	}
	exposed := slices.DeleteFunc(slices.Clone(f.Production), func(address netip.Addr) bool {
		return address.Is6() || within(notPublic, address) && !within(f.Reach, address) && !slices.Contains(f.Resolvers, address)
	})
	slices.SortFunc(exposed, netip.Addr.Compare)
	return slices.Compact(exposed)
}

// These keep a batch well within a socket's buffer.
const (
	rulesInBatch     = 100
	addressesInBatch = 2000
)

// batches returns what the kernel is sent. The chain drops all that no rule accepts, so half a fence lets less through, not more.
func (f Fence) batches() [][]byte {
	batches := [][]byte{batch(newTable(), newChain(), newProductionSet())}
	for some := range slices.Chunk(f.exposed(), addressesInBatch) {
		batches = append(batches, batch(addToProduction(some)))
	}
	for some := range slices.Chunk(f.rules(), rulesInBatch) {
		var messages []message
		for _, each := range some {
			messages = append(messages, each.message())
		}
		batches = append(batches, batch(messages...))
	}
	return batches
}
