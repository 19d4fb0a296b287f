package soak

import (
	"context"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/internal/journal"
)

// A request is one command, and the steps that must have finished if it succeeds.
type request struct {
	job   job
	args  []string
	steps []string
}

// requests returns the commands that do a job. The file's own steps are asked for
// one by one, so that some are pending for much of a round.
func (j job) requests(address string) (all []request) {
	steps := j.steps()
	if j != own {
		return []request{{j, []string{"run", j.task, "--id", j.id, "-H", address}, steps}}
	}
	for i := 1; i < len(steps); i++ {
		all = append(all, request{j, []string{"provision", "--through", steps[i], "-H", address}, steps[:i+1]})
	}
	return all
}

// play returns when every operator has been told that its job is done.
func (r *taskRound) play(random *rand.Rand) {
	r.shared.Sub(0, "provision", "--through", "s0", "-H", r.host.Address) // a task skips a blank host
	ctx, cancel := context.WithTimeout(r.t.Context(), roundTimeout)
	var all, racing sync.WaitGroup
	defer all.Wait()
	defer cancel()
	var over atomic.Bool
	for i, op := range r.operators {
		racing.Go(func() {
			for _, next := range racers[i].requests(op.links[0].Address) {
				r.insist(ctx, op, next)
			}
		})
	}
	all.Go(func() {
		racing.Wait()
		over.Store(true)
	})
	all.Go(func() {
		for ; !over.Load(); time.Sleep(20 * time.Millisecond) {
			r.rebootIfAsked()
		}
	})
	r.strikeInBursts(random, &over)
	all.Wait()
	said := lists.Map(r.operators, func(op *operator) string { return op.said })
	require.NoError(r.t, ctx.Err(), "the jobs were never done:\n%s\nthe operators' last words:\n%s", r.read(), strings.Join(said, "\n"))
}

// strikeInBursts has a few faults follow each entry in the journal, so that they
// fall all through the round. The first is likely to meet a step.
func (r *taskRound) strikeInBursts(random *rand.Rand, over *atomic.Bool) {
	for seen := r.read(); !over.Load(); time.Sleep(5 * time.Millisecond) {
		if r.read() == seen {
			continue
		}
		for left := random.IntN(4); left > 0 && r.struck < faultsOnTasks; left-- {
			r.strike(taskFaults, random, over)
			if left > 1 {
				r.awaitWriting()
			}
		}
		seen = r.read()
	}
}

func (r *taskRound) rebootIfAsked() {
	r.faultOrResolve.Lock()
	defer r.faultOrResolve.Unlock()
	if r.host.Has(rebootRequest) {
		r.host.Restart()
		r.tally.add("reboots asked for", 1)
	}
}

// insist makes a request until it succeeds, and follows the hints of those that are refused.
func (r *taskRound) insist(ctx context.Context, op *operator, wanted request) {
	for next := wanted; ctx.Err() == nil && !r.t.Failed(); {
		time.Sleep(rand.N(400 * time.Millisecond))
		host, succeeded := r.ask(ctx, op, next)
		isWanted := slices.Equal(next.args, wanted.args)
		if succeeded && isWanted {
			return
		}
		next = wanted
		if hinted, found := r.hinted(host); found && isWanted {
			next = hinted
			r.tally.add("hints followed to sub "+hinted.args[0], 1)
		}
	}
}

var (
	runHint    = regexp.MustCompile(`: sub (run (\S+) --id (\S+) .*)`)
	statusHint = regexp.MustCompile(`: sub (status .*)`)
	taskFlags  = regexp.MustCompile(`--task \S+ --id \S+`)
)

// hinted returns the command for a host that is refused because of another job.
func (r *taskRound) hinted(host harness.HostReport) (hinted request, found bool) {
	if host.Status != "refused" || host.Reason == "busy" || len(host.StepsThat("interrupted")) > 0 || !assert.NotEmpty(r.t, host.Hints, host.Error) {
		return hinted, false
	}
	hints := strings.Join(host.Hints, "\n") // if they begin with a resolve, the other job's own command leads there too
	if words := runHint.FindStringSubmatch(hints); words != nil {
		other := job{words[2], words[3]}
		return request{other, strings.Fields(words[1]), other.steps()}, assert.Contains(r.t, jobs, other)
	} else if words := statusHint.FindStringSubmatch(hints); words != nil {
		return request{job: own, args: strings.Fields(words[1])}, true
	}
	return hinted, assert.Fail(r.t, "the hint cannot be followed", "%+v", host)
}

// ask runs one command, checks its report, and settles a step that it finds interrupted.
func (r *taskRound) ask(ctx context.Context, op *operator, asked request) (host harness.HostReport, succeeded bool) {
	settlements, before := r.settlements.Load(), r.read()
	run := r.shared.Command(ctx, r.shared.Binary, slices.Concat(asked.args, []string{"--format", "json"})...)
	report, written := op.run(r.t, run)
	r.tally.add("runs of sub "+asked.args[0], 1)
	if !written || !assert.Len(r.t, report.Hosts, 1) {
		return host, false
	}
	host, succeeded = report.Hosts[0], run.ProcessState.Success()
	r.check(asked, host, succeeded, before)
	if steps := host.StepsThat("interrupted"); host.Reason == "interrupted" && len(steps) > 0 {
		r.resolve(ctx, op, asked.job, steps[0], host.Hints, settlements)
	}
	return host, succeeded
}

// check holds a report against the journal, as it is now and as it was before the command.
func (r *taskRound) check(asked request, host harness.HostReport, succeeded bool, before journal.Journal) {
	recorded := r.read()
	assert.Contains(r.t, []string{"", "interrupted", "busy", "unfinished"}, host.Reason, "%s: %+v", asked.args, host)
	switch host.Status {
	case "refused":
		r.tally.add("refused as "+host.Reason, 1)
	case "failed":
		assert.Regexp(r.t, `step s3 exited with status 1\b`, host.Error, "only the steps that are meant to may fail: %s: %+v", asked.args, host)
	}
	claimed := host.StepsThat("ran", "done")
	if succeeded {
		claimed = append(claimed, asked.steps...)
	}
	for _, step := range claimed {
		assert.True(r.t, recorded.Finished(asked.job.entry(step)), "%s has not finished, yet %s says %s\n%s", step, asked.args, host.Summary(), recorded)
	}
	for _, step := range host.StepsThat("ran") {
		_, again := r.reportedRan.LoadOrStore(asked.job.entry(step), true)
		assert.False(r.t, again || before.Finished(asked.job.entry(step)), "another command ran %s, yet %s says %s\n%s", step, asked.args, host.Summary(), recorded)
	}
}

// resolve settles a step. Half of the time it names a task, as the hint does, and else leaves sub to find it.
func (r *taskRound) resolve(ctx context.Context, op *operator, interrupted job, step string, hints []string, settlements int64) {
	flags, how := strings.Fields(taskFlags.FindString(strings.Join(hints, "\n"))), "of a task's step, with --task and --id"
	if interrupted == own {
		how = "of the file's own step"
	} else if assert.NotEmpty(r.t, flags, hints) && rand.N(2) == 0 {
		flags, how = nil, "of a task's step, without --task and --id"
	}
	if report, ran := r.settle(ctx, op, interrupted.entry(step), settlements, flags...); ran {
		// A racer may hold a turn just then, and the step is then found interrupted again.
		assert.Contains(r.t, []string{"changed", "running"}, report.Statuses(), "resolve %s: %+v\n%s", how, report, r.read())
		r.tally.add("resolves "+how, 1)
	}
}
