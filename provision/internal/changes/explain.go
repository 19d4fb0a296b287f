package changes

import (
	"slices"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

const mayHoldSecrets = "not shown: it may hold secrets"

var filesDrifted = outcome.Cause{Kind: outcome.CauseDrift, Note: "its files have been changed on the host"}

// Explain adds to what a plan says of a pending step: why it would run, and what it would do
// to the host's files. The lock is that of its last run there, or zero.
func (f Finder) Explain(planned *outcome.StepResult, s *program.Step, last lockfile.Lock, drift Drift) (err error) {
	if err := f.addCauses(planned, s, last, drift); err != nil {
		return err
	}
	switch {
	case len(s.Files) == 0 && planned.Need != lockfile.Changed: // one that has changed may have had files
	case f.Bound.Runs(s):
		planned.Files, err = f.fileChanges(s)
	case f.Bound.WouldRun(s):
		err = f.addFilesWithoutSecrets(planned, s)
	}
	return err
}

func (f Finder) addCauses(planned *outcome.StepResult, s *program.Step, last lockfile.Lock, drift Drift) error {
	switch {
	case f.Bound.Choice(s).NeedsOnlyLock() || last.Checksum == "":
		return nil
	case planned.Need == lockfile.Drifted:
		planned.Causes = []outcome.Cause{drift.Cause()}
		return nil
	}
	compared, err := f.compareWith(last, s)
	if err != nil {
		return err
	}
	inputs, differ := compared.inputs()
	planned.Causes = slices.Concat(inputs, compared.edits())
	if differ && planned.Need == lockfile.Unknown && f.Bound.WouldRun(s) { // whatever its secrets are
		planned.Need, planned.Uncertain, planned.Note = lockfile.Changed, false, ""
	}
	return nil
}
