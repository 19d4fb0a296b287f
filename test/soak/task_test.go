package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/sub/sub/test/internal/harness"
)

const (
	ownStepCount, taskStepCount = 4, 5
	rebootStep                  = 1 // of the task
	// rebootRequest is the file by which a host asks the test to restart it.
	rebootRequest = "/srv/reboot"
)

// A job is one id of a task. The zero job is the file's own steps.
type job struct{ task, id string }

var (
	own = job{}
	// racers holds each operator's job.
	racers = []job{{"patch", "a"}, {"patch", "a"}, {"patch", "b"}, own}
	jobs   = slices.Compact(slices.Clone(racers))
)

// entry returns a step's name in the journal.
func (j job) entry(step string) string {
	if j == own {
		return "own/" + step
	}
	return j.task + "." + j.id + "/" + step
}

// steps returns the names of its steps. A task's are also those of the file's own.
func (j job) steps() (names []string) {
	count := taskStepCount
	if j == own {
		count = ownStepCount
	}
	for i := range count {
		names = append(names, fmt.Sprint("s", i))
	}
	return names
}

// taskRound is a race on one host between two ids of a task and the file's own steps, while faults strike.
type taskRound struct {
	*round
	reportedRan sync.Map // by entry
}

func (s *site) newTaskRound(number int, rollout bool) *taskRound {
	r := &taskRound{round: s.blankRound(number)}
	text := fmt.Sprintf("reboot_command = 'touch %s'\n", rebootRequest)
	if rollout { // then provision marks the host too
		text += "rollout = { batches = [1] }\n"
	}
	// A step that is run for the wrong command makes an entry that is no job's.
	r.writeFile(text + r.ownSteps(ownStepCount, "own${SUB_TASK_ID-}/$SUB_STEP") + r.taskSteps("${SUB_TASK-}.${SUB_TASK_ID-}/$SUB_STEP"))
	return r
}

func (r *taskRound) taskSteps(entry string) (text string) {
	for i := range taskStepCount {
		keys, trip := "", ""
		switch i {
		case rebootStep:
			keys = "reboot = true"
		case 3: // which ends the run, and leaves its mark
			trip = r.failOnce()
		default: // it spoils the file, so that each attempt needs it sent again
			dest := fmt.Sprint(r.files, "/task", i%4)
			keys, trip = fileOfStep(i, dest, "0644")
			trip += "\necho spoilt >" + dest
		}
		text += r.step("task.patch", i, entry, keys, trip)
	}
	return text
}

func TestTaskSoak(t *testing.T) {
	onEachShell(t, harness.Shells[:hostsWithTasks], len(racers), func(s *site, random *rand.Rand) {
		s.host.Prepare += "rm -f " + rebootRequest + "\n"
		for number := 1; s.struck < faultsOnTasks && !s.t.Failed(); number++ {
			r := s.newTaskRound(number, random.IntN(2) == 0)
			r.play(random)
			r.judge()
		}
	})
}
