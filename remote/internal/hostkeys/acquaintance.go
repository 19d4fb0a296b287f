package hostkeys

import (
	"net/netip"
	"slices"

	"github.com/sub/sub/remote/internal/sshconfig"
)

// Knows reports whether a machine is expected at a host, since a key is on record for it. A line with
// wildcards, as an authority's usually is, counts for a name. It says nothing of any one address.
func (s *Store) Knows(host *sshconfig.Settings) bool {
	check := s.CheckFor(host)
	_, notAnAddress := netip.ParseAddr(host.Hostname)
	return check.pinned != nil || check.accepted != nil || slices.ContainsFunc(check.known, func(key trustedKey) bool {
		return key.marker != "@revoked" && (!key.wildcard || notAnAddress != nil)
	})
}
