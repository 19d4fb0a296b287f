package standin

import (
	"context"
	"fmt"
	"hash/crc32"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// Network is what stand-ins may reach.
type Network string

// The networks.
const (
	Fenced    Network = "fenced" // each other, and what a fence lets through
	Open      Network = "open"   // whatever the engine lets them
	NoNetwork Network = "none"
)

// A site has one of the small subnets of 198.18.0.0/16. That is set aside for tests, so its route hides no real host from this machine.
const (
	subnetBits    = 27
	subnets       = 1 << (subnetBits - 16)
	subnetsToTry  = 16
	nowhereToFind = "198.19.255.254"
)

func subnet(number uint32) netip.Prefix {
	offset := number % subnets << (32 - subnetBits)
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 18, byte(offset >> 8), byte(offset)}), subnetBits)
}

// createNetwork gives each place its address. The engine refuses a subnet that is in use.
func (s *Site) createNetwork(ctx context.Context) (err error) {
	if s.Network == NoNetwork {
		s.assignAddresses(netip.MustParseAddr("127.0.0.0"))
		return nil
	}
	first := crc32.ChecksumIEEE([]byte(s.Subject)) % subnets
	for n, tries := uint32(0), 0; n < subnets && tries < subnetsToTry; n++ {
		if candidate := subnet(first + n); !slices.ContainsFunc(s.Production, candidate.Contains) {
			tries++
			create := []string{"network", "create", "--driver", "bridge", "--label", label, "--subnet", candidate.String(), s.id.String()}
			if _, err = s.Engine.run(ctx, append(create, s.Engine.only(Podman, "--disable-dns")...)...); err == nil { // they have a hosts file
				s.assignAddresses(candidate.Addr())
				return nil
			}
		}
	}
	if err == nil {
		return fmt.Errorf("the inventory has addresses throughout %s/16, where the stand-ins would have theirs", subnet(0).Addr())
	}
	return fmt.Errorf("cannot make a network for the stand-ins: %w\nif they can do without, set network = \"none\" in [rehearse]", err)
}

func (s *Site) assignAddresses(base netip.Addr) {
	address := base.Next() // the gateway's
	for _, p := range s.places {
		address = address.Next()
		p.address = address
	}
}

var notInHostname = regexp.MustCompile(`[^A-Za-z0-9.-]+`)

// hostname is the host's name, as far as a kernel and an engine take it.
func (h Host) hostname() string {
	const longest = 63
	name := strings.Trim(notInHostname.ReplaceAllString(h.Name, "-"), ".-")
	if name == "" {
		return "host"
	}
	return name[:min(len(name), longest)]
}

// hostsFile returns a stand-in's /etc/hosts.
func (s *Site) hostsFile(own *place) string {
	lines := []string{"127.0.0.1\tlocalhost", "::1\tlocalhost ip6-localhost ip6-loopback"}
	for _, p := range s.places {
		names := []string{p.hostname()}
		for _, alias := range p.Aliases {
			if _, notAddress := netip.ParseAddr(alias); notAddress != nil && !strings.ContainsAny(alias, "@: \t\n#") && !slices.Contains(names, alias) {
				names = append(names, alias)
			}
		}
		if p == own || s.Network != NoNetwork {
			lines = append(lines, p.address.String()+"\t"+strings.Join(names, " "))
		}
	}
	for _, name := range s.Unresolved {
		lines = append(lines, nowhereToFind+"\t"+name)
	}
	return strings.Join(lines, "\n") + "\n"
}
