package changes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// Staging returns what brings a step's files up to date on the host: which to send,
// which old ones to save, and which to remove.
func (f Finder) Staging(s *program.Step) (runner.Staging, error) {
	namesakes := f.namesakesOf(s)
	found, err := f.inspect([]*program.Step{s}, nil, namesakes.folders())
	if err != nil {
		return runner.Staging{}, err
	} else if clash := f.findClash(s, namesakes, found); clash != nil {
		return runner.Staging{}, &outcome.Problem{Fault: outcome.HostFault, Step: s.Name, Message: fmt.Sprintf("step %s cannot change %s: %s", s.Name, clash.dest, clash.why)}
	}
	staging := f.Bound.Staging(s)
	for i, u := range s.Uploads {
		file, old := &staging.Files[i], found.Files[u.Dest]
		if old.Exists && old.WhyUnknown != "" {
			return staging, cannotCompare(u.Dest, old)
		}
		w := f.settle(s, u, found)
		file.Mode, file.Kept, file.KeptOwner = w.mode, w.record, strings.TrimSuffix(w.keptOwner+":"+w.keptGroup, ":")
		file.UpToDate = f.difference(s, u, found) == ""
		switch {
		case old.Plain && f.Bound.HoldsSecret(s, u) && (old.Hash == file.Hash || lastHeldSecret(s, u.Dest, found.Installed) && f.Bound.ContainsSecret(s, u)):
			// The ledger keeps no secret.
		case found.Installed.Has(u.Dest, old.Hash):
			file.OldHash = old.Hash
		default: // also whatever gets there in the meantime
			file.SaveOld = true
		}
	}
	return staging, f.addRemovals(s, found.Installed, &staging)
}

// lastHeldSecret reports whether what sub last wrote at a path had secrets. Records are not dated,
// so those of other steps must agree.
func lastHeldSecret(s *program.Step, path string, installed runner.Installed) bool {
	if own := installed.Of(s.Name, path); own != nil {
		return own.Secret
	}
	return installed.Secret(path) && !slices.ContainsFunc(installed.At(path), func(r *runner.Record) bool { return !r.Secret })
}
