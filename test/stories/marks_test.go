package stories

import (
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/site"
	"github.com/sub/sub/test/stories/internal/world"
)

// Invariant 7: a task's step runs only in sub run, under its id. A host on which it is unfinished is marked, and runs nothing else.
const (
	strangeStep verdict = "7: a command ran a step of another task or id, or of none"
	strangeHook verdict = "7: a hook was told of another task or id, or of none"
	pastMark    verdict = "7: a step ran on a host that another run has marked"
	markMissing verdict = "7: a task is unfinished on a host, and has no mark there"
)

// markOf reads a ledger's mark, as docs/internals/ledger.md describes it. That of a provision has the zero run.
func markOf(files world.Snapshot, ledger string) (run taskRun, marked bool) {
	mark, marked := files[ledger+"/rolling"]
	for line := range strings.Lines(mark.Text) {
		if words := strings.Fields(line); len(words) >= 3 && words[0] == "task" {
			run = taskRun{words[1], words[2]}
		}
	}
	return run, marked
}

// markedLedgers returns those of a host that have a mark.
func markedLedgers(files world.Snapshot) (ledgers []string) {
	for path := range files {
		if ledger, isMark := strings.CutSuffix(path, "/rolling"); isMark && inLedger(path) && !strings.Contains(ledger, "/old/") {
			ledgers = append(ledgers, ledger)
		}
	}
	return ledgers
}

func isMarked(files world.Snapshot) bool { return len(markedLedgers(files)) > 0 }

// inTheWay returns the run whose mark keeps another from a file's ledger, if there is one. Another layer's task
// does not count where this ledger is marked too, or once that task only waits for this ledger.
func inTheWay(files world.Snapshot, file *site.File, run taskRun) (taskRun, bool) {
	if marker, marked := markOf(files, file.Ledger()); marked {
		return marker, marker != run
	}
	for _, ledger := range markedLedgers(files) {
		_, waits := files[ledger+"/ready"]
		if marker, _ := markOf(files, ledger); marker.task != "" && !waits && strings.HasPrefix(ledger+"/", file.StateDir+"/") {
			return marker, true
		}
	}
	return taskRun{}, false
}

func (s *story) checkTasksApart(e *event) {
	var own taskRun
	if e.verb == "run" {
		own = e.run
	}
	for _, v := range e.visits {
		if _, met := inTheWay(v.before, e.file, own); met && e.runsSteps() && slices.Contains(e.chosen, v.host) {
			s.tally["a command met another's mark"]++
		}
		for _, key := range v.steps("start") {
			if _, run := splitKey(key); run != own {
				s.fail(strangeStep, "%s on %s", key, v.Name)
			}
			file := s.site.Main
			if !slices.Contains(file.AllSteps(), s.step(key)) {
				file = s.site.Base
			}
			if marker, met := inTheWay(v.before, file, own); met {
				s.fail(pastMark, "%s on %s, which %s has marked", key, v.Name, marker)
			}
		}
	}
	for _, line := range e.hooks {
		if words := strings.Fields(line); own.task == "" && len(words) != 2 || own.task != "" && words[0] != own.String() {
			s.fail(strangeHook, "%s", line)
		}
	}
}

// checkMarksKept asks the journal which tasks are unfinished, so that a missing mark cannot hide one.
func (s *story) checkMarksKept(e *event) {
	for _, v := range e.visits {
		for _, key := range v.steps("start") {
			_, run := splitKey(key)
			if marker, _ := markOf(v.files, e.file.Ledger()); v.attempts[key] != finished && run.task != "" && marker != run {
				s.fail(markMissing, "%s on %s", key, v.Name)
			}
		}
		for _, ledger := range markedLedgers(v.before) {
			before, _ := markOf(v.before, ledger)
			if after, _ := markOf(v.files, ledger); before.task != "" && after != before && (e.verb != "run" || e.run != before) {
				s.fail(markMissing, "%s has taken the mark of %s from %s", e.verb, before, v.Name)
			}
		}
	}
}
