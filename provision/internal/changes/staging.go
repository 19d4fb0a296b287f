package changes

import (
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// Staging returns what brings a step's files up to date on the host: which to send,
// which old ones to save, and which to remove.
func (f Finder) Staging(s *program.Step) (runner.Staging, error) {
	found, installed, err := f.Host.Inspect(s.Destinations())
	if err != nil {
		return runner.Staging{}, err
	}
	staging := f.Bound.Staging(s)
	for i, u := range s.Uploads {
		file, old := &staging.Files[i], found[u.Dest]
		if old.Exists && old.WhyUnknown != "" {
			return staging, cannotCompare(u.Dest, old)
		}
		file.UpToDate = f.difference(u, old) == ""
		// What is not as sub left it is saved, unless that would put a secret in the ledger.
		maybeSecret := installed.Secret(u.Dest) || staging.HasSecrets && old.Hash == file.Hash
		file.SaveOld = old.Exists && !installed.Has(u.Dest, old.Hash) && !maybeSecret
	}
	if err := f.addRemovals(s, installed, &staging); err != nil {
		return staging, err
	}
	f.warnOfDefaults(s, found)
	return staging, nil
}
