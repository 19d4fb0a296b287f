package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sub/sub/inventory"
)

// isPerHost is false of a secret that Options.Secrets gives, whatever its source.
func (f *Fleet) isPerHost(secret string) bool {
	_, given := f.options.Secrets[secret]
	return !given && f.file.config.PerHost(secret)
}

// readHostSecrets reads what the chosen hosts lack of a per-host secret. The caller
// has the store's turn.
func (f *Fleet) readHostSecrets(ctx context.Context, names []string) (missing error) {
	store := f.secrets
	for _, name := range names {
		lacking := slices.DeleteFunc(slices.Clone(f.chosen), func(host inventory.Host) bool { return store.ofHosts()[host.Name][name] != "" })
		values, err := f.file.config.HostSecret(ctx, name, lacking, f.parallel())
		f.masking.Add(slices.Collect(maps.Values(values))...)
		all := map[string]map[string]string{}
		maps.Copy(all, store.ofHosts())
		for host, value := range values {
			own := map[string]string{name: value}
			maps.Copy(own, all[host])
			all[host] = own
		}
		store.byHost.Store(&all)
		missing = errors.Join(missing, err)
	}
	return missing
}

// ofHosts returns the per-host secrets that have been read, by host. The maps never change.
func (s *secretStore) ofHosts() map[string]map[string]string {
	if all := s.byHost.Load(); all != nil {
		return *all
	}
	return nil
}
