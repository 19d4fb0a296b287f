package config

import (
	"context"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// PerHost reports whether a secret has a value of its own for each host.
func (f *File) PerHost(secret string) bool {
	return f.root.get("secrets").get(secret).boolean("per_host")
}

// HostSecret runs a per-host secret's command for each host, and returns the values by
// the hosts' names. With an Error, it still returns those that it could read.
func (f *File) HostSecret(ctx context.Context, name string, hosts []inventory.Host, atOnce int) (map[string]string, error) {
	type reading struct{ host, text, failure string }
	source := f.root.get("secrets").get(name)
	readings := parallel.Map(atOnce, hosts, func(host inventory.Host) reading {
		text, err := f.readFor(ctx, source, host.Vars, host.Env())
		if err == nil && text == "" {
			err = errEmpty
		}
		if err != nil {
			return reading{host: host.Name, failure: err.Error()}
		}
		return reading{host: host.Name, text: text}
	})
	values := map[string]string{}
	var failed []reading
	for _, each := range readings {
		if each.failure == "" {
			values[each.host] = each.text
		} else {
			failed = append(failed, each)
		}
	}
	switch names := lists.Map(failed, func(r reading) string { return r.host }); len(failed) {
	case 0:
		return values, nil
	case 1:
		return values, mistake(source.at, "secret %s for %s: %s", name, names[0], failed[0].failure)
	default:
		return values, mistake(source.at, "secret %s cannot be read for %s; for %s: %s", name, plaintext.Some(names, 5), names[0], failed[0].failure)
	}
}

// readFor reads a source, unless its command would not get one of the vars that it reads.
func (f *File) readFor(ctx context.Context, source *node, vars inventory.Vars, env remote.Env) (string, error) {
	if err := vars.CheckGiven(shellvar.Read(source.text("cmd"))); err != nil {
		return "", err
	}
	return f.read(ctx, source, env)
}
