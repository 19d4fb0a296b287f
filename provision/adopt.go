package provision

import (
	"cmp"
	"context"
	"strings"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
)

// Adopt locks once-steps without running them, on the hosts that Options.Verify,
// if set, passes. With from, it replaces the ledgers of that generation, keeping
// the old ones, and changes no others; that is also how a damaged one is rebuilt.
func (e *Engine) Adopt(ctx context.Context, from string) []Result {
	objections := map[*binding]error{}
	if e.options.Verify != nil {
		hosts := make([]inventory.Host, len(e.bindings))
		for i, bound := range e.bindings {
			hosts[i] = bound.host
		}
		gently, cancel := parallel.Until(ctx, e.options.Stop, errStopped)
		defer cancel()
		for i, objection := range e.options.Verify(gently, hosts) {
			objections[e.bindings[i]] = objection
		}
	}
	return e.eachHost(ctx, func(j *job) error { return j.adopt(from, objections[j.binding]) })
}

func (j *job) adopt(from string, objection error) error {
	j.history.Claim, j.history.AllowOutOfOrder = from == "", true
	seen, decision, err := j.await()
	if err != nil {
		return err
	}
	if adoption := seen.Turn.Adoption; adoption != nil && decision.Reason == lockfile.Interrupted {
		if err := j.finishAdoption(seen); err != nil {
			return err
		}
		j.changed = true
		return errAgain
	}

	replace := from != "" && j.mayReplace(seen, from)
	if replace {
		// As the old generation's operator would find it, with no steps to compare.
		old := lockfile.Decide(lockfile.History{Generation: from, AllowAhead: true, Run: j.run}, seen.Ledger)
		if old.Verdict == lockfile.Wait {
			j.history.Generation = from
			_, _, err := j.await()
			j.history.Generation = j.spec.Generation
			return cmp.Or(err, errAgain)
		} else if old.Verdict == lockfile.Refuse && old.Reason != lockfile.Damaged {
			return j.decline(seen, old)
		}
	} else if decision.Verdict != lockfile.Proceed {
		return j.decline(seen, decision)
	}

	request, adopted := j.stageAdoption(seen, replace)
	if !replace && (from != "" || len(adopted) == 0 && !decision.Claim) {
		j.result.Status, j.result.Note = OK, "nothing to adopt"
		if j.changed {
			j.result.Status, j.result.Note = Changed, "the adoption is finished"
		}
		return nil
	}
	if objection != nil {
		return &Problem{Fault: Unverified, Message: "not adopted, because it has not passed the tests", Detail: objection.Error(), Err: objection}
	}
	if err := j.change(mendLibrary, request, "closed"); err != nil {
		return err
	}
	note := "adopted"
	if len(adopted) > 0 {
		note += "; locked without running: " + nameSome(adopted)
	}
	for name, lock := range seen.Locks {
		if replace && lock.Reboot && !lock.Adopted && lock.Boot == seen.Boot {
			note += "; the reboot after " + name + " never happened, and is now up to you"
		}
	}
	return j.concludeChange(note)
}

// mayReplace is true of a ledger of the old generation, and of a damaged one
// that does not say whose it is. Nothing rewrites a newer format.
func (j *job) mayReplace(seen survey, from string) bool {
	if damage := seen.Damage; damage != nil {
		return !damage.Newer && !seen.Turn.Alive && (seen.Generation == from || seen.Generation == "")
	}
	return seen.Generation == from && from != j.spec.Generation
}

// stageAdoption returns the request that builds the new ledger and swaps it
// in, and the steps that it locks.
func (j *job) stageAdoption(seen survey, replace bool) (string, []string) {
	var request strings.Builder
	keep := 0
	if !replace && len(seen.Locks) > 0 {
		keep = 1
	}
	request.WriteString("stage_failed=\n" + call("stage_try prepare_adoption", j.spec.Generation, keep) + "\n")
	var adopted []string
	for i, s := range j.steps[:j.through] {
		if _, locked := seen.Locks[s.Name]; s.Repeatable || locked && !replace {
			continue
		}
		lock := j.lockFor(i)
		lock.Adopted, lock.Boot, lock.Turn = true, seen.Boot, seen.Turn.Number+1
		request.WriteString(call("stage_try adopt_step", s.Name, lock, s.Script) + "\n")
		adopted = append(adopted, s.Name)
	}
	if seen.TornLock != "" && keep == 1 {
		request.WriteString(`rm -f "$scratch/adopt/locks/` + seen.TornLock + "\"\n")
	}
	return request.String() + call("adopt", j.turnArgs(seen, "", j.spec.Generation)...), adopted
}

func (j *job) finishAdoption(seen survey) error {
	adoption := seen.Turn.Adoption
	return j.change(mendLibrary, "stage_failed=\n"+call("adopt", j.turnArgs(seen, "", adoption.Generation, adoption.Stage, adoption.Old)...), "closed")
}
