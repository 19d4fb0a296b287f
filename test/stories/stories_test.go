package stories

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// The variables that choose the stories. Their seeds are consecutive.
const (
	countVariable = "STORIES"
	seedVariable  = "STORIES_SEED"
	// showVariable prints the stories that pass too.
	showVariable = "STORIES_SHOW"
	// failuresVariable is how many stories may fail before the run stops.
	failuresVariable = "STORIES_FAILURES"
)

// fullCount stories are enough to reach each of essentialEvents.
const fullCount, quickCount = 120, 40

func defaultCount() uint64 {
	if lab.InCI() {
		return fullCount
	}
	return quickCount
}

func TestMain(m *testing.M) {
	if os.Getenv(workerVariable) != "" {
		os.Exit(work())
	}
	os.Exit(m.Run())
}

func TestStories(t *testing.T) {
	lab.NeedLinux(t)
	count, first := setting(t, countVariable, defaultCount()), setting(t, seedVariable, 1)
	run := &run{t: t, next: first, end: first + count, tolerated: setting(t, failuresVariable, 1), tally: map[string]int{}}
	var workers sync.WaitGroup
	for range min(count, uint64(runtime.GOMAXPROCS(0))+1) { // one more, since stories also wait
		workers.Go(func() { assert.NoError(t, run.employWorker()) })
	}
	workers.Wait()

	var summary strings.Builder
	for _, event := range slices.Sorted(maps.Keys(run.tally)) {
		fmt.Fprintf(&summary, "\n%7d  %s", run.tally[event], event)
	}
	t.Log(summary.String())
	if count >= fullCount && !t.Failed() {
		for _, event := range essentialEvents {
			assert.Positive(t, run.tally[event], "no story got as far as this: %s", event)
		}
	}
}

func setting(t *testing.T, name string, otherwise uint64) uint64 {
	if os.Getenv(name) == "" {
		return otherwise
	}
	number, err := strconv.ParseUint(os.Getenv(name), 10, 63)
	require.NoError(t, err, name)
	require.Positive(t, number, name)
	return number
}

// run hands out seeds to workers, and gathers what they found.
type run struct {
	t         *testing.T
	mu        sync.Mutex
	next, end uint64
	tolerated uint64
	tally     map[string]int
}

func (r *run) take() (seed uint64, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.next++
	return r.next - 1, r.next <= r.end && r.tolerated > 0
}

func (r *run) record(seed uint64, told outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for event, count := range told.Tally {
		r.tally[event] += count
	}
	if told.Verdict != "" {
		r.tolerated -= min(r.tolerated, 1)
		r.t.Errorf("seed %d: %s\nreplay: %s=%[1]d %[4]s=1 go test ./test/stories -run TestStories\n\n%s", seed, told.Verdict, seedVariable, countVariable, told.Transcript)
	} else if os.Getenv(showVariable) != "" {
		r.t.Logf("seed %d\n%s", seed, told.Transcript)
	}
}

// employWorker starts a copy of this program, and keeps it busy until no seed is left.
func (r *run) employWorker() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	worker := exec.CommandContext(r.t.Context(), program)
	worker.Env, worker.Stderr = append(os.Environ(), workerVariable+"=1", "GOMAXPROCS=1", "GOGC=off", "GOMEMLIMIT=128MiB"), os.Stderr
	worker.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that sub finds no terminal
	seeds, err := worker.StdinPipe()
	if err != nil {
		return err
	}
	replies, err := worker.StdoutPipe()
	if err != nil {
		return err
	}
	if err := worker.Start(); err != nil {
		return err
	}
	outcomes := json.NewDecoder(replies)
	for seed, ok := r.take(); ok; seed, ok = r.take() {
		var told outcome
		fmt.Fprintln(seeds, seed)
		if err := outcomes.Decode(&told); err != nil {
			r.record(seed, outcome{Verdict: "its worker died: " + err.Error()})
			break
		}
		r.record(seed, told)
	}
	_ = seeds.Close() // which ends it
	return worker.Wait()
}
