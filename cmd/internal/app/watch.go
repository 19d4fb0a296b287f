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
type round []findings

// findings is what a round found in one file. Its name is empty outside an estate.
type findings struct {
	file  string
	hosts []provision.Result
	tests []fleet.TestResult
}

// log says which file a line is about, in an estate.
func (f findings) log(all *slog.Logger) *slog.Logger {
	if f.file == "" {
		return all
	}
	return all.With("file", f.file)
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
	found, err := w.load()
	if err != nil {
		return err
	}
	options, validate := w.fleetOptions(nil), found.file.Validate
	if found.estate != nil {
		validate = found.estate.Validate
	}
	if err := validate(options); err != nil || !w.AskSudoPass {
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
	counts, tests, failed := map[provision.Status]int{}, 0, 0
	for _, each := range found {
		log := each.log(w.log)
		for _, host := range each.hosts {
			counts[host.Status]++
			logHost(log, host)
		}
		for _, test := range each.tests {
			tests++
			if !test.OK {
				failed++
				log.Warn("test failed", "test", test.Test, "host", test.Host, "why", test.Message)
			}
		}
	}
	summary := []slog.Attr{slog.Duration("took", time.Since(began).Round(time.Millisecond))}
	for _, status := range slices.Sorted(maps.Keys(counts)) {
		summary = append(summary, slog.Int(string(status), counts[status]))
	}
	summary = append(summary, slog.Int("tests", tests), slog.Int("tests_failed", failed))
	w.log.LogAttrs(ctx, slog.LevelInfo, "round done", summary...)
	return nil
}

func logHost(log *slog.Logger, host provision.Result) {
	for _, warning := range host.Warnings {
		log.Warn(warning, "host", host.Host)
	}
	if host.Err != nil {
		log.Warn("host "+string(host.Status), "host", host.Host, "reason", string(host.Reason), "error", plaintext.Describe(host.Err, false))
	} else if host.Status == provision.Pending || host.Status == provision.Changed {
		log.Info("host "+string(host.Status), "host", host.Host, "steps", report.Summarize(host))
	}
}
