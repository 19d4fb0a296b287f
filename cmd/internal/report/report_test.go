package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

func capture() (p *Printer, out, errs *bytes.Buffer) {
	out, errs = new(bytes.Buffer), new(bytes.Buffer)
	return New(Stream{Writer: out}, Stream{Writer: errs}, Options{}), out, errs
}

func largeFleet() *fleet.Report {
	run := &fleet.Report{Generation: "web-2"}
	for i := range 3000 {
		result := provision.Result{
			Host: fmt.Sprintf("web%04d", i), Generation: "web-2", Status: provision.OK,
			Steps: []provision.StepResult{{Name: "a", Status: provision.StepDone}},
		}
		switch {
		case i%3 == 0:
			result.Generation, result.Status, result.Reason, result.Steps = "web-1", provision.Skipped, lockfile.OtherGeneration, nil
		case i%100 == 1:
			result.Status, result.Steps[0].Status, result.Steps[0].Need = provision.Pending, provision.StepPending, lockfile.New
		}
		run.Hosts = append(run.Hosts, result)
	}
	return run
}

func TestStatusOfThousandsFitsAScreen(t *testing.T) {
	p, out, _ := capture()
	p.Status(largeFleet())
	assert.Equal(t, `web-2 (this file): 2000 hosts
  web0001 and 19 more    pending  0/1 steps, next: a (new)
  web0002 and 1979 more  ok       1/1 steps
web-1: 1000 hosts
  web0000, web0003, web0006, web0009 and 996 more
3000 hosts: 1980 ok, 20 pending, 1000 skipped
`, out.String())
}

func TestEqualTroublesAreShownOnceWithWhatDiffers(t *testing.T) {
	unknown := func(host string) provision.Result {
		return provision.Result{Host: host, Status: provision.Unreachable, Err: &remote.Error{Cause: remote.UnknownKey, Message: "unknown key", Detail: "SHA256:" + host}}
	}
	p, _, errs := capture()
	p.Outcome(&fleet.Report{Hosts: []provision.Result{unknown("a"), unknown("b")}})
	assert.Equal(t, 1, strings.Count(errs.String(), "unknown key"))
	assert.Equal(t, 1, strings.Count(errs.String(), "--accept-new"))
	assert.Contains(t, errs.String(), "  b\n  | SHA256:b\n")
}

func TestEveryRefusalSaysWhatToType(t *testing.T) {
	for reason, command := range map[lockfile.Reason]string{
		lockfile.Damaged: "sub adopt --from-gen g --through s --limit db1", lockfile.Busy: "sub status",
		lockfile.Interrupted: "sub resolve --retry --limit db1", lockfile.Edited: `accepts = ["0123456789ab"]`,
		lockfile.Ahead: "--allow ahead --limit db1", lockfile.OutOfOrder: "--allow out-of-order --limit db1",
	} {
		p, _, errs := capture()
		problem := &provision.Problem{Fault: provision.Refusal, Step: "s", Message: "no", Checksum: "0123456789abcdef"}
		p.Outcome(&fleet.Report{Generation: "g", Hosts: []provision.Result{{Host: "db1", Status: provision.Refused, Reason: reason, Err: problem}}})
		assert.Contains(t, errs.String(), command)
	}
}

func TestResultsThatCannotBeWrittenAreAnError(t *testing.T) {
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	p := New(Stream{Writer: writer}, Stream{Writer: io.Discard}, Options{})
	p.Outcome(largeFleet())
	assert.ErrorIs(t, p.Err(), io.ErrClosedPipe)
}

func TestNoCellIsAFormula(t *testing.T) {
	for cell, want := range map[string]string{"=1": "'=1", "+1": "'+1", "-x": "'-x", "@a": "'@a", "\t=1": "'\t=1", "a=1": "a=1", "": ""} {
		assert.Equal(t, want, inert(cell))
	}
}

func TestTheLiveDisplayFitsTheScreen(t *testing.T) {
	p := New(Stream{Writer: io.Discard}, Stream{Writer: io.Discard, Colour: true, Size: func() (int, int) { return 40, 10 }}, Options{})
	p.Event(fleet.Event{Kind: fleet.RunBegan, Hosts: 200})
	defer p.Event(fleet.Event{Kind: fleet.RunEnded})
	p.Event(fleet.Event{Kind: fleet.BatchBegan, Batch: 2, Batches: 3})
	for i := range 64 {
		p.Event(fleet.Event{Kind: fleet.StepBegan, Host: fmt.Sprint("サーバー", i), Step: strings.Repeat("long-", 20)})
	}
	p.Event(fleet.Event{Kind: fleet.HostEnded, Host: "サーバー0", Status: provision.Failed})

	var wide, narrow []string
	p.Paused(func() { wide, narrow = p.progress.frame(80, 24), p.progress.frame(40, 10) })
	assert.Regexp(t, `1/200 hosts, .*1 failed.*, batch 2`, wide[0])
	assert.Regexp(t, "failed:.* サーバー0", wide[1])
	assert.Contains(t, wide[2], "サーバー1 ")
	assert.Less(t, len(narrow), 10)
	for _, line := range narrow {
		assert.Less(t, columnsOf(line), 40)
	}
}
