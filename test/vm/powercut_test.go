//go:build vm

package vm

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/internal/journal"
)

const powerCuts = 200

// outcome counts what happened, and lists each breach of the promise under its kind.
type outcome struct {
	counts   map[string]int
	breaches map[string][]string
}

func (o outcome) breach(kind string, cases ...string) {
	if len(cases) > 0 {
		o.breaches[kind] = append(o.breaches[kind], cases...)
	}
}

// cutRepeatedly builds one blank guest after another, until enough cuts are made or one has done harm.
func cutRepeatedly(t *testing.T, cuts int, kernelArgs string) outcome {
	found := outcome{map[string]int{}, map[string][]string{}}
	for found.counts["cuts"] < cuts && len(found.breaches) == 0 && !t.Failed() {
		// Emulated steps are too slow for a start command to reach a second, unless the clock stands still.
		clock := []string{" timeless", ""}[found.counts["guests built"]%2]
		t.Run("guest", func(t *testing.T) { newVictim(t, kernelArgs+clock, found).buildUnderCuts(cuts) })
	}
	t.Log(found.counts, found.breaches)
	return found
}

func TestPowerCutsBreakNoPromise(t *testing.T) {
	t.Parallel()
	found := cutRepeatedly(t, powerCuts, "")
	assert.Empty(t, found.breaches)
	assert.Positive(t, found.counts[chained])
}

func TestPowerCutsDoHarmWithoutFlushes(t *testing.T) {
	t.Parallel()
	found := cutRepeatedly(t, 20, "noflush")
	delete(found.breaches, "failed run") // which may have any cause
	assert.NotEmpty(t, found.breaches)
}

// victim is a BusyBox guest with the ledger on one disk and the steps' effects on another.
// The steps keep their journal on a serial port, which loses nothing.
type victim struct {
	*machine
	outcome
	kernelArgs string
	reported   []string // the steps that sub has said are done
}

func newVictim(t *testing.T, kernelArgs string, found outcome) *victim {
	v := &victim{machine: newMachine(t, "root"), outcome: found, kernelArgs: kernelArgs}
	v.SSH += "reconnect = '0s'"
	v.build("initramfs.sh", v.Path("initramfs"))
	for _, disk := range []string{"ledger", "effects"} {
		v.StartProgram(lab.Need(t, "mke2fs"), "-q", "-t", "ext4", "-b", "4096", v.Path(disk), "64M").Exits(0)
		v.addDisk(disk)
	}
	v.addSerialPort("journal")
	writeWorkload(v.Operator)
	return v
}

// buildUnderCuts returns once the disks have been judged after the last step, or after a breach.
func (v *victim) buildUnderCuts(cuts int) {
	for built := false; ; {
		v.powerOn(v.Path("initramfs"), v.kernelArgs)
		disks := parseDisks(v.Read("console"))
		v.judge(disks)
		if built || len(v.breaches) > 0 {
			return
		}
		if built = v.provision(disks, v.counts["cuts"] < cuts); built {
			v.cutPower() // straight after the report, which must hold too
		}
		v.counts[chained] += strings.Count(v.Read("console"), chained)
		// The cut may have fallen within a line.
		told := v.Read("journal")
		v.Write("journal", told[:strings.LastIndexByte(told, '\n')+1])
	}
}

func (v *victim) journal() journal.Journal { return journal.Journal(v.Read("journal")) }

// provision runs sub until the power goes, or the guest is built.
func (v *victim) provision(disks disks, mayCut bool) (built bool) {
	for {
		starts := v.journal().Starts()
		run := v.StartJSON("provision")
		ended := func() bool { return run.Stdout() != "" }
		cut := false
		if mayCut {
			// Some cuts fall on the taking of the turn, and most on or between steps.
			if ahead := rand.N(8); ahead > 0 {
				v.await("a step to start", func() bool { return ended() || v.journal().Starts() >= starts+(ahead+1)/2 })
				time.Sleep(rand.N(300 * time.Millisecond))
			} else {
				time.Sleep(rand.N(1500 * time.Millisecond))
			}
			if cut = !ended(); cut {
				v.cutPower()
				v.counts["cuts"]++
			}
		}
		host := run.Report().Hosts[0]
		v.reported = append(v.reported, host.StepsThat("ran", "done")...)
		switch {
		case host.Status == "refused" && host.Reason != "interrupted":
			v.breach("damaged ledger", host.Summary()+": "+host.Error)
			return !cut
		case host.Status == "failed":
			v.breach("failed run", host.Summary()+": "+host.Error)
			return !cut
		case cut:
			return false
		case host.Reason == "interrupted":
			v.resolve(host, disks)
		default:
			require.True(v.t, run.Wait().Success(), "%s: %s", host.Summary(), host.Error)
			v.counts["guests built"]++
			return true
		}
	}
}

// resolve does as an operator would, who has looked at the disk.
func (v *victim) resolve(host harness.HostReport, disks disks) {
	step := host.StepsThat("interrupted")[0]
	flag := "--done"
	if !v.journal().Finished(step) || !disks.hasEffectOf(step) {
		flag = journal.Retry(v.t, v.Path("journal"), step)
	}
	v.Sub(0, "resolve", flag)
	v.counts[fmt.Sprint("resolve ", flag)]++
}

func (v *victim) judge(disks disks) {
	verdict := v.journal().Judge(slices.DeleteFunc(slices.Clone(disks.locks), func(step string) bool { return strings.HasPrefix(step, onlyAFile) }))
	v.breach("step repeated unasked", verdict.Twice...)
	v.breach("lock without its effect", verdict.FalseLocks...)
	v.breach("lock without its effect", slices.DeleteFunc(slices.Clone(disks.locks), disks.hasEffectOf)...)
	v.breach("torn file", disks.torn()...)
	v.breach("reported step without a lock", slices.DeleteFunc(v.reported, func(step string) bool { return slices.Contains(disks.locks, step) })...)
	v.reported = nil
}
