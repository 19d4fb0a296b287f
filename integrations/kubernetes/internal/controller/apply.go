package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	core "k8s.io/api/core/v1"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/backoff"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// runOutcome is what is kept of a run.
type runOutcome struct {
	// left has only the hosts that failed, or were not started.
	left *fleet.Report
	// finished names the hosts with which to run again at once would get no further.
	finished map[string]bool
	// ran has, for the hosts that it brought up to date, the repeatable steps that it ran again.
	ran map[string][]string
}

const (
	// patience is how long a run that is overtaken by a change waits for its steps. Those
	// that take longer go on, and their hosts record how they end.
	patience = 5 * time.Second
	// During a run, its progress is observed after pauses that grow from the first to the last.
	firstProgress, lastProgress = 2 * time.Second, time.Minute
)

// apply is one ordinary run over the hosts that have work or trouble, so
// that a rollout has one canary, and one budget of failures.
func (r *round) apply(ctx context.Context, found survey) (*runOutcome, error) {
	leftOut, onlyFinishing := r.withoutHeld(), !found.opensAt.IsZero()
	for _, member := range found.members {
		if member.Status == provision.OK || member.Status == provision.Skipped || onlyFinishing && !r.isInBatch(member) {
			leftOut = append(leftOut, "!"+member.Name)
		}
	}
	var begun atomic.Bool
	options, members, held := stampedOptions(r.Revision, r.stamp, leftOut), r.members.set(), r.Held()
	// The hosts that a filter has dropped are neither left out nor taken to be down: a rollout must see how they stand.
	options.Reachable = func(host string) (reachable, known bool) { return true, members[host] || held[host] }
	options.Stop = ctx.Done()
	options.MayStart = func() bool { return r.held.Valid() && ctx.Err() == nil }
	options.MayStartBatch = func() bool { return onlyFinishing || r.Windows.IsOpen(time.Now()) }
	options.Events = func(event fleet.Event) {
		if event.Kind == fleet.StepBegan || event.Kind == fleet.BatchBegan || event.Kind == fleet.Notice {
			begun.Store(true)
		}
		r.logEvent(event)
	}
	running, leave := context.WithCancel(r.held.Context())
	defer leave()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(patience, leave) })()

	hosts, err := r.File.Open(running, options)
	if err != nil {
		return nil, blame(r.Revision, err)
	}
	defer hosts.Close()
	stopShowing := r.showProgress(ctx, begun.Load)
	report, err := hosts.Provision(running, stepOptions(r.Revision))
	stopShowing()
	if report == nil {
		return nil, blame(r.Revision, err)
	}
	r.announceRun(report)
	return newRunOutcome(report, errors.Is(err, fleet.ErrInterrupted)), ctx.Err()
}

// newRunOutcome is told whether the run was cut short, as by a window that closed. The hosts that it did not start are then only pending.
func newRunOutcome(report *fleet.Report, cutShort bool) *runOutcome {
	outcome := &runOutcome{left: report, finished: map[string]bool{}, ran: map[string][]string{}}
	metRival := slices.ContainsFunc(report.Hosts, func(host provision.Result) bool { return host.Reason == lockfile.Busy })
	var left []provision.Result
	for _, host := range report.Hosts {
		outcome.finished[host.Host] = !metRival && !cutShort
		for _, step := range host.Steps {
			if host.Status == provision.Changed && step.Status == provision.StepRan && step.Need != lockfile.New {
				outcome.ran[host.Host] = append(outcome.ran[host.Host], step.Name)
			}
		}
		if host.Status == provision.NotStarted {
			host.Steps = nil // of which a large fleet has many
		}
		if host.Status.Bad() || host.Status == provision.NotStarted && !cutShort {
			left = append(left, host)
		}
	}
	report.Hosts = left
	return outcome
}

// showProgress keeps the status up to date during a long run, once that has begun to change something.
func (r *round) showProgress(ctx context.Context, begun func() bool) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		pauses := backoff.Pauses{First: firstProgress, Longest: min(lastProgress, r.Interval)}
		for shown := 0; parallel.Sleep(ctx, pauses.After(shown)); shown++ {
			if !begun() {
				continue
			}
			found, err := r.survey(ctx)
			if err == nil {
				err = r.publish(ctx, found.duringRun())
			}
			if err != nil && ctx.Err() == nil {
				r.log.Warn("the run's progress is not known", "error", err.Error())
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

func (r *round) logEvent(event fleet.Event) {
	switch {
	case event.Kind == fleet.BatchBegan || event.Kind == fleet.Pausing:
		r.log.Info(event.Text)
	case event.Kind == fleet.Notice:
		r.log.Info(event.Text, "host", event.Host)
	case event.Kind == fleet.StepEnded && event.Text != "":
		r.log.Warn("step "+event.Text, "host", event.Host, "step", event.Step)
	}
}

// announceRun raises an Event if any step ran.
func (r *round) announceRun(report *fleet.Report) {
	hostsOf, total := map[string][]string{}, 0
	for _, host := range report.Hosts {
		for _, step := range host.Steps {
			if step.Status == provision.StepRan {
				hostsOf[step.Name] = append(hostsOf[step.Name], host.Host)
				total++
			}
		}
	}
	var ran []string
	for _, step := range r.File.Steps() {
		if hostsOf[step] != nil {
			ran = append(ran, fmt.Sprintf("%s on %s", step, plaintext.Some(hostsOf[step], 2)))
		}
	}
	if total > 0 {
		r.metrics.steps.WithLabelValues(r.name).Add(float64(total))
		r.raise(r.held.Context(), core.EventTypeNormal, "Changed", "ran "+strings.Join(ran, "; "))
	}
}
