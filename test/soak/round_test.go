package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/internal/journal"
)

const (
	stepsInARound = 12
	roundTimeout  = 10 * time.Minute
)

// round is the building of one blank ledger by racing operators, while faults strike.
type round struct {
	*site
	number          int
	ledger, journal string
	files           string // the folder to which steps upload

	// faultOrResolve keeps the two apart, so that a resolve concerns
	// the attempt that the operator looked at.
	faultOrResolve sync.Mutex
	settlements    atomic.Int64
}

func (s *site) blankRound(number int) *round {
	r := &round{site: s, number: number, ledger: fmt.Sprint("/var/lib/sub", number), journal: fmt.Sprint("/srv/journal", number), files: fmt.Sprint("/srv/files", number)}
	s.host.Touch(r.journal)
	return r
}

func (s *site) newRound(number int) *round {
	r := s.blankRound(number)
	r.writeFile(r.ownSteps(stepsInARound, "$SUB_STEP"))
	return r
}

// writeFile writes the operators' file. The text goes on from the keys of [provision].
func (r *round) writeFile(text string) {
	file := r.shared.SSHTable() + fmt.Sprintf("[provision]\ngen = 'soak%d'\nstate_dir = %q\n", r.number, r.ledger) + text
	r.shared.Write("sub.toml", file)
	r.shared.Write("moved.toml", strings.Replace(file, r.ledger, r.ledger+"-moved", 1))
}

// ownSteps returns steps for provision, of four kinds in turn.
func (r *round) ownSteps(count int, entry string) (text string) {
	for i := range count {
		keys, trip := "", ""
		switch i % 4 {
		case 0:
			keys, trip = fileOfStep(i, fmt.Sprint(r.files, "/s", i), "0644")
		case 1:
			keys = "timeout = '10m'"
		case 2:
			keys, trip = fileOfStep(i, r.files+"/shared", "0600")
		case 3:
			keys, trip = "retries = 1", r.failOnce()
		}
		text += r.step("provision", i, entry, keys, trip)
	}
	return text
}

// step returns a step of a table. The shell expands entry to the step's name in the journal, and runs trip before the step finishes.
func (r *round) step(table string, i int, entry, keys, trip string) string {
	return fmt.Sprintf(`[[%s.cmds]]
name = "s%d"
%s
cmd = '''
entry=%s
read -r boot </proc/sys/kernel/random/boot_id
tell() { echo "$1 $entry $$ $boot" >>%s; }
tell start
sleep 0.0%d
%s
tell finish
'''
`, table, i, keys, entry, r.journal, i%7, trip)
}

// failOnce returns shell that fails a step, unless it has failed before.
func (r *round) failOnce() string {
	return fmt.Sprintf(`grep -q "fail $entry " %s || { tell fail; exit 1; }`, r.journal)
}

// fileOfStep returns the key that gives a step a file, and shell that fails as no step may unless that file is in place.
func fileOfStep(step int, dest, mode string) (key, check string) {
	return fmt.Sprintf("files = [{ content = 's%d', dest = %q, mode = %q }]", step, dest, mode), fmt.Sprintf(`grep -qx "$SUB_STEP" %s || exit 9`, dest)
}

// play returns when every operator has been told that the host is built.
func (r *round) play(random *rand.Rand, quota int) {
	ctx, cancel := context.WithTimeout(r.t.Context(), roundTimeout)
	var racing sync.WaitGroup
	defer racing.Wait()
	defer cancel()
	var built atomic.Bool
	for i, op := range r.operators {
		racing.Go(func() {
			for ctx.Err() == nil && !r.t.Failed() && !r.provision(ctx, op, i == 0) {
				time.Sleep(rand.N(40 * time.Millisecond))
			}
			built.Store(true)
		})
	}
	for !built.Load() && r.struck < quota {
		r.awaitWriting()
		r.strike(faults, random, &built)
	}
	racing.Wait()
	require.NoError(r.t, ctx.Err(), "the host was never built:\n%s", r.read())
}

// awaitWriting waits a while for a ledger to be written. Most faults should fall on that, not on a login.
func (r *round) awaitWriting() {
	turn := func() string { return r.host.lastTurn(r.ledgerAtWork()) }
	for before, wait := turn(), 0; wait < 100 && turn() == before; wait++ {
		time.Sleep(5 * time.Millisecond)
	}
}

// strike tries one of the faults, after a moment.
func (r *round) strike(faults []fault[*round], random *rand.Rand, over *atomic.Bool) {
	fault := pick(random, faults)
	time.Sleep(time.Duration(random.IntN(80)) * time.Millisecond)
	if fault.tryOn(r, random, &r.faultOrResolve, over) {
		r.struck++
		r.tally.add(fault.name, 1)
	}
}

// ledgerAtWork returns that of the task which has marked the host, or else the file's own.
func (r *round) ledgerAtWork() string {
	_, task, _ := strings.Cut(r.host.Read(r.ledger+"/rolling"), "\ntask ")
	if words := strings.Fields(task); len(words) > 1 {
		return path.Join(r.ledger, "tasks", words[0], words[1])
	}
	return r.ledger
}

// provision makes one run, and reports whether it found the host built.
func (r *round) provision(ctx context.Context, op *operator, verbose bool) bool {
	settlements := r.settlements.Load()
	run := r.command(ctx, op, "provision", fmt.Sprint("--verbose=", verbose))
	report, written := op.run(r.t, run)
	r.tally.add("runs", 1)
	if !written || !assert.Len(r.t, report.Hosts, 1) {
		return false
	}
	host, recorded := report.Hosts[0], r.read()
	assert.Contains(r.t, []string{"", "interrupted"}, host.Reason, host.Error)
	if host.Status == "failed" {
		assert.Contains(r.t, host.Error, "exited with status 1", "only the steps that are meant to may fail")
	}
	for _, step := range host.Steps {
		if step.Status == "ran" || step.Status == "done" {
			assert.True(r.t, recorded.Finished(step.Name), "%s is reported as %s:\n%s", step.Name, step.Status, recorded)
		} else if step.Status == "interrupted" && host.Reason == "interrupted" {
			r.settle(ctx, op, step.Name, settlements)
		}
	}
	return run.ProcessState.Success()
}

// moveLedger has somebody run the file with another state_dir, once a step has run.
func (r *round) moveLedger() bool {
	if len(r.host.List(r.ledger+"/locks")) < 2 { // the last may be half written, and about to be removed
		return false
	}
	said, _ := r.shared.Command(r.t.Context(), r.shared.Binary, "provision", "--file", "moved.toml", "-H", r.host.Address).CombinedOutput()
	return assert.Contains(r.t, string(said), "refused  moved")
}

// settle does as an operator would: it looks at the host, and says what it saw. It returns the report of resolve, if that ran.
func (r *round) settle(ctx context.Context, op *operator, step string, settlements int64, flags ...string) (report harness.Report, ran bool) {
	r.faultOrResolve.Lock()
	defer r.faultOrResolve.Unlock()
	if r.settlements.Load() != settlements {
		return report, false // what the run saw may be out of date
	}
	defer r.settlements.Add(1)
	flag := journal.Answer(r.t, r.host.Path(r.journal), step)
	run := r.command(ctx, op, append([]string{"resolve", flag}, flags...)...)
	report, ran = op.run(r.t, run)
	assert.True(r.t, ran && run.ProcessState.Success(), "%s: %+v", run, report)
	r.tally.add("resolve "+flag, 1)
	return report, ran
}

func (r *round) command(ctx context.Context, op *operator, args ...string) *exec.Cmd {
	return r.shared.Command(ctx, r.shared.Binary, append(args, "-H", op.links[0].Address, "--format", "json")...)
}

func (r *round) read() journal.Journal { return journal.Journal(r.host.Read(r.journal)) }

func (r *round) judge() {
	locks := r.host.List(r.ledger + "/locks")
	recorded := r.read()
	found := recorded.Judge(locks)
	r.tally.add("rounds", 1)
	r.tally.add("steps started", recorded.Starts())
	r.tally.add("steps run twice unasked", len(found.Twice))
	r.tally.add("overlapping steps", len(found.Overlaps))
	r.tally.add("locks for steps that did not finish", len(found.FalseLocks))
	assert.Zero(r.t, found, "%s", recorded)
	assert.Len(r.t, locks, stepsInARound)
	assert.Equal(r.t, []string{"s0", "s4", "s8", "shared"}, r.host.List(r.files), "nothing stays staged")
}
