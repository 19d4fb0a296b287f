package lockfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Result is what became of a step in an [Entry].
type Result string

// The results.
const (
	ResultRan         Result = "ran"
	ResultFailed      Result = "failed"
	ResultInterrupted Result = "interrupted"
	ResultSkipped     Result = "skipped" // its condition was false, or it is a fleet step that another host ran
	ResultAdopted     Result = "adopted"
	ResultResolved    Result = "resolved"
)

// Entry is one thing that was done on a host.
type Entry struct {
	// Time is when it began, by the operator's clock. It is zero if it cannot be read.
	Time time.Time
	// Step is empty for an adoption that locked none, or did not finish.
	Step   string
	Result Result
	// Detail says more of the result, such as "exit status 3".
	Detail           string
	Operator, Commit string
	// Dirty is whether the checkout had uncommitted changes, or nil if that was not recorded.
	Dirty *bool
	Note  string
	// Generation is the host's at the time, if that is known.
	Generation string
	Turn       int
	// Task is zero for one of the file's own steps. Otherwise Turn counts within the task's ledger.
	Task Task

	after int // as in About
}

// Journal makes entries of a ledger's turns. Give it each with Add, in order, and then call Close.
type Journal struct {
	// Entries are in the order in which they happened, whatever the operators' clocks say.
	Entries []Entry
	// Damage names each turn that could not be read whole. Entries has what could.
	Damage []string
	// Running names the step that is under way, which has no entry yet.
	Running string

	ledger *Ledger
	locks  map[int]map[string]Lock // present and replaced ones, by turn and step
	// replaced holds the generation that each adoption found, by its folder in old/.
	replaced   map[string]string
	generation string
	adopted    bool             // whether any adoption has been read
	adoptions  map[string]About // as each began, by its folder in old/
	last       int              // the latest turn to be added
	open       []begun          // the attempts that it left without a result
}

// begun is an attempt, and its index in Entries, or -1 if it has none.
type begun struct {
	Attempt
	entry int
}

// NewJournal starts on a ledger's turns. files holds those of locks/NAME,
// old/N/locks/NAME and old/N/generation that exist.
func NewJournal(ledger *Ledger, files map[string]string) *Journal {
	j := &Journal{ledger: ledger, generation: ledger.Generation, locks: map[int]map[string]Lock{}, replaced: map[string]string{}, adoptions: map[string]About{}}
	keep := func(step string, lock Lock) {
		if j.locks[lock.Turn] == nil {
			j.locks[lock.Turn] = map[string]Lock{}
		}
		j.locks[lock.Turn][step] = lock
	}
	for step, lock := range ledger.Locks {
		keep(step, lock)
	}
	for path, text := range files {
		parts := strings.Split(path, "/")
		if name := strings.TrimSpace(text); len(parts) == 3 && parts[2] == "generation" && ValidName(name) {
			j.replaced[parts[1]] = name
		} else if lock, err := parseLock(text); err == nil && ValidName(parts[len(parts)-1]) {
			keep(parts[len(parts)-1], lock)
		}
	}
	return j
}

// Add reads a whole turn. One that is later than the ledger's last is left out.
func (j *Journal) Add(number int, text string) {
	if number <= j.last || number > j.ledger.Turn.Number {
		return
	}
	j.missUpTo(number - 1)
	reader := &turnReader{Journal: j, number: number, first: len(j.Entries), before: j.open}
	j.last, j.open = number, nil
	if fault := reader.read(text); fault != "" {
		j.Damage = append(j.Damage, fmt.Sprintf("turns/%d %s", number, fault))
	}
}

// Close accounts for the last turns, if they were never added.
func (j *Journal) Close() { j.missUpTo(j.ledger.Turn.Number) }

func (j *Journal) missUpTo(number int) {
	switch first := j.last + 1; {
	case first > number:
		return
	case first == number:
		j.Damage = append(j.Damage, fmt.Sprintf("turns/%d is missing", first))
	default:
		j.Damage = append(j.Damage, fmt.Sprintf("turns/%d to turns/%d are missing", first, number))
	}
	j.last, j.open = number, nil
}

// enterGeneration is for an adoption. Until the first, entries have been given the
// present generation, which the one that it replaced now corrects.
func (j *Journal) enterGeneration(adoption Adoption) {
	if !j.adopted {
		for i := range j.Entries {
			j.Entries[i].Generation = j.replaced[adoption.Old]
		}
	}
	j.adopted, j.generation = true, adoption.Generation
}

// lockedIn names the steps whose locks a turn wrote, of those that fit.
func (j *Journal) lockedIn(turn int, fits func(Lock) bool) (steps []string) {
	for step, lock := range j.locks[turn] {
		if fits(lock) {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	return steps
}

// describeEnd reads the words of an end line that follow the step's name.
func describeEnd(how, status string) (result Result, detail string) {
	switch how {
	case "ok":
		return ResultRan, ""
	case "failed":
		return ResultFailed, describeStatus("exit status", status)
	case "timeout":
		return ResultFailed, "timed out"
	case "unstarted":
		return ResultFailed, "never started: the ledger could not be written"
	case "retry":
		return ResultResolved, "to be tried again"
	}
	return "", ""
}

func describeStatus(what, status string) string {
	if _, err := strconv.Atoi(status); err != nil {
		return ""
	}
	return what + " " + status
}
