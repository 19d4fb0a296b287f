package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// repeatableStep is the soak's only one. All the others are once-steps.
const repeatableStep = "release"

// soakEntry is a line of the journal that the steps of all the hosts append to, apart from any ledger.
type soakEntry struct {
	event      string // start or end
	host, step string
	version    int
}

type soakJournal []soakEntry

func parseSoakJournal(t testing.TB, text string) (journal soakJournal) {
	for line := range strings.Lines(text[:strings.LastIndex(text, "\n")+1]) { // the last may be half written
		var entry soakEntry
		_, err := fmt.Sscan(line, &entry.event, &entry.host, &entry.step, &entry.version)
		require.NoError(t, err, line)
		journal = append(journal, entry)
	}
	return journal
}

// hostsThat counts those on which a step has had this event, at this version.
func (j soakJournal) hostsThat(event, step string, version int) int {
	hosts := map[string]bool{}
	for _, entry := range j {
		if entry.event == event && entry.step == step && entry.version == version {
			hosts[entry.host] = true
		}
	}
	return len(hosts)
}

func (j soakJournal) starts() (count int) {
	for _, entry := range j {
		if entry.event == "start" {
			count++
		}
	}
	return count
}

// soakVerdict has the starts that broke a promise, and the most hosts that were in steps at once.
type soakVerdict struct {
	repeated, takenBack, overlapping []soakEntry
	mostAtOnce                       int
}

func (j soakJournal) judge() (v soakVerdict) {
	started, highest, inStep := map[[2]string]bool{}, map[string]int{}, map[string]bool{}
	for _, entry := range j {
		if entry.event == "end" {
			delete(inStep, entry.host)
			continue
		}
		if inStep[entry.host] {
			v.overlapping = append(v.overlapping, entry)
		}
		if entry.step != repeatableStep && started[[2]string{entry.host, entry.step}] {
			v.repeated = append(v.repeated, entry)
		}
		if entry.step == repeatableStep && entry.version < highest[entry.host] {
			v.takenBack = append(v.takenBack, entry)
		}
		started[[2]string{entry.host, entry.step}], inStep[entry.host] = true, true
		highest[entry.host], v.mostAtOnce = max(highest[entry.host], entry.version), max(v.mostAtOnce, len(inStep))
	}
	return v
}

func TestTheSoakSeesEachBreach(t *testing.T) {
	for text, want := range map[string]soakVerdict{
		"start a x 0,end a x 0,start b x 0,":                   {mostAtOnce: 1},
		"start a x 0,start b x 0,start c x 0,end a x 0,":       {mostAtOnce: 3},
		"start a x 0,end a x 0,start a x 0,":                   {mostAtOnce: 1, repeated: []soakEntry{{"start", "a", "x", 0}}},
		"start a x 0,start a y 0,":                             {mostAtOnce: 1, overlapping: []soakEntry{{"start", "a", "y", 0}}},
		"start a release 2,end a release 2,start a release 3,": {mostAtOnce: 1},
		"start a release 2,end a release 2,start b release 1,": {mostAtOnce: 1},
		"start a release 2,end a release 2,start a release 1,": {mostAtOnce: 1, takenBack: []soakEntry{{"start", "a", "release", 1}}},
	} {
		assert.Equal(t, want, parseSoakJournal(t, strings.ReplaceAll(text, ",", "\n")).judge(), text)
	}
}
