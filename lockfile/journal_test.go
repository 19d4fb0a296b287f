package lockfile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lf "github.com/sub/sub/lockfile"
)

func annsLock(turn int) lf.Lock {
	return lf.Lock{Checksum: strings.Repeat("a", 64), Started: noon, Operator: "ann", Boot: "b-1", Turn: turn}
}

// turnBy writes a turn. "begin STEP" and "again STEP" stand for ann's whole line, of a once-step and a repeatable one.
func turnBy(operator string, lines ...string) string {
	text := "runner b-1 1 1 " + lf.Holder{Operator: operator, Since: noon, Run: "r"}.String() + "\n"
	for _, line := range lines {
		if verb, step, _ := strings.Cut(line, " "); (verb == "begin" || verb == "again") && lf.ValidName(step) {
			lock := annsLock(1)
			lock.Repeatable = verb == "again"
			line = lf.Attempt{Step: step, Lock: lock}.String()
		}
		text += line + "\n"
	}
	return text
}

func journalOf(turns []string, files map[string]string, alive bool) *lf.Journal {
	journal := lf.NewJournal(&lf.Ledger{Generation: "now", Turn: lf.Turn{Number: len(turns), Holder: lf.Holder{Alive: alive}}}, files)
	for i, text := range turns {
		if text != "missing" {
			journal.Add(i+1, text)
		}
	}
	journal.Close()
	return journal
}

func TestJournal(t *testing.T) {
	const pid = "pid 2 2"
	cut := turnBy("ann", "begin a", pid)
	adopted, skipped, elsewhere := annsLock(2), annsLock(1), annsLock(1)
	adopted.Adopted, skipped.Skipped, elsewhere.Elsewhere = true, true, true
	unrun := func(step string, lock lf.Lock) string {
		return "unrun " + step + " " + strings.Join(lock.Fields(), " ")
	}
	for name, c := range map[string]struct {
		turns         []string
		files         map[string]string
		alive         bool
		want, damaged string
	}{
		"steps overlap":  {turns: []string{turnBy("ann", "begin a", pid, "begin b", "end a ok", pid, "end b ok", "closed")}, want: "a ran ann; b ran ann"},
		"each try":       {turns: []string{turnBy("ann", "begin a", pid, "end a failed 3", "begin a", pid, "end a timeout 143")}, want: "a failed ann exit status 3; a failed ann timed out"},
		"killed":         {turns: []string{turnBy("ann", "begin a", pid, "killed a 137", "closed")}, want: "a interrupted ann killed, with status 137"},
		"resolved":       {turns: []string{cut, turnBy("bob", "begin a", "end a ok")}, want: "a interrupted ann; a resolved bob as done"},
		"then run again": {turns: []string{cut, turnBy("bob", "begin a", "end a retry"), turnBy("ann", "begin a", pid, "end a ok")}, want: "a interrupted ann; a resolved bob to be tried again; a ran ann"},
		"a resolve that was stopped": {
			turns: []string{cut, turnBy("bob", "begin a"), turnBy("cy", "begin a", "end a ok")}, want: "a interrupted ann; a resolved cy as done",
		},
		"a resolve after a lost turn": {
			turns: []string{"missing", turnBy("bob", "begin a", "end a ok")}, want: "a resolved bob as done", damaged: "turns/1 is missing",
		},
		"a repeatable step needs no resolve": {
			turns: []string{turnBy("ann", "again a", pid), turnBy("ann", "again a", pid, "end a ok")}, want: "a interrupted ann; a ran ann",
		},
		"a lock is a result":       {turns: []string{cut + "\x00\x00"}, files: map[string]string{"locks/a": annsLock(1).String()}, want: "a ran ann"},
		"so is one that was there": {turns: []string{turnBy("ann", "again a", pid), turnBy("ann", "about locked=a")}, want: "a ran ann"},
		"the next never started":   {turns: []string{turnBy("ann", "begin a", pid, "begin b")}, want: "a interrupted ann"},
		"still running":            {turns: []string{turnBy("ann", "begin a", pid, "begin b", "end a ok", pid)}, alive: true, want: "a ran ann"},
		"not run here": {
			turns: []string{turnBy("ann", unrun("a", skipped), unrun("b", elsewhere))}, files: map[string]string{"locks/a": skipped.String(), "locks/c": skipped.String()},
			want: "a skipped ann its when was false; b skipped ann it ran on another host; c skipped ann its when was false",
		},
		"an adoption that only its locks tell of": {
			turns: []string{turnBy("ann"), turnBy("bob", "adopt g s 2", "adopted")}, files: map[string]string{"old/9/locks/a": adopted.String(), "locks/b": adopted.String()},
			want: "a adopted bob; b adopted bob",
		},
		"an adoption that another finished": {
			turns: []string{turnBy("ann", "about adopts=b+a", "adopt g s 1"), turnBy("bob", "adopt g s 1", "adopted")},
			want:  "interrupted ann an adoption into generation g; b adopted bob; a adopted bob",
		},
		"an adoption of no step": {turns: []string{turnBy("ann", "adopt g s 1", "adopted")}, want: "adopted ann into generation g"},
		"a full disk":            {turns: []string{turnBy("ann", "begin a checksum=v1:aa", "end a unstarted", "later kind of line")}},
		"damage": {
			turns:   []string{"", "missing", "missing", "junk\n" + cut, turnBy("ann", "begin b ???", pid), turnBy("ann", "end c ok"), "missing"},
			want:    "a interrupted ann",
			damaged: "turns/1 is empty, or cannot be read; turns/2 to turns/3 are missing; turns/4 does not say who wrote it; turns/5 has a step that cannot be read; turns/6 has the result of a step that it did not begin; turns/7 is missing",
		},
	} {
		t.Run(name, func(t *testing.T) {
			journal := journalOf(c.turns, c.files, c.alive)
			var got []string
			for _, e := range journal.Entries {
				got = append(got, strings.TrimSpace(fmt.Sprint(e.Step, " ", e.Result, " ", e.Operator, " ", e.Detail)))
			}
			assert.Equal(t, c.want, strings.Join(got, "; "))
			assert.Equal(t, c.damaged, strings.Join(journal.Damage, "; "))
			assert.Equal(t, c.alive, journal.Running == "b")
		})
	}
}

func TestEntriesKeepTheGenerationOfTheirDay(t *testing.T) {
	ran := turnBy("ann", "begin a", "pid 2 2", "end a ok")
	journal := journalOf([]string{ran, turnBy("ann", "adopt g2 s 2", "adopted"), ran, turnBy("ann", "adopt now s 4", "adopted")}, map[string]string{"old/2/generation": "g1\n"}, false)
	var got []string
	for _, entry := range journal.Entries {
		got = append(got, entry.Generation)
	}
	assert.Equal(t, []string{"g1", "g2", "g2", "now"}, got)
}

func TestATurnThatWasTruncatedIsNamed(t *testing.T) {
	journal := lf.NewJournal(&lf.Ledger{Locks: map[string]lf.Lock{"a": annsLock(1)}, Turn: lf.Turn{Number: 2}}, nil)
	journal.Add(1, turnBy("ann"))
	journal.Add(2, turnBy("ann", "begin b checksum=v1:aa"))
	assert.Equal(t, []string{"turns/1 has no record of step a, which it locked", "turns/2 has a step that cannot be read"}, journal.Damage)
}

func TestDirtyIsNotGuessed(t *testing.T) {
	lock := annsLock(1)
	lock.Commit, lock.Committed = "abc", noon
	journal := journalOf([]string{turnBy("ann", lf.Attempt{Step: "a", Lock: lock}.String())}, nil, false)
	require.Len(t, journal.Entries, 1)
	assert.Nil(t, journal.Entries[0].Dirty)
}

func FuzzJournal(f *testing.F) {
	f.Add("two\nlines, 100% 'odd' + \xff", turnBy("bob", "begin a", "begin b", "end a ok", "adopt g s 1", "adopted"))
	f.Add("\nclosed", turnBy("bob", "begin a", "about locked=a"))
	f.Fuzz(func(t *testing.T, note, later string) {
		first := turnBy("ann", lf.About{Note: note, Operator: note + "."}.String(), "begin a", "pid 2 2")
		for _, alive := range []bool{false, true} {
			entry := journalOf([]string{first, later, later}, nil, alive).Entries[0]
			assert.Equal(t, []string{note, note + "."}, []string{entry.Note, entry.Operator})
		}
	})
}

func TestAClone(t *testing.T) {
	for name, c := range map[string]struct {
		locked, now string
		want        lf.Need
	}{
		"another name":              {"[2001:db8::1]:22", "b", lf.Changed},
		"the same name":             {"[2001:db8::1]:22", "[2001:db8::1]:22", lf.Done},
		"a lock without one":        {"", "b", lf.Done},
		"a step that names no host": {"a", "", lf.Done},
	} {
		lock := annsLock(1)
		lock.Repeatable, lock.Host, lock.Commit, lock.Committed = true, c.locked, "abc", noon
		ledger := lf.Read(lf.Snapshot{
			LastTurn: 1, TurnText: turnBy("ann", "closed"), HasLocks: true, Files: map[string]string{"format": "1", "generation": "g", "locks/a": lock.String()},
		})
		// The checkout is older, and takes nothing back: the step is the same.
		decision := lf.Decide(lf.Wanted{Generation: "g", Committed: noon.Add(-time.Hour), Steps: []lf.Step{{Name: "a", Checksum: lock.Checksum, Repeatable: true, Host: c.now}}}, ledger)
		assert.Equal(t, lf.Decision{Needs: []lf.Need{c.want}}, decision, name)
	}
}
