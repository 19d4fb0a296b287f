package app

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/backoff"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
)

// WatchOptions says what Watch does, and how often.
type WatchOptions struct {
	Apply    bool
	Interval time.Duration
	// Metrics is an address to serve them on, or "".
	Metrics string
}

// longestBackOff is a multiple of the interval.
const longestBackOff = 4

type watcher struct {
	*App
	WatchOptions
	log     *slog.Logger
	metrics *metrics
	// sudoPassword is asked for once, before the first round.
	sudoPassword string
	memory       fleet.Memory
}

// round is what one round found.
type round struct {
	hosts []provision.Result
	tests fleet.TestReport
}

// Watch plans, or provisions, and tests, round after round, until it is stopped.
func (a *App) Watch(ctx context.Context, options WatchOptions) error {
	w := newWatcher(a, options)
	if err := w.prepare(); err != nil {
		return err
	}
	if options.Metrics != "" {
		address, stop, err := w.metrics.serve(ctx, options.Metrics)
		if err != nil {
			return badInput("--metrics: %w", err)
		}
		defer stop()
		w.log.Info("serving metrics", "url", "http://"+address+"/metrics")
	}
	waiting, cancel := parallel.Until(ctx, a.Stop, fleet.ErrInterrupted)
	defer cancel()
	pauses := backoff.Pauses{First: options.Interval, Longest: longestBackOff * options.Interval}
	for failures := 0; ; {
		switch err := w.runRound(ctx); {
		case errors.Is(err, fleet.ErrRunaway):
			return err
		case err != nil:
			failures++
		default:
			failures = 0
		}
		pause := pauses.After(failures)
		if !parallel.Sleep(waiting, pause-pause/10+rand.N(pause/5+1)) || a.stopped() {
			w.log.Info("stopped")
			return fleet.ErrInterrupted
		}
	}
}

// prepare fails for what is bad from the start, since that is no passing edit.
func (w *watcher) prepare() (err error) {
	file, err := w.Load()
	if err != nil {
		return err
	}
	options := w.fleetOptions(nil)
	if err := file.Validate(options); err != nil || !w.AskSudoPass {
		return err
	}
	w.sudoPassword, err = options.Prompt("sudo password: ")
	w.AskSudoPass = w.sudoPassword != "" // or else every round would ask again
	return err
}

func newWatcher(a *App, options WatchOptions) *watcher {
	w := &watcher{WatchOptions: options, metrics: newMetrics()}
	safe := &slog.HandlerOptions{ReplaceAttr: func(_ []string, attribute slog.Attr) slog.Attr {
		if attribute.Value.Kind() == slog.KindString {
			attribute.Value = slog.StringValue(plaintext.Clean(attribute.Value.String()))
		}
		return attribute
	}}
	w.log = slog.New(slog.NewTextHandler(a.Err, safe))
	if a.Format == report.JSON {
		w.log = slog.New(slog.NewJSONHandler(a.Err, safe))
	}
	// Whatever a run would say on the way becomes a line of the log.
	quiet := *a
	quiet.Printer = report.NewLogging(w.log, a.Printer.Options)
	w.App = &quiet
	return w
}

// runRound fails if the round did not get as far as the file's hosts.
func (w *watcher) runRound(ctx context.Context) error {
	began := time.Now()
	found, err := w.reconcile(ctx)
	if w.stopped() {
		return fleet.ErrInterrupted
	}
	w.metrics.record(found, err, time.Since(began))
	if err != nil {
		w.log.Error("round failed", "error", err.Error())
		return err
	}
	counts := map[provision.Status]int{}
	for _, host := range found.hosts {
		counts[host.Status]++
		for _, warning := range host.Warnings {
			w.log.Warn(warning, "host", host.Host)
		}
		if host.Err != nil {
			w.log.Warn("host "+string(host.Status), "host", host.Host, "reason", string(host.Reason), "error", plaintext.Describe(host.Err, false))
		} else if host.Status == provision.Pending || host.Status == provision.Changed {
			w.log.Info("host "+string(host.Status), "host", host.Host, "steps", report.Summarize(host))
		}
	}
	for _, test := range found.tests.Results {
		if !test.OK {
			w.log.Warn("test failed", "test", test.Test, "host", test.Host, "why", test.Message)
		}
	}
	summary := []slog.Attr{slog.Duration("took", time.Since(began).Round(time.Millisecond))}
	for _, status := range slices.Sorted(maps.Keys(counts)) {
		summary = append(summary, slog.Int(string(status), counts[status]))
	}
	summary = append(summary, slog.Int("tests", len(found.tests.Results)), slog.Int("tests_failed", found.tests.Failed()))
	w.log.LogAttrs(ctx, slog.LevelInfo, "round done", summary...)
	return nil
}

func (w *watcher) reconcile(ctx context.Context) (found round, err error) {
	file, err := w.Load()
	if err != nil {
		return found, err
	}
	options := w.fleetOptions(nil)
	options.SudoPassword = w.sudoPassword
	if file.Generation() != "" {
		options.For = fleet.StepOptions{}
	}
	hosts, err := file.Open(ctx, options)
	if err != nil {
		return found, err
	}
	defer hosts.Close()
	if file.Generation() != "" {
		if found.hosts, err = w.runSteps(ctx, hosts); err != nil {
			return found, err
		}
	}
	if len(file.Tests()) > 0 {
		tests, err := hosts.Test(ctx, fleet.TestOptions{})
		if tests == nil {
			return found, err
		}
		found.tests = *tests
	}
	return found, nil
}

// runSteps plans or provisions. A host that fails is a finding, and no error.
func (w *watcher) runSteps(ctx context.Context, hosts *fleet.Fleet) ([]provision.Result, error) {
	call := hosts.Plan
	if w.Apply {
		call = hosts.Provision
	}
	run, err := call(ctx, fleet.StepOptions{NoDiffs: true, Memory: &w.memory})
	if run == nil {
		return nil, err
	}
	if errors.Is(err, fleet.ErrFailed) {
		err = nil
	}
	return run.Hosts, err
}
