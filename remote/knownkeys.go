package remote

import "github.com/sub/sub/remote/internal/hostkeys"

// KnowsKeys reports of each target whether a host key is on record for it, and so a machine
// is expected there. It contacts none.
func (d *Dialer) KnowsKeys(targets []Target) ([]bool, error) {
	if len(targets) == 0 {
		return nil, nil
	}
	store, err := hostkeys.NewStore(hostkeys.Options{KnownHosts: d.options.KnownHosts, Pinned: d.options.HostKeys, Accepted: d.options.AcceptedKeys})
	if err != nil {
		return nil, err
	}
	known := make([]bool, len(targets))
	for i, target := range targets {
		own := d.via(target)
		settings, err := own.resolver.Resolve(withoutVia(target), own.flags)
		if err != nil {
			return nil, err
		}
		known[i] = store.Knows(settings)
	}
	return known, nil
}
