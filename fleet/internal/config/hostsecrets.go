package config

import (
	"cmp"
	"context"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
)

// PerHost reports whether a secret has a value of its own for each host.
func (f *File) PerHost(secret string) bool {
	return f.secretSource(secret).Boolean("per_host")
}

// HostSecret runs a per-host secret's command for each host, and returns the values by
// the hosts' names. With an Error, it still returns those that it could read.
func (f *File) HostSecret(ctx context.Context, name string, hosts []inventory.Host, atOnce int) (map[string]value.Secret, error) {
	type reading struct {
		host, failure string
		secret        value.Secret
	}
	source := f.secretSource(name)
	readings := parallel.Map(atOnce, hosts, func(host inventory.Host) reading {
		read, err := f.readSecret(ctx, name, host.Vars, host.Env())
		if err = cmp.Or(err, f.checkSecret(name, read)); err != nil {
			return reading{host: host.Name, failure: err.Error()}
		}
		return reading{host: host.Name, secret: read.Secret}
	})
	values := map[string]value.Secret{}
	var failed []reading
	for _, each := range readings {
		if each.failure == "" {
			values[each.host] = each.secret
		} else {
			failed = append(failed, each)
		}
	}
	switch names := lists.Map(failed, func(r reading) string { return r.host }); len(failed) {
	case 0:
		return values, nil
	case 1:
		return values, document.Errorf(source.At, "secret %s for %s: %s", name, names[0], failed[0].failure)
	default:
		return values, document.Errorf(source.At, "secret %s cannot be read for %s; for %s: %s", name, plaintext.Some(names, 5), names[0], failed[0].failure)
	}
}
