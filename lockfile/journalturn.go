package lockfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// turnReader adds one turn to a Journal.
type turnReader struct {
	*Journal
	number int
	first  int     // the index of its first entry
	before []begun // what the turn before left without a result

	holder   Holder
	about    About
	adoption *Adoption // begun, and not finished
	launched int       // the entry of the latest step to have a process
	releases bool      // whether it has a release line, after which no step starts
	fault    string    // the first
}

func (r *turnReader) damaged(fault string) { r.fault = cmp.Or(r.fault, fault) }

// read returns what is wrong with the turn, if anything is.
func (r *turnReader) read(text string) string {
	if text == "" {
		return "is empty, or cannot be read"
	}
	// A power cut leaves NULs in place of the last lines.
	lines := strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == 0 })
	var err error
	if r.holder, err = ParseHolder(strings.Join(lines[:min(1, len(lines))], "")); err != nil {
		r.damaged(err.Error())
	}
	for i, line := range lines {
		r.readLine(append(strings.Fields(line), "", "", "", ""), lines[i+1:])
	}
	r.conclude()
	return r.fault
}

func (r *turnReader) readLine(words, after []string) {
	switch step := words[1]; words[0] {
	case "about":
		r.readAbout(words[1:])
	case "begin":
		lock, _, err := parseFields(words[2:])
		if err == nil && ValidName(step) {
			r.begin(Attempt{step, lock}, after)
		} else if !cutShort(after) || len(after) == 0 && !r.alive() {
			r.damaged("has a step that cannot be read")
		}
	case "end":
		result, detail := describeEnd(words[2], words[3])
		if result == "" && len(after) > 0 {
			r.damaged("has a result that cannot be read")
		} else if result != "" && !r.end(step, result, detail) && words[2] != "unstarted" {
			r.damaged("has the result of a step that it did not begin")
		}
	case "release":
		r.releases = true
		if ValidName(step) {
			result, detail := describeEnd("retry", "")
			r.add(step, result, detail, Lock{})
		} else {
			r.damaged("has a step that cannot be read")
		}
	case "pid":
		r.launched = len(r.Entries) - 1
	case "killed":
		if i := r.find(step); i >= 0 {
			r.Entries[r.open[i].entry].Detail = describeStatus("killed, with status", words[2])
		}
	case "unrun":
		// Its boot and turn are in the lock only, so the error says nothing.
		if lock, _, _ := parseFields(words[2:]); ValidName(step) && (lock.Skipped || lock.Elsewhere) {
			r.skip(step, lock)
		} else if len(after) > 0 {
			r.damaged("has a step that cannot be read")
		}
	case "adopt":
		r.adoption = (&Adoption{words[1], words[2], words[3]})
		if !ValidName(words[1]) || !ValidName(words[3]) {
			r.adoption = nil
			r.damaged("has an adoption that cannot be read")
		} else if _, resumed := r.adoptions[words[3]]; !resumed {
			r.adoptions[words[3]] = r.about
		}
	case "adopted":
		r.adopt()
	}
}

func (r *turnReader) readAbout(fields []string) {
	r.about = parseAbout(fields)
	for _, earlier := range r.before {
		if earlier.entry >= 0 && slices.Contains(r.about.Locked, earlier.Step) {
			r.Entries[earlier.entry].Result = ResultRan
		}
	}
}

// add appends an entry, with what the lock says of it, or else the turn.
func (r *turnReader) add(step string, result Result, detail string, lock Lock) {
	entry := Entry{
		Time: cmp.Or(lock.Started, r.holder.Since), Step: step, Result: result, Detail: detail,
		Operator: cmp.Or(r.about.Operator, lock.Operator, r.holder.Operator), Commit: lock.Commit,
		Dirty: r.about.Dirty, Note: r.about.Note, Generation: r.generation, Turn: r.number, after: r.about.After,
	}
	if entry.Dirty == nil && entry.Commit == "" { // there was no checkout
		entry.Dirty = new(false)
	}
	entry.Step, entry.Operator, entry.Commit = strings.Clone(step), strings.Clone(entry.Operator), strings.Clone(entry.Commit) // they outlive the turn's text
	r.Entries = append(r.Entries, entry)
}

func (r *turnReader) begin(attempt Attempt, after []string) {
	if r.isCopy(attempt, after) {
		r.add(attempt.Step, ResultResolved, "", Lock{})
	} else {
		r.add(attempt.Step, ResultInterrupted, "", attempt.Lock)
	}
	r.open = append(r.open, begun{attempt, len(r.Entries) - 1})
}

// isCopy is true of the line with which resolve begins its turn. No process follows it.
func (r *turnReader) isCopy(attempt Attempt, after []string) bool {
	if attempt.Lock.Repeatable && !r.releases || slices.ContainsFunc(after, func(line string) bool { return strings.HasPrefix(line, "pid ") }) {
		return false
	}
	same := func(earlier begun) bool {
		a, b := earlier.Lock, attempt.Lock
		return earlier.Step == attempt.Step && a.Started.Equal(b.Started) && a.Checksum == b.Checksum && a.Retry == b.Retry
	}
	// Should the turn before be lost, only the result tells: no step succeeds without a process.
	settled := slices.Contains(after, "end "+attempt.Step+" ok") || slices.Contains(after, "end "+attempt.Step+" retry")
	return slices.ContainsFunc(r.before, same) || settled && r.followsDamage()
}

func (r *turnReader) followsDamage() bool {
	return len(r.Damage) > 0 && strings.Contains(r.Damage[len(r.Damage)-1], "turns/"+strconv.Itoa(r.number-1)+" ")
}

func (r *turnReader) find(step string) int {
	return slices.IndexFunc(r.open, func(b begun) bool { return b.Step == step })
}

// end gives a step's attempt its result. It is false if there is none.
func (r *turnReader) end(step string, result Result, detail string) bool {
	i := r.find(step)
	if i < 0 {
		return false
	}
	entry := &r.Entries[r.open[i].entry]
	if entry.Result == ResultResolved && result == ResultRan {
		result, detail = ResultResolved, "as done"
	}
	entry.Result, entry.Detail = result, detail
	r.open = slices.Delete(r.open, i, i+1)
	return true
}

func (r *turnReader) skip(step string, lock Lock) {
	detail := "its when was false"
	if lock.Elsewhere {
		detail = "it ran on another host"
	}
	r.add(step, ResultSkipped, detail, lock)
}

// adopt finishes an adoption, which an earlier turn may have begun.
func (r *turnReader) adopt() {
	if r.adoption == nil {
		r.damaged("has the end of an adoption that it did not begin")
		return
	}
	began, first := r.adoptions[r.adoption.Old], 0
	if began.Adopts == nil { // only its locks name the steps
		first, _ = strconv.Atoi(r.adoption.Old) // no lock is of turn 0
		began.Adopts = r.lockedIn(first, func(lock Lock) bool { return lock.Adopted })
	}
	r.enterGeneration(*r.adoption)
	r.adoption, r.about.Dirty = nil, began.Dirty
	for _, step := range began.Adopts {
		r.add(step, ResultAdopted, "", Lock{Commit: cmp.Or(began.Commit, r.locks[first][step].Commit)})
	}
	if len(began.Adopts) == 0 {
		r.add("", ResultAdopted, "into generation "+r.generation, Lock{Commit: began.Commit})
	}
}

// conclude deals with what has no line to end it.
func (r *turnReader) conclude() {
	// The lock is what finishes a step; the turn's own line for it comes after.
	for _, attempt := range slices.Clone(r.open) {
		if _, locked := r.locks[r.number][attempt.Step]; locked {
			r.end(attempt.Step, ResultRan, "")
		}
	}
	r.checkLocks()
	if r.alive() && len(r.open) > 0 {
		r.Running, r.Entries, r.open = r.open[len(r.open)-1].Step, r.Entries[:r.open[0].entry], nil
	}
	// A second step may be begun, but does not start until the first one's lock is on disk.
	if len(r.open) == 2 && !r.open[0].Lock.Repeatable && r.open[1].entry == len(r.Entries)-1 && r.launched < r.open[1].entry {
		r.Entries, r.open = r.Entries[:r.open[1].entry], r.open[:1]
	}
	// A resolve that was stopped has settled nothing.
	if last := len(r.Entries) - 1; len(r.open) == 1 && r.open[0].entry == last && r.Entries[last].Result == ResultResolved {
		r.Entries, r.open[0].entry = r.Entries[:last], -1
	}
	// A step that is not to run is locked before its line is written. An older lock is of turns that were lost.
	for _, step := range r.lockedIn(r.number, func(lock Lock) bool { return (lock.Skipped || lock.Elsewhere) && !lock.Started.Before(r.holder.Since) }) {
		if !r.mentions(step) {
			r.skip(step, r.locks[r.number][step])
		}
	}
	if r.adoption != nil && !r.alive() {
		r.add("", ResultInterrupted, "an adoption into generation "+r.adoption.Generation, Lock{Commit: r.about.Commit})
	}
}

// checkLocks notices a turn that has lost whole lines, where a present lock shows that.
func (r *turnReader) checkLocks() {
	for _, step := range r.lockedIn(r.number, func(lock Lock) bool { return !lock.Skipped && !lock.Elsewhere }) {
		if r.ledger.Locks[step].Turn == r.number && r.adoption == nil && !r.mentions(step) {
			r.damaged("has no record of step " + step + ", which it locked")
		}
	}
}

func (r *turnReader) mentions(step string) bool {
	return slices.ContainsFunc(r.Entries[r.first:], func(e Entry) bool { return e.Step == step })
}

func (r *turnReader) alive() bool { return r.number == r.ledger.Turn.Number && r.ledger.Turn.Alive }
