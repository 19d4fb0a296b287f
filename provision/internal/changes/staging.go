package changes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// Stagings returns what brings the first step's files up to date on the host: which to send, which
// old ones to save, and which to remove. The same look at the host serves those of the steps
// after it that are wanted, and whose staging holds for as long as their own destinations stay as they are.
func (f Finder) Stagings(steps []*program.Step, wanted func(*program.Step) bool) ([]runner.Staging, error) {
	s, namesakes, later := steps[0], f.namesakesOf(steps[0]), f.selfContained(steps, wanted)
	found, err := f.inspect(append([]*program.Step{s}, later...), nil, namesakes.folders())
	if err != nil {
		return nil, err
	} else if clash := f.findClash(s, namesakes, found); clash != nil {
		return nil, &outcome.Problem{Fault: outcome.HostFault, Step: s.Name, Message: fmt.Sprintf("step %s cannot change %s: %s", s.Name, clash.dest, clash.why)}
	}
	first, err := f.staging(s, found)
	stagings := []runner.Staging{first}
	for _, s := range later {
		if err == nil && f.canRecheck(s, found) {
			var next runner.Staging
			next, err = f.staging(s, found)
			stagings = append(stagings, next)
		}
	}
	return stagings, err
}

// selfContained returns the wanted steps after the first that only write files, to paths that are theirs alone.
func (f Finder) selfContained(steps []*program.Step, wanted func(*program.Step) bool) (chosen []*program.Step) {
	earlier := map[string]bool{}
	for n, s := range steps {
		dests := f.Bound.Destinations(s)
		if n > 0 && len(dests) > 0 && len(f.Bound.AbsentPaths(s)) == 0 && wanted(s) &&
			!slices.ContainsFunc(dests, func(dest string) bool { return earlier[dest] }) && len(f.namesakesOf(s).folders()) == 0 {
			chosen = append(chosen, s)
		}
		for _, dest := range dests {
			earlier[dest] = true
		}
	}
	return chosen
}

// canRecheck is false if a step has lost files, or if its staging rests on more than a host can confirm.
func (f Finder) canRecheck(s *program.Step, found inspection) bool {
	dests := f.Bound.Destinations(s)
	return !slices.ContainsFunc(found.Installed.Paths(s.Name), func(path string) bool { return !slices.Contains(dests, path) }) &&
		!slices.ContainsFunc(f.Bound.Uploads(s), func(u *program.Upload) bool {
			file := found.Files[u.Dest]
			return !file.CanRecheck() || found.goesByAlias(file, u)
		})
}

func (f Finder) staging(s *program.Step, found inspection) (runner.Staging, error) {
	staging := f.Bound.Staging(s)
	staging.HasRecord = len(found.Installed.Paths(s.Name)) > 0
	for i, u := range f.Bound.Uploads(s) {
		file, old := &staging.Files[i], found.Files[u.Dest]
		if old.Exists && old.WhyUnknown != "" {
			return staging, cannotCompare(u.Dest, old)
		}
		w := f.settle(s, u, found)
		file.Mode, file.Kept, file.KeptOwner = w.mode, w.record, strings.TrimSuffix(w.keptOwner+":"+w.keptGroup, ":")
		file.Found, file.UpToDate = old, f.difference(s, u, found) == ""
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
