package rehearsal

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote"
)

// Production gathers every host that a generator lists, whether or not a filter or a limit keeps it. It is safe for concurrent use.
type Production struct {
	mu     sync.Mutex
	seen   map[listed]bool
	listed []listed
}

type listed struct {
	dialer *remote.Dialer
	target remote.Target
}

// Add takes a host, and its file's way of logging in.
func (p *Production) Add(dialer *remote.Dialer, target remote.Target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	target.Refusal = ""
	if p.seen == nil {
		p.seen = map[listed]bool{}
	}
	if host := (listed{dialer, target}); !p.seen[host] {
		p.seen[host], p.listed = true, append(p.listed, host)
	}
}

const lookupsAtOnce = 32

// locate returns the hosts' addresses, both as they are written and as ssh would dial them, and the names that have none here.
func (p *Production) locate(ctx context.Context, lookUp bool) (addresses []netip.Addr, unresolved []string) {
	var mu sync.Mutex
	parallel.Each(lookupsAtOnce, p.listed, func(host listed) {
		var found []netip.Addr
		names := []string{host.target.Host}
		if written, err := netip.ParseAddr(host.target.Host); err == nil {
			found, names = append(found, written.Unmap()), nil
		}
		if lookUp {
			if endpoint, err := host.dialer.Locate(host.target); err == nil {
				dialled, _ := endpoint.Addresses(ctx) // a name without any is pinned instead
				found, names = append(found, dialled...), append(names, endpoint.Host())
				if len(dialled) > 0 {
					names = nil
				}
			}
		}
		mu.Lock()
		defer mu.Unlock()
		if addresses = append(addresses, found...); lookUp {
			unresolved = append(unresolved, names...)
		}
	})
	slices.SortFunc(addresses, netip.Addr.Compare)
	slices.Sort(unresolved)
	return slices.Compact(addresses), slices.Compact(unresolved)
}
