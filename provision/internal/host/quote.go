package host

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/program"
)

// unknowable is a mark that no run knows, so a log that needs it is withheld.
const unknowable mask.Mark = "unknowable"

// quoteLog returns the end of a step's log, sealed.
func (h *Run) quoteLog(step string) string {
	end := h.conn.runner.LogEnd(step)
	if end.Empty() {
		return ""
	}
	return end.FromLog(h.quoteNeeds(step)).Sealed()
}

// quoteNeeds is LogNeeds for a report, which stands if the host is lost meanwhile.
func (h *Run) quoteNeeds(step string) []mask.Mark {
	needs, err := h.LogNeeds(step)
	if err != nil {
		return []mask.Mark{unknowable}
	}
	return needs
}

// LogNeeds returns the marks of the secrets that a step's log may hold. The ledger has been read.
func (h *Run) LogNeeds(step string) ([]mask.Mark, error) {
	pasts, err := h.conn.runner.Pasts([]string{step}, 0)
	if err != nil {
		return nil, err
	}
	manifest := program.ParseManifest(pasts[0].Manifest)
	if h.attempts.tries[h.bound.IndexOf(step)] > 0 {
		return manifest.Marks, nil
	}
	own, err := h.ownNeeds(step, manifest, pasts[0].Manifest != "")
	if err != nil || manifest.Inherited != nil {
		return slices.Concat(own, manifest.Inherited), err
	}
	required, err := h.requiredSecretsAt(h.ledger.LastRun(step).Started)
	return slices.Concat(own, required), err
}

// ownNeeds returns the part of LogNeeds that is of the step's own run.
func (h *Run) ownNeeds(step string, manifest program.Manifest, hasManifest bool) ([]mask.Mark, error) {
	lock := h.ledger.LastRun(step)
	switch {
	case (lock.Skipped || lock.Elsewhere) && (h.bound.FileHasSecrets() || h.bound.HasSecretVars()): // any log is of an attempt that failed, whose manifest is gone
		return []mask.Mark{unknowable}, nil
	case manifest.Marks != nil || h.ledger.Outer != nil: // no release without marks had tasks
		return manifest.Marks, nil
	case h.bound.HasSecretVars(): // every step had them, and no digest covers those that none names
		return []mask.Mark{unknowable}, nil
	}
	needs, err := h.earlierSecrets(step)
	if manifest.HadSecrets() {
		needs = append(needs, mask.Mark(manifest.Inputs))
	} else if !hasManifest && h.bound.ListsSecrets(step) {
		needs = append(needs, inputsOf(lock))
	}
	return needs, err
}

// earlierSecrets is for a log without marks, which may show what another step left on the host. It returns the
// mark of all that each step with secrets had been given when this one last ran.
func (h *Run) earlierSecrets(step string) (needs []mask.Mark, err error) {
	given, turn := map[string]mask.Mark{}, cmp.Or(h.ledger.LastRun(step).Turn, h.ledger.Turn.Number)
	for name, lock := range h.ledger.Locks {
		switch {
		case name == step || lock.Skipped || lock.Elsewhere:
		case lock.Turn > turn && lock.Earlier != "":
			given[name] = unknowable
		case lock.Turn <= turn && lock.Inputs != program.NoInputs:
			given[name] = inputsOf(lock)
		}
	}
	names := slices.Collect(maps.Keys(given))
	pasts, err := h.conn.runner.Pasts(names, 0)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		manifest := program.ParseManifest(pasts[i].Manifest)
		if h.bound.ListsSecrets(name) || manifest.HadSecrets() && (manifest.Marks == nil || len(manifest.Marks) > 0 && given[name] == unknowable) {
			needs = append(needs, given[name])
		}
	}
	slices.Sort(needs)
	return needs, nil
}

func inputsOf(lock lockfile.Lock) mask.Mark {
	return cmp.Or(mask.Mark(program.Abridge(lock.Inputs)), unknowable)
}
