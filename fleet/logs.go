package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/fleet/internal/spool"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// LogsOptions says which log Logs reads.
type LogsOptions struct {
	// Step, if empty, is the one that began last on each host.
	Step string
	// Task narrows the choice to a task's steps, by either of its fields. Otherwise the latest counts, a task's or not.
	Task lockfile.Task
	// Required, if set, is the path of a file that this one requires. The step is then that file's, on this one's hosts.
	Required string
	// Reveal shows a log that may hold secrets which cannot be masked, as after a rotation. Those that can still are.
	Reveal bool
}

func (o LogsOptions) required() string { return o.Required }

// A log may hold any secret, so none may be missing.
func (o LogsOptions) secrecy() secrecy {
	if o.Reveal {
		return secretsToMask
	}
	return allSecrets
}

func (o LogsOptions) check(f *openFile) error {
	if o.Step != "" && !lockfile.ValidName(o.Step) {
		return badInput("%q cannot be the name of a step", o.Step)
	}
	_, err := f.program(compile.Kind{Stepless: true})
	return cmp.Or(checkTaskNames(o.Task), err)
}

// Logs reads a step's output from each host. It is an error if none has any. Close the report.
func (f *Fleet) Logs(ctx context.Context, options LogsOptions) (*OutputReport, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*OutputReport, error) {
		logs := new(spool.Logs)
		run, err := c.runEngine(ctx, compile.Kind{Stepless: true}, provision.Options{}, func(e *provision.Engine) []provision.Result {
			return e.Logs(ctx, options.Step, options.Task, logs.Open)
		})
		if err != nil {
			return nil, err
		}
		withheld := c.vouchForLogs(ctx, logs, options.Reveal) // afterwards, so that no secret in a log is too new
		if ctx.Err() != nil {
			return nil, errors.Join(ctx.Err(), logs.Close())
		}
		report := &OutputReport{spool: &logs.Spool, hints: run.hints}
		report.Hosts = lists.Map(run.Hosts, func(result provision.Result) Output {
			output := logOutput(result, logs.Of(result.Host), c.masker)
			if why := withheld[result.Host]; why != "" && output.Open != nil {
				output = Output{Host: output.Host, Step: output.Step, Task: output.Task, Note: "not shown: " + why + "; to see it all the same: " + run.hints.Reveal(output.Step, output.Task)}
			}
			return output
		})
		if err := run.judge(); err != nil || slices.ContainsFunc(report.Hosts, func(o Output) bool { return o.Step != "" }) {
			return report, err
		}
		return report, errors.New("no host has such a log")
	})
}

func logOutput(result provision.Result, log spool.Log, m secrets.Masker) Output {
	output := Output{Host: result.Host, Note: result.Note, Err: result.Err}
	if result.Status == provision.Skipped {
		output.Note = "of another generation, " + result.Generation
	} else if log.Text != nil && result.Status != provision.Pending {
		output.Step, output.Task = log.Step, log.Task
		output.setText(log.Text, m)
	}
	return output
}
