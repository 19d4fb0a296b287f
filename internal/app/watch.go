package app

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/report"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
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

	mu sync.Mutex
	// tried and failed hold a step's name and version, by host.
	tried, failed map[string][2]string
}

// round is what one round found.
type round struct {
	hosts []provision.Result
	tests []query.Result
}

// Watch plans, or provisions, and tests, round after round, until it is stopped.
func (a *App) Watch(ctx context.Context, options WatchOptions) error {
	file, err := a.Load() // what is bad from the start is no passing edit
	if err == nil {
		_, err = (&run{App: a, file: file}).stages()
	}
	if err != nil {
		return err
	}
	if _, err := a.readSudoPassword(); err != nil {
		return err
	}
	w := newWatcher(a, options)
	if options.Metrics != "" {
		address, stop, err := w.metrics.serve(ctx, options.Metrics)
		if err != nil {
			return badInput("--metrics: %w", err)
		}
		defer stop()
		w.log.Info("serving metrics", "url", "http://"+address+"/metrics")
	}
	waiting, cancel := a.gently(ctx)
	defer cancel()
	for backOff := 1; ; {
		switch err := w.runRound(ctx); {
		case errors.Is(err, errRunaway):
			return err
		case err != nil:
			backOff = min(2*backOff, longestBackOff)
		default:
			backOff = 1
		}
		pause := options.Interval * time.Duration(backOff)
		if !parallel.Sleep(waiting, pause-pause/10+rand.N(pause/5+1)) || a.stopped() {
			w.log.Info("stopped")
			return ErrInterrupted
		}
	}
}

func newWatcher(a *App, options WatchOptions) *watcher {
	w := &watcher{WatchOptions: options, metrics: newMetrics(), failed: map[string][2]string{}}
	safe := &slog.HandlerOptions{ReplaceAttr: func(_ []string, attribute slog.Attr) slog.Attr {
		if attribute.Value.Kind() == slog.KindString {
			attribute.Value = slog.StringValue(w.Printer.Safe(attribute.Value.String()))
		}
		return attribute
	}}
	w.log = slog.New(slog.NewTextHandler(a.Err, safe))
	if a.Format == report.JSON {
		w.log = slog.New(slog.NewJSONHandler(a.Err, safe))
	}
	// Whatever a run would say on the way becomes a line of the log.
	quiet := *a
	quiet.Printer = report.New(report.Stream{Writer: io.Discard}, report.Stream{Writer: logWriter{w.log}}, a.Printer.Options)
	w.App = &quiet
	return w
}

type logWriter struct{ log *slog.Logger }

func (w logWriter) Write(p []byte) (int, error) {
	if text, isWarning := strings.CutPrefix(strings.TrimSpace(string(p)), "warning: "); isWarning {
		w.log.Warn(text)
	} else if text != "" {
		w.log.Info(text)
	}
	return len(p), nil
}

// runRound fails if the round did not get as far as the file's hosts.
func (w *watcher) runRound(ctx context.Context) error {
	began := time.Now()
	found, err := w.reconcile(ctx)
	if w.stopped() {
		return ErrInterrupted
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
			w.log.Warn("host "+string(host.Status), "host", host.Host, "reason", string(host.Reason), "error", w.Printer.Describe(host.Err))
		} else if host.Status == provision.Pending || host.Status == provision.Changed {
			w.log.Info("host "+string(host.Status), "host", host.Host, "steps", report.Summarize(host))
		}
	}
	for _, test := range found.tests {
		if !test.OK {
			w.log.Warn("test failed", "test", test.Test, "host", test.Host, "why", w.Printer.Explain(test))
		}
	}
	summary := []slog.Attr{slog.Duration("took", time.Since(began).Round(time.Millisecond))}
	for _, status := range slices.Sorted(maps.Keys(counts)) {
		summary = append(summary, slog.Int(string(status), counts[status]))
	}
	summary = append(summary, slog.Int("tests", len(found.tests)), slog.Int("tests_failed", countFailures(found.tests)))
	w.log.LogAttrs(ctx, slog.LevelInfo, "round done", summary...)
	return nil
}

func (w *watcher) reconcile(ctx context.Context) (found round, err error) {
	file, err := w.Load()
	if err != nil {
		return found, err
	}
	var r *run
	if file.Provision == nil {
		if r, err = w.start(ctx, file, noSecrets); err != nil {
			return found, err
		}
		defer r.close()
	} else {
		ledgers, err := w.startLedgerRun(ctx, file, StepOptions{})
		if err != nil {
			return found, err
		}
		r = ledgers.run
		defer r.close()
		if found.hosts, err = w.converge(ctx, ledgers); err != nil {
			return found, err
		}
	}
	if len(file.Tests.Names()) > 0 {
		ctx, cancel := w.gently(ctx)
		defer cancel()
		found.tests, _ = r.test(ctx, file.Tests, false)
	}
	return found, nil
}

func (w *watcher) converge(ctx context.Context, r *ledgerRun) ([]provision.Result, error) {
	r.verifyBatches()
	w.tried, r.options.Withhold = map[string][2]string{}, w.withhold
	run, err := r.withEngine(func(e *provision.Engine) []provision.Result {
		if w.Apply {
			return e.Provision(ctx)
		}
		return e.Plan(ctx)
	})
	if err != nil {
		return nil, err
	}
	for _, result := range run.Results {
		problem, ok := errors.AsType[*provision.Problem](result.Err)
		if tried := w.tried[result.Host]; ok && problem.Fault == provision.StepExited && problem.Step == tried[0] {
			w.failed[result.Host] = tried
		} else if result.Status == provision.OK || result.Status == provision.Changed {
			delete(w.failed, result.Host)
		}
	}
	return run.Results, w.checkGeneration(run)
}

// withhold keeps a once-step that failed from being tried every round.
func (w *watcher) withhold(host, step, version string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tried[host] = [2]string{step, version}
	return w.failed[host] == w.tried[host]
}
