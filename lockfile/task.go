package lockfile

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Task is one run of a task, which may take many commands. It has a ledger of its own within the
// file's, so that its steps run once for each ID. The zero value stands for the file's own steps.
type Task struct{ Name, ID string }

// IsZero reports whether it stands for no task.
func (t Task) IsZero() bool { return t == Task{} }

func (t Task) String() string { return "task " + t.Name + " (id " + t.ID + ")" }

// Folder is where its ledger is, from the file's.
func (t Task) Folder() string { return "tasks/" + t.Name + "/" + t.ID }

// TaskMark is what a rollout's mark says of its task. On disk it is one line:
//
//	task NAME ID FILE VARS
type TaskMark struct {
	Task
	// File is the path by which the operator named the file, or "". With it come the names, between spaces, of the Vars that were overridden.
	File, Vars string
}

// Line returns "" for the mark of a provision.
func (m TaskMark) Line() string {
	if m.IsZero() {
		return ""
	}
	return strings.TrimSpace(strings.Join([]string{"task", m.Name, m.ID, escape(m.File), escape(m.Vars)}, " "))
}

// ParseTaskMark finds the line in a text. Without one, the mark is zero.
func ParseTaskMark(text string) TaskMark {
	for line := range strings.Lines(text) {
		if words := append(strings.Fields(line), "", "", "", "", ""); words[0] == "task" && ValidName(words[1]) && ValidName(words[2]) {
			return TaskMark{Task{strings.Clone(words[1]), strings.Clone(words[2])}, unescape(strings.Clone(words[3])), unescape(strings.Clone(words[4]))}
		}
	}
	return TaskMark{}
}

// LayerTask is a task that has marked the host in another layer's ledger.
type LayerTask struct {
	TaskMark
	Dir string
}

// Within returns a task's ledger with all that the file's own says of the host: its generation, its mark and any damage.
func (l *Ledger) Within(outer *Ledger, task Task) *Ledger {
	joined := *l
	joined.Outer, joined.Generation = outer, outer.Generation
	joined.Mark, joined.MarkedBy, joined.LayerTask = outer.Mark, outer.MarkedBy, outer.LayerTask
	if own := l.Damage; own != nil && !own.Unreadable {
		joined.Damage = &Damage{What: "in " + task.Folder() + ", " + own.What, Newer: own.Newer}
	}
	joined.Damage = cmp.Or(outer.Damage, joined.Damage)
	return &joined
}

// LiveTurn returns the turn that has to be waited for, if the ledger's own or the outer one's is alive.
func (l *Ledger) LiveTurn() Turn {
	if !l.Turn.Alive && l.Outer != nil && l.Outer.Turn.Alive {
		return l.Outer.Turn
	}
	return l.Turn
}

// IsInterrupted reports whether a once-step or an adoption began in the last turn, and has no result. It may still be under way.
func (l *Ledger) IsInterrupted() bool {
	return l.Turn.Adoption != nil || l.Turn.Open != nil && !l.Turn.Open.Lock.Repeatable
}

// awaitsOtherRun reports whether the host is marked by work that only another command may finish.
// Another layer's task does not keep a marked host from being finished, or each would wait for the other.
func (l *Ledger) awaitsOtherRun(own Task) bool {
	if l.Mark != nil {
		return l.MarkedBy.Task != own
	}
	return l.LayerTask != nil
}

// ReadTaskJournal makes entries of a task's ledger. files holds those of turns/N, locks/NAME, format and
// generation. The ledger is nil unless it may be at work, and has therefore just been read.
func ReadTaskJournal(task Task, ledger *Ledger, files map[string]string) *Journal {
	turns := map[int]string{}
	for path, text := range files {
		if number, err := strconv.Atoi(strings.TrimPrefix(path, "turns/")); err == nil && number > 0 {
			turns[number] = text
		}
	}
	numbers := slices.Sorted(maps.Keys(turns))
	if ledger == nil {
		last := slices.Max(append(slices.Clip(numbers), 0))
		ledger = Read(Snapshot{Files: files, HasLocks: true, LastTurn: last, TurnText: turns[last]})
	}
	journal := NewJournal(ledger, nil)
	for _, number := range numbers {
		journal.Add(number, turns[number])
	}
	journal.Close()
	if ledger.Damage != nil && len(journal.Damage) == 0 {
		journal.Damage = []string{ledger.Damage.What}
	}
	for i := range journal.Entries {
		journal.Entries[i].Task = task
	}
	for i, fault := range journal.Damage {
		journal.Damage[i] = "in " + task.Folder() + ", " + fault
	}
	if journal.Running != "" {
		journal.Running += " of " + task.String()
	}
	return journal
}

// Merge adds the journals of tasks to that of their file, each entry after the turn that it followed.
func (j *Journal) Merge(tasks []*Journal) {
	for _, task := range tasks {
		j.Entries, j.Damage, j.Running = append(j.Entries, task.Entries...), append(j.Damage, task.Damage...), cmp.Or(j.Running, task.Running)
	}
	place := func(e Entry) int {
		if e.Task.IsZero() {
			return 2 * e.Turn
		}
		return 2*e.after + 1
	}
	slices.SortStableFunc(j.Entries, func(a, b Entry) int { return cmp.Compare(place(a), place(b)) })
}
