package app

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/report"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// Exec runs one script on every host.
func (a *App) Exec(ctx context.Context, script string, sudo bool) error {
	file, err := a.Load()
	if err != nil {
		return err
	}
	r, err := a.start(ctx, file, secretsToMask)
	if err != nil {
		return err
	}
	defer r.close()
	var store spool
	defer store.close()

	progress, quiet := a.Printer.Follow(len(r.chosen)), a.announceStop(ctx)
	outputs := parallel.Map(r.parallel(), r.chosen, func(host inventory.Host) report.Output {
		output := r.exec(ctx, host, script, sudo, &store)
		progress.HostDone(host.Name, output.Err != nil || output.Status != 0)
		return output
	})
	quiet()
	progress.End()
	a.Printer.Outputs(outputs)
	return a.verdict(slices.ContainsFunc(outputs, func(o report.Output) bool { return o.Err != nil || o.Status != 0 }))
}

func (r *run) exec(ctx context.Context, host inventory.Host, script string, sudo bool, store *spool) report.Output {
	output := report.Output{Host: host.Name}
	notStarted := report.Output{Host: host.Name, Note: "not started"}
	if r.stopped() {
		return notStarted
	}
	shell, err := r.dialer.Open(ctx, host.Target)
	if output.Err = err; err != nil {
		return output
	}
	defer shell.Close()
	if sudo {
		if output.Err = shell.Elevate(); output.Err != nil {
			return output
		}
	}
	if r.stopped() {
		return notStarted
	}
	text := store.open()
	output.Status, output.Err = shell.Run(script, host.Env(), text)
	if output.Err == nil || text.size > 0 {
		text.finish(&output)
	}
	return output
}

// Logs shows a step's output from each host; with no step, the latest.
func (a *App) Logs(ctx context.Context, step string) error {
	if step != "" && !lockfile.ValidName(step) {
		return badInput("%q cannot be the name of a step", step)
	}
	var store spool
	defer store.close()
	type log struct {
		step string
		*spooled
	}
	var mu sync.Mutex
	logs := map[string]log{}
	open := func(host, step string) io.Writer { // again after a lost connection
		mu.Lock()
		defer mu.Unlock()
		if _, begun := logs[host]; !begun {
			logs[host] = log{step, store.open()}
		}
		return flushing{logs[host].spooled}
	}
	// A log may hold any secret, so none may be missing.
	run, err := a.onBareLedgers(ctx, allSecrets, func(e *provision.Engine) []provision.Result { return e.Logs(ctx, step, open) })
	if err != nil {
		return err
	}

	outputs := make([]report.Output, len(run.Results))
	for i, result := range run.Results {
		outputs[i] = report.Output{Host: result.Host, Note: result.Note, Err: result.Err}
		if result.Status == provision.Skipped {
			outputs[i].Note = "of another generation, " + result.Generation
		} else if log, begun := logs[result.Host]; begun && result.Status != provision.Pending {
			outputs[i].Step = log.step
			log.finish(&outputs[i])
		}
	}
	a.Printer.Outputs(outputs)
	if err := a.judge(run); err != nil || slices.ContainsFunc(outputs, func(o report.Output) bool { return o.Open != nil }) {
		return err
	}
	return errors.New("no host has such a log")
}

// flushing keeps nothing in memory, for output that comes in large pieces and
// is only finished when every host is.
type flushing struct{ *spooled }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.spooled.Write(p)
	return n, errors.Join(err, f.flush())
}
