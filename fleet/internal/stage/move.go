package stage

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/rehearsal"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// MoveIn makes the stand-ins the whole fleet of every file. Their site must be open.
func (s *Stage) MoveIn(ctx context.Context) error {
	for _, files := range []Files{s.today, s.past} {
		members := files.members()
		for _, file := range files {
			hosts := s.castIn(files, file)
			if err := replaceVaultVars(ctx, file, hosts); err != nil {
				return file.Masker().Err(err)
			}
			for i, host := range hosts {
				hosts[i].Target = remote.Target{Host: s.site.Addresses()[s.cast.Find(members, file.InEstate(), host.Name)].String()}
			}
			file.MoveTo(hosts)
		}
		for _, file := range files.withSteps() {
			if yields(file.InEstate(), files) {
				file.YieldClaim()
			}
		}
	}
	return nil
}

// castIn returns those of a file's hosts that have a part. A file without steps gets none that stays blank.
func (s *Stage) castIn(files Files, file File) []inventory.Host {
	members, m := files.members(), file.InEstate()
	hosts := slices.DeleteFunc(slices.Clone(m.Hosts), func(host inventory.Host) bool {
		i := s.cast.Find(members, m, host.Name)
		return i < 0 || m.Config.Provision == nil && !s.cast[i].Built || file.LacksShell(host)
	})
	if len(choose.Managed(hosts)) == 0 && len(choose.Managed(m.Hosts)) > 0 { // it has none left to read the others
		return nil
	}
	return hosts
}

// replaceVaultVars gives each the value that [rehearse] has a source for, or else a made-up one.
func replaceVaultVars(ctx context.Context, file File, hosts []inventory.Host) error {
	sourced := slices.DeleteFunc(slices.Clone(file.VaultVars()), func(name string) bool { return !file.InEstate().Config.HasSubstitute(name) })
	values, err := file.ReadSecrets(ctx, sourced, hosts)
	if err != nil {
		return err
	}
	for i, host := range hosts {
		hosts[i].Vars = maps.Clone(host.Vars)
		for _, name := range file.VaultVars() {
			if secret, has := host.Vars[name]; has && slices.Contains(sourced, name) {
				hosts[i].Vars[name] = cmp.Or(values.ByHost[host.Name][name], values.Shared[name]).Text
			} else if has {
				hosts[i].Vars[name] = rehearsal.MadeUpLike(name, secret)
				file.Masker().AddUnlisted(hosts[i].Vars[name])
			}
		}
	}
	return nil
}

// yields reports whether a file with claim = false leaves blank hosts to another generation that wants them, as in production.
func yields(m *estate.Member, files Files) bool {
	return !m.Config.WantsBlankHosts() && slices.ContainsFunc(files, func(file File) bool {
		other := file.InEstate()
		shares := func(host inventory.Host) bool { return m.Name(other.Server(host.Name)) != "" }
		return other.Config.WantsBlankHosts() && other.Config.Ledger() == m.Config.Ledger() && slices.ContainsFunc(file.Chosen(), shares)
	})
}
