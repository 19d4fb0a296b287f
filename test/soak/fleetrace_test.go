package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/internal/journal"
)

// play returns when every operator has been told that its hosts are built, and
// the owner has built those that were rebuilt since, or lost.
func (r *fleetRound) play(random *rand.Rand) {
	ctx, cancel := context.WithTimeout(r.t.Context(), roundTimeout)
	var racing sync.WaitGroup
	defer racing.Wait()
	defer cancel()
	var built atomic.Bool
	for i, op := range r.operators {
		racing.Go(func() {
			r.converge(ctx, op, i)
			built.Store(true)
		})
	}
	for !built.Load() && r.struck < faultsOnAFleet {
		fault := pick(random, fleetFaults)
		// Most faults should fall on an attempt: while it is noted, while it runs, or just after.
		for before, wait := r.news(), 0; wait < 400 && r.news() == before; wait++ {
			time.Sleep(5 * time.Millisecond)
		}
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		if fault.tryOn(r, random, &r.faultOrResolve, &built) {
			r.struck++
			r.tally.add(fault.name, 1)
		}
	}
	racing.Wait()
	if r.lost != nil {
		r.lost.Boot()
		r.lost = nil
		r.listHosts()
	}
	r.converge(ctx, r.owner, len(r.operators))
}

// news changes with each note on the shared host, and each entry in the journal.
func (r *fleetRound) news() int { return len(r.hosts[0].List(r.ledger+"/fleet")) + len(r.read()) }

// converge runs sub provision until it succeeds.
func (r *fleetRound) converge(ctx context.Context, op *operator, inventory int) {
	var last harness.Report
	for ; ctx.Err() == nil && !r.t.Failed(); time.Sleep(rand.N(200 * time.Millisecond)) {
		run := r.command(ctx, inventory, "provision")
		report, written := op.run(r.t, run)
		r.tally.add("runs", 1)
		if !written {
			continue
		}
		last = report
		r.check(report)
		if run.ProcessState.Success() {
			return
		} else if strings.Contains(report.Statuses(), "refused:interrupted") {
			r.settle(ctx)
		}
	}
	assert.NoError(r.t, ctx.Err(), "the hosts were never built: %+v\n%s", last, r.read())
}

// check holds a report against the journal.
func (r *fleetRound) check(report harness.Report) {
	recorded := r.read()
	for _, host := range report.Hosts {
		assert.Contains(r.t, []string{"", "interrupted", "blocked"}, host.Reason, host.Error)
		for _, step := range host.StepsThat("ran", "done", "skipped") {
			assert.True(r.t, recorded.Finished(strings.TrimPrefix(step, "past-")), "%s\n%s", host.Summary(), recorded)
		}
	}
}

var lostAttempt = regexp.MustCompile(`the fleet step (\w+) has no known result`)

// settle does as the owner would. To a racer, a machine that is only missing from
// its inventory looks gone, so the owner asks again, with every host.
func (r *fleetRound) settle(ctx context.Context) {
	r.faultOrResolve.Lock()
	defer r.faultOrResolve.Unlock()
	plan, _ := r.owner.run(r.t, r.command(ctx, len(r.operators), "plan"))
	for _, host := range plan.Hosts {
		if steps := host.StepsThat("interrupted"); host.Reason == "interrupted" && len(steps) > 0 {
			r.resolve(ctx, "on its host", steps[0], "--limit", host.Name)
			return
		}
	}
	if i := slices.IndexFunc(plan.Hosts, func(host harness.HostReport) bool { return lostAttempt.MatchString(host.Error) }); i >= 0 {
		r.resolve(ctx, "for a machine that is gone or cannot tell", lostAttempt.FindStringSubmatch(plan.Hosts[i].Error)[1], "--limit", plan.Hosts[i].Name)
	}
}

func (r *fleetRound) resolve(ctx context.Context, where, step string, flags ...string) {
	flag := journal.Answer(r.t, r.hosts[0].Path(r.journal), step)
	said, err := r.command(ctx, len(r.operators), append([]string{"resolve", flag}, flags...)...).CombinedOutput()
	assert.NoError(r.t, err, "%s", said)
	r.tally.add(fmt.Sprint("resolve ", flag, ", ", where), 1)
}

func (r *fleetRound) command(ctx context.Context, inventory int, args ...string) *exec.Cmd {
	return r.shared.Command(ctx, r.shared.Binary, append(args, "--file", fmt.Sprint(inventory, ".toml"), "--format", "json")...)
}
