package remote

import (
	"fmt"
	"strings"

	"github.com/sub/sub/remote/internal/endpoint"
)

// Endpoint is where ssh would dial for a target. It has the field Port, and
// Proxied, which is whether a jump host or a ProxyCommand does the dialling.
//
// Its method Addresses resolves the host's name. That leaves out the addresses that
// [Options.AllowAddress] refuses, and fails with [AddressRefused] if none is left.
type Endpoint = endpoint.Endpoint

// Locate asks ssh's config where a target is, without contacting it.
func (d *Dialer) Locate(target Target) (Endpoint, error) {
	d = d.via(target)
	host, err := d.resolver.Resolve(withoutVia(target), d.flags)
	if err != nil {
		return Endpoint{}, err
	}
	return endpoint.Of(host, d.options.addressRules()), nil
}

// Machine is the same for targets that ssh's config leads to one server, whichever account they log in to. It contacts none.
func (d *Dialer) Machine(target Target) string {
	d = d.via(target)
	host, err := d.resolver.Resolve(Target{User: target.User, Host: target.Host, Port: target.Port}, d.flags)
	if err != nil { // which its login will report
		return fmt.Sprintln(target.Host, target.Port)
	}
	anyAccount := strings.NewReplacer("%%", "%%", "%r", "", "%C", "")
	return fmt.Sprintln(strings.ToLower(host.Hostname), host.Get("port"), host.Expand(anyAccount.Replace(host.Get("proxyjump")+" "+host.Get("proxycommand"))))
}
