package remote

import "github.com/sub/sub/remote/internal/endpoint"

// Endpoint is where ssh would dial for a target. It has the field Port, and
// Proxied, which is whether a jump host or a ProxyCommand does the dialling.
//
// Its method Addresses resolves the host's name. That leaves out the addresses that
// [Options.AllowAddress] refuses, and fails with [AddressRefused] if none is left.
type Endpoint = endpoint.Endpoint

// Locate asks ssh's config where a target is, without contacting it.
func (d *Dialer) Locate(target Target) (Endpoint, error) {
	host, err := d.resolver.Resolve(target, d.flags)
	if err != nil {
		return Endpoint{}, err
	}
	return endpoint.Of(host, d.options.addressRules()), nil
}
