package provision

import (
	"github.com/sub/sub/lockfile"
)

// plan is converge without the doing.
func (j *job) plan() error {
	_, err := j.foresee()
	return err
}

func (j *job) foresee() (survey, error) {
	seen, decision, err := j.look()
	switch {
	case err != nil:
		return seen, err
	case decision.Verdict == lockfile.Wait:
		j.result.Status, j.result.Note = Running, j.describeTurn(seen.Turn)
		return seen, nil
	case decision.Verdict != lockfile.Proceed:
		return seen, j.decline(seen, decision)
	}
	if decision, err = j.lookForDrift(seen, decision); err != nil {
		return seen, err
	}
	pending := j.pending(decision)
	unfinished := seen.Mark != nil && j.spec.Rollout != nil
	j.result.Status = OK
	if len(pending) > 0 || decision.Claim || decision.Reboot != "" || unfinished {
		j.result.Status = Pending
	}
	switch {
	case decision.Claim:
		j.result.Note = "blank, and will be claimed"
	case decision.Reboot != "":
		j.result.Note = "a reboot is owed after step " + decision.Reboot
	case unfinished:
		j.result.Note = "a rollout has yet to finish here"
	}
	if !j.options.Diff {
		return seen, nil
	}
	for _, index := range pending {
		if j.result.Steps[index].Files, err = j.fileChanges(j.steps[index]); err != nil {
			return seen, err
		}
	}
	return seen, nil
}
