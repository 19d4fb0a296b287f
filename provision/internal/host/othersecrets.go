package host

import (
	"errors"
	"slices"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// OtherSecrets is the steps of one file that a run leaves out, and that may have given the host secrets.
// The run's own steps may print those, and only the ledger knows which they were.
type OtherSecrets struct {
	Ledger OtherLedger
	Steps  []program.SecretStep
}

// gift is what one such step last gave the host.
type gift struct {
	// lock is zero for a task's step.
	lock  lockfile.Lock
	marks []mask.Mark
}

// inheritMarks reads, once, the marks that go into the manifests of the steps that this run starts.
func (h *Run) inheritMarks() error {
	if h.inherited != nil || len(h.options.OtherSecrets) == 0 {
		return nil
	}
	gifts, err := h.readGifts(h.options.OtherSecrets)
	if err != nil {
		return err
	}
	marks := []mask.Mark{}
	for _, given := range gifts {
		marks = append(marks, given.marks...)
	}
	slices.Sort(marks)
	h.inherited = slices.Compact(marks)
	return nil
}

// requiredSecretsAt is for a log that inherited no marks. It returns those of what required files had given the host when its step started.
func (h *Run) requiredSecretsAt(started time.Time) (marks []mask.Mark, err error) {
	gifts, err := h.readGifts(slices.DeleteFunc(slices.Clone(h.options.OtherSecrets), h.isOwnFile))
	for _, given := range gifts {
		if started.IsZero() || !given.lock.Started.After(started) {
			marks = append(marks, given.marks...)
		} else if given.lock.Earlier != "" && len(given.marks) > 0 {
			marks = append(marks, unknowable)
		}
	}
	return marks, err
}

func (h *Run) isOwnFile(file OtherSecrets) bool { return file.Ledger.Dir == h.bound.Spec.StateDir }

func (h *Run) readGifts(files []OtherSecrets) (gifts []gift, err error) {
	for _, file := range files {
		err := file.Ledger.read(h, func(login ledgerReader, ledger runner.Ledger) error {
			if ledger.Damage != nil {
				gifts = append(gifts, gift{marks: []mask.Mark{unknowable}})
				return nil
			}
			manifests, err := login.Manifests(file.Ledger.Dir, lists.Map(file.Steps, func(s program.SecretStep) runner.StepName { return s.StepName }))
			for i, manifest := range manifests {
				gifts = append(gifts, h.giftOf(file, file.Steps[i], ledger, manifest))
			}
			return err
		})
		if _, ok := errors.AsType[otherLoginError](err); ok { // which must hold up no step
			gifts = append(gifts, gift{marks: []mask.Mark{unknowable}})
		} else if err != nil {
			return nil, err
		}
	}
	return gifts, nil
}

func (h *Run) giftOf(file OtherSecrets, step program.SecretStep, ledger runner.Ledger, kept string) (given gift) {
	manifest := program.ParseManifest(kept)
	if step.Task == "" {
		given.lock = ledger.LastRun(step.Step)
	}
	today := h.bound.MarksOf(step.Secrets)
	switch hasRun := given.lock.Checksum != "" && !given.lock.Skipped && !given.lock.Elsewhere; {
	case h.isOwnFile(file) && len(today) == len(step.Secrets) && len(today) == len(manifest.Given) && manifest.Given != nil: // this run has read them all
		given.marks = today
	case manifest.Marks != nil:
		given.marks = manifest.Given
	case manifest.HadSecrets():
		given.marks = []mask.Mark{mask.Mark(manifest.Inputs)}
	case kept == "" && hasRun && len(step.Secrets) > 0:
		given.marks = []mask.Mark{inputsOf(given.lock)}
	}
	return given
}
