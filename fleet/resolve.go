package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// ResolveOptions says how Resolve settles a step.
type ResolveOptions struct {
	Resolution provision.Resolution
	// Only, if set, is a Result's Unsettled, and no other attempt is settled. With only its Step and
	// Began, it covers any attempt that began by then. The call is safe to repeat. Each host is then:
	//
	//   - Changed: the attempt is settled, or stopped. After a failure, Retry lets the next run try once more.
	//   - OK: there is nothing to do about that attempt, as the Note says.
	//   - Running: a turn is under way; ask again later.
	//   - Failed: the attempt failed, and so Done and Stop do not apply.
	Only provision.Unsettled
	// Task, if set, is the one whose step it is, with its id. Otherwise it is
	// the file's own or, where that has none to settle, of the task that has marked the host.
	Task lockfile.Task
	// Required is as in LogsOptions.
	Required string
}

func (o ResolveOptions) required() string { return o.Required }

func (o ResolveOptions) task() lockfile.Task { return o.Task }

func (ResolveOptions) secrecy() secrecy { return secretsToMask }

func (o ResolveOptions) check(f *openFile) error {
	if !slices.Contains([]provision.Resolution{provision.Retry, provision.Done, provision.Stop}, o.Resolution) {
		return badInput("the resolution must be one of Retry, Done and Stop")
	}
	if only := o.Only; only != (provision.Unsettled{}) && (!lockfile.ValidName(only.Step) || only.Turn < 0 || only == provision.Unsettled{Step: only.Step}) {
		return badInput("the attempt in Only needs both the name of its step, and its turn, its ID or when it began")
	}
	if (o.Task.Name == "") != (o.Task.ID == "") {
		return badInput("give both %s and %s; or neither, for the task that has marked each host", option.Task, option.ID)
	} else if err := checkTaskNames(o.Task); err != nil {
		return err
	}
	_, err := f.program(compile.Kind{Stepless: true})
	return cmp.Or(err, f.checkInventory())
}

// Resolve settles interrupted steps, or stops running ones. It needs none of the
// steps' files or secrets.
func (f *Fleet) Resolve(ctx context.Context, options ResolveOptions) (*Report, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*Report, error) {
		report, err := c.resolve(ctx, options)
		if err == nil && options.Task.IsZero() && options.Only == (provision.Unsettled{}) {
			err = c.resolveTasks(ctx, options, report)
		}
		if err != nil {
			return nil, err
		}
		return report, report.judge()
	})
}

func (c *call) resolve(ctx context.Context, options ResolveOptions) (*Report, error) {
	report, err := c.runEngine(ctx, compile.Kind{Stepless: true}, provision.Options{Only: options.Only}, func(e *provision.Engine) []provision.Result {
		return e.Resolve(ctx, options.Resolution)
	})
	if err == nil {
		report.hints.Steps.Task = report.Task
	}
	return report, err
}

// resolveTasks goes on to the hosts that had nothing to settle, and that a task has marked.
func (c *call) resolveTasks(ctx context.Context, options ResolveOptions, report *Report) error {
	marked := slices.DeleteFunc(lists.Indexes(report.Hosts), func(i int) bool { return report.Hosts[i].Status != provision.OK || report.Hosts[i].MarkedBy.IsZero() })
	for _, same := range lists.GroupBy(marked, func(i int) string { return report.Hosts[i].MarkedBy.Folder() }) {
		inTask := *c
		inTask.openFile = c.inTask(report.Hosts[same.Items[0]].MarkedBy)
		inTask.hosts = lists.Map(same.Items, func(i int) inventory.Host { return c.hosts[i] })
		if err := inTask.checkInventory(); err != nil {
			return err
		}
		settled, err := inTask.resolve(ctx, options)
		if err != nil {
			return err
		}
		for n, i := range same.Items {
			report.Hosts[i] = settled.Hosts[n]
		}
		report.Notes = append(report.Notes, fmt.Sprintf("to go on with %s: %s", settled.Task, settled.hints.Again()))
	}
	return nil
}
