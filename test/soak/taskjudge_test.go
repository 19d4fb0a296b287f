package soak

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/journal"
)

// taskVerdict lists the lines of a journal that break what is promised of tasks alone.
type taskVerdict struct{ Strays, OutOfOrder, Intruders, Unrebooted []string }

// judgeTasks also returns the entries that finished, in order.
func judgeTasks(recorded journal.Journal) (v taskVerdict, finished []string) {
	var holder job // the id that has begun its first step, and not finished its last
	bootAtFinish := map[string]string{}
	for line := range strings.Lines(string(recorded)) {
		words := strings.Fields(line)
		if words[0] == "asked" {
			continue
		}
		event, entry, boot := words[0], words[1], words[3]
		j, i, known := findEntry(entry)
		if !known {
			v.Strays = append(v.Strays, line)
			continue
		}
		if holder == own {
			holder = j
		} else if holder != j {
			v.Intruders = append(v.Intruders, line)
		}
		if event == "start" && i > 0 {
			if earlier, done := bootAtFinish[j.entry(j.steps()[i-1])]; !done {
				v.OutOfOrder = append(v.OutOfOrder, line)
			} else if j != own && i-1 == rebootStep && earlier == boot {
				v.Unrebooted = append(v.Unrebooted, line)
			}
		} else if event == "finish" {
			bootAtFinish[entry], finished = boot, append(finished, entry)
			if holder == j && i == len(j.steps())-1 {
				holder = own
			}
		}
	}
	return v, finished
}

// findEntry returns the job of a name in the journal, and the index of its step.
func findEntry(entry string) (j job, index int, found bool) {
	for _, j := range jobs {
		if i := slices.IndexFunc(j.steps(), func(step string) bool { return j.entry(step) == entry }); i >= 0 {
			return j, i, true
		}
	}
	return own, 0, false
}

func (r *taskRound) judge() {
	var entries []string
	for _, j := range jobs {
		for _, step := range j.steps() {
			entries = append(entries, j.entry(step))
		}
	}
	recorded := r.read()
	found := recorded.Judge(nil)
	ofTasks, finished := judgeTasks(recorded)
	r.tally.add("rounds", 1)
	r.tally.add("steps started", recorded.Starts())
	r.tally.add("steps of tasks started", recorded.Starts()-strings.Count(string(recorded), "start "+own.entry("")))
	r.tally.add("steps run twice unasked", len(found.Twice))
	r.tally.add("overlapping steps", len(found.Overlaps))
	r.tally.add("steps out of order, or before their reboot", len(ofTasks.OutOfOrder)+len(ofTasks.Unrebooted))
	r.tally.add("entries amid the steps of another id", len(ofTasks.Intruders))
	r.tally.add("entries of steps run for the wrong command", len(ofTasks.Strays))
	assert.Zero(r.t, found, "%s", recorded)
	assert.Zero(r.t, ofTasks, "%s", recorded)
	if r.t.Failed() {
		return // the racers gave up, so the round is unfinished
	}
	assert.ElementsMatch(r.t, entries, finished, "each step succeeds once")
	assert.False(r.t, r.host.Has(r.ledger+"/rolling"), "a mark is left: %s", r.host.Read(r.ledger+"/rolling"))
	assert.Equal(r.t, []string{"s0", "shared", "task0", "task2"}, r.host.List(r.files), "nothing stays staged")
	r.judgeHistory(recorded, finished)
}

// judgeHistory requires each success in its place, and an event for every start. There may be
// more of those, since an attempt can die before its first line.
func (r *taskRound) judgeHistory(recorded journal.Journal, finished []string) {
	run := r.shared.StartJSON("history", "-H", r.host.Address)
	run.Exits(0)
	var history struct {
		Hosts []struct {
			Events []struct{ Task, ID, Step, Result, Detail string }
		}
	}
	require.NoError(r.t, json.Unmarshal([]byte(run.Stdout()), &history))
	require.Len(r.t, history.Hosts, 1)
	var succeeded []string
	attempts := map[string]int{}
	for _, event := range history.Hosts[0].Events {
		entry := job{event.Task, event.ID}.entry(event.Step)
		if event.Result == "ran" || event.Result == "resolved" && event.Detail == "as done" {
			succeeded = append(succeeded, entry)
		}
		if event.Result != "resolved" {
			attempts[entry]++
		}
	}
	evidence := fmt.Sprintf("%+v\n%s", history, recorded)
	assert.Equal(r.t, finished, succeeded, evidence)
	for _, entry := range finished {
		assert.GreaterOrEqual(r.t, attempts[entry], strings.Count(string(recorded), "start "+entry+" "), "attempts of %s: %s", entry, evidence)
	}
}
