package stories

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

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
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so as to clean up after a test that was killed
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
	h, runner := &hunter{machine: machine, known: map[string]outcome{}}, &quietRunner{}
	rapid.Check(runner, func(t *rapid.T) {
		if h.fails(plots(seed).Draw(t, "plot")) {
			t.Fatal(h.found.Verdict)
		}
	})
	if len(h.known) == 0 {
		return outcome{Verdict: "no story was generated", Transcript: runner.complaint}
	}
	return h.found
}

// hunter spares rapid the tries that would tell the same story again, or a quite different one.
type hunter struct {
	machine *world.Machine
	known   map[string]outcome
	// smallest is the plot that last failed as the first one did, and found its outcome.
	smallest plot
	found    outcome
}

func (h *hunter) fails(p plot) bool {
	first := len(h.known) == 0
	if !first && !p.simplifies(h.smallest) {
		return false
	}
	identity := p.identity()
	told, ok := h.known[identity]
	if !ok {
		told = tell(h.machine, p)
		h.known[identity] = told
	}
	if !first && told.Verdict != h.found.Verdict {
		return false
	}
	h.smallest, h.found = p, told
	return told.Verdict != ""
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
