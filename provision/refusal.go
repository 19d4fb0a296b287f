package provision

import (
	"fmt"
	"strings"

	"github.com/sub/sub/lockfile"
)

// decline makes a decision to skip or refuse the host's result.
func (j *job) decline(seen survey, decision lockfile.Decision) error {
	j.result.Status, j.result.Reason = Skipped, decision.Reason
	if decision.Verdict == lockfile.Refuse {
		j.result.Status, j.result.Err = Refused, j.refusal(seen, decision)
	}
	return errConcluded
}

func (j *job) refusal(seen survey, decision lockfile.Decision) *Problem {
	step, lock := decision.Step, seen.LastRun(decision.Step)
	problem := &Problem{Fault: Refusal, Step: step}
	switch decision.Reason {
	case lockfile.Damaged:
		j.explainDamage(seen, problem)
	case lockfile.Busy:
		problem.Message = fmt.Sprintf("%s has been rolling out to this host since %s", seen.Mark.Operator, clock(seen.Mark.Since))
	case lockfile.Interrupted:
		if step == "" {
			problem.Message = "an adoption began here and did not finish"
			break
		}
		problem.Message = fmt.Sprintf("step %s was interrupted, and nobody knows how far it got", step)
		problem.Detail = j.logEnd(step)
	case lockfile.Edited:
		j.explainEdit(lock, problem)
	case lockfile.Ahead:
		problem.Message = fmt.Sprintf("this host has run step %s, which is not in the file", step)
		if j.index(step) >= 0 {
			problem.Message = fmt.Sprintf("step %s last ran here from commit %.12s, which is later than this checkout", step, lock.Commit)
		}
	default:
		problem.Message = fmt.Sprintf("step %s has not run here, and a step that follows it has", step)
	}
	return problem
}

func (j *job) explainDamage(seen survey, problem *Problem) {
	switch damage := seen.Damage; {
	case damage.Newer:
		problem.Fault, problem.Message = NewerLedger, fmt.Sprintf("the ledger in %s is newer than this sub: %s", j.stateDir, damage.What)
	case damage.Unreadable:
		problem.Fault, problem.Message = NoAccess, damage.What
	default:
		problem.Message = fmt.Sprintf("the ledger in %s is damaged: %s", j.stateDir, damage.What)
		if open := seen.Turn.Open; open != nil && !open.Lock.Repeatable {
			problem.Message += fmt.Sprintf("; and step %s was interrupted, so nobody knows how far it got", open.Step)
		} else {
			problem.Step = j.furthestFinished()
		}
		if latest, _, err := j.ask(lookLibrary, "latest_step"); err == nil && lockfile.ValidName(latest.Word(1)) {
			problem.Detail = j.logEnd(latest.Word(1))
		}
	}
}

// furthestFinished returns the once-step up to which a damaged ledger still
// vouches for every one, and after which for none. If there is no such step, it
// returns "": adopting too far would lose a step, and too short would repeat one.
func (j *job) furthestFinished() (furthest string) {
	if j.send(lookLibrary, "list_finished") != nil {
		return ""
	}
	_, listing, _ := j.hearAll() // without it, no step is vouched for
	finished, gap := parseFinished(listing), false
	for _, s := range j.steps {
		switch {
		case s.Repeatable:
		case !finished[s.Name]:
			gap = true
		case gap:
			return ""
		default:
			furthest = s.Name
		}
	}
	return furthest
}

// parseFinished leaves out the turns before the last adoption, whose steps may
// have been another generation's.
func parseFinished(listing string) map[string]bool {
	finished, turns, adopted := map[string]bool{}, map[string]int{}, 0
	for line := range strings.Lines(listing) {
		var turn int
		var verb, step string
		if name, isLock := strings.CutPrefix(line, "locks/"); isLock {
			finished[strings.TrimSpace(name)] = true
		} else if _, err := fmt.Sscanf(line, "turns/%d:%s %s", &turn, &verb, &step); err == nil && verb == "adopt" {
			adopted = max(adopted, turn)
		} else if err == nil {
			turns[step] = max(turns[step], turn)
		}
	}
	for step, turn := range turns {
		finished[step] = finished[step] || turn > adopted
	}
	return finished
}

func (j *job) explainEdit(lock lockfile.Lock, problem *Problem) {
	edited := j.steps[j.index(problem.Step)]
	problem.Checksum = lock.Checksum
	if lock.Checksum == edited.checksum {
		problem.Message = fmt.Sprintf("step %s ran here as a once-step, and is now repeatable", edited.Name)
		return
	}
	problem.Message = fmt.Sprintf("step %s has been edited since it ran here", edited.Name)
	if j.send(lookLibrary, fmt.Sprintf(`show "$ledger/scripts/%s" %d`, edited.Name, diffLimit)) != nil {
		return
	}
	reply, ran, err := j.hearAll()
	switch {
	case err != nil || reply.Word(1) != "0":
	case strings.TrimSpace(ran) == edited.Script:
		problem.Message += ": its script is the same, and its files or its shell are not"
	default:
		problem.Detail = unifiedDiff(ran, edited.Script+"\n")
	}
}
