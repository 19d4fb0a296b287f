package stories

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"

	"pgregory.net/rapid"

	"github.com/sub/sub/test/stories/internal/world"
)

// workerVariable makes this program a worker. Stories get processes of their own
// because the command line uses its process's folder, environment and streams.
const workerVariable = "STORIES_WORKER"

// outcome is what a worker says of one seed.
type outcome struct {
	// Verdict is empty if the story passed.
	Verdict, Transcript string
	Tally               map[string]int
}

// work tells a story for each seed on standard input, and returns the status to exit with.
func work() int {
	flag.Parse()
	machine, err := world.NewMachine()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer machine.Close()
	for outcomes := json.NewEncoder(os.Stdout); ; {
		var seed uint64
		if _, err := fmt.Scanln(&seed); err != nil || outcomes.Encode(hunt(machine, seed)) != nil {
			return 0
		}
	}
}

// hunt tells one seed's story. If that fails, rapid shrinks it, and the outcome is the smallest that still did.
func hunt(machine *world.Machine, seed uint64) outcome {
	for name, value := range map[string]string{"rapid.seed": fmt.Sprint(seed), "rapid.checks": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			return outcome{Verdict: err.Error()}
		}
	}
	var found *outcome
	known := map[string]outcome{} // most of rapid's tries change nothing in the story
	runner := &quietRunner{}
	rapid.Check(runner, func(t *rapid.T) {
		plot := plots(seed).Draw(t, "plot")
		told, ok := known[plot.identity()]
		if !ok {
			told = tell(machine, plot)
			known[plot.identity()] = told
		}
		if found == nil || told.Verdict == found.Verdict {
			found = &told
		}
		if told.Verdict != "" && told.Verdict == found.Verdict {
			t.Fatal(told.Verdict)
		}
	})
	if found == nil {
		return outcome{Verdict: "no story was generated", Transcript: runner.complaint}
	}
	return *found
}

// quietRunner stands for a test, so that rapid's log of every draw is not printed.
type quietRunner struct {
	rapid.TB
	complaint string
}

func (*quietRunner) Helper()             {}
func (*quietRunner) Name() string        { return "TestStories" }
func (*quietRunner) Failed() bool        { return false }
func (*quietRunner) Log(...any)          {}
func (*quietRunner) Logf(string, ...any) {}

func (q *quietRunner) Errorf(format string, args ...any) { q.complaint = fmt.Sprintf(format, args...) }
