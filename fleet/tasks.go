package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
)

// Task describes a [task.NAME] table.
type Task struct {
	Name  string   `json:"name"`
	Steps []string `json:"steps"`
	// Order is its expression, or "".
	Order string `json:"order,omitempty"`
}

// Tasks returns the file's, in order.
func (f *File) Tasks() []Task {
	if f.checkLoaded() != nil {
		return nil
	}
	return lists.Map(f.config.TaskNames(), func(name string) Task {
		order, _ := f.config.TaskOrder(name)
		return Task{name, f.forTask(lockfile.Task{Name: name}).Steps(), order}
	})
}

// RunOptions says which task Run runs, and under which id.
type RunOptions struct {
	// Task names it. Each of its steps runs once on a host for each ID, which is spelt as
	// a step's name is. If that is empty, one is made, and is in the report.
	Task, ID string
	// DryRun only plans, and gives each host its Batch.
	DryRun bool
	// Leaving is for hosts that will not serve again. The rollout drains them, and neither verifies them nor puts them back.
	Leaving bool
	// CallOff runs none of the steps that are left, and only ends the task on the hosts that it has marked. The file need not have it any more.
	CallOff bool
	// These are as in StepOptions.
	Allow, Batches []string
	Note           string
}

// NewTaskID returns one that no run has had. It begins with the time, in UTC.
func NewTaskID() string {
	return time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

func (RunOptions) secrecy() secrecy { return allSecrets }

func (o RunOptions) task() lockfile.Task { return lockfile.Task{Name: o.Task, ID: cmp.Or(o.ID, "new")} }

func (o RunOptions) steps() StepOptions {
	return StepOptions{Allow: o.Allow, Batches: o.Batches, Note: o.Note, NoDiffs: !o.DryRun, leaving: o.Leaving, callOff: o.CallOff}
}

func (o RunOptions) check(f *openFile) error {
	if known := f.file.config.TaskNames(); o.CallOff {
		return cmp.Or(checkTaskNames(lockfile.Task{Name: o.Task, ID: o.ID}), o.steps().check(f))
	} else if len(known) == 0 {
		return badInput("%s has no task; write one as [[task.NAME.cmds]]", f.file.config.Path)
	} else if !slices.Contains(known, o.Task) {
		return badInput("there is no task %.120q%s", o.Task, suggest.Hint(o.Task, known))
	}
	return cmp.Or(checkTaskNames(lockfile.Task{ID: o.ID}), o.steps().check(f))
}

// checkTaskNames lets either be empty.
func checkTaskNames(task lockfile.Task) error {
	const rule = "up to 100 letters, digits, dots, dashes and underscores, starting with a letter or digit"
	if task.Name != "" && !lockfile.ValidName(task.Name) {
		return badInput("%s %.120q must be %s", option.Task, task.Name, rule)
	} else if task.ID != "" && !lockfile.ValidName(task.ID) {
		return badInput("%s %.120q must be %s", option.ID, task.ID, rule)
	}
	return nil
}

// Run runs a task on the generation's hosts, under the file's rollout or else one host at a time.
// Called again with the same ID, it goes on where it stopped.
func (f *Fleet) Run(ctx context.Context, options RunOptions) (*Report, error) {
	options.ID = cmp.Or(options.ID, NewTaskID())
	return operate(ctx, f, options, func(ctx context.Context, c *call) (report *Report, err error) {
		steps, permits := options.steps(), c.options.newPermissions()
		if steps.order, err = c.taskOrder(options.Task); err != nil {
			return nil, err
		} else if err := c.checkNoneIsForgotten(ctx, options); err != nil {
			return nil, err
		}
		if options.DryRun {
			report, err = c.planFile(ctx, steps)
		} else {
			report, err = c.provisionFile(ctx, steps, permits)
		}
		if err != nil {
			return nil, err
		} else if permits.denied() {
			return report, ErrInterrupted
		}
		return report, report.judge()
	})
}

// checkNoneIsForgotten stops a run whose own steps have made its condition false for a host that it has yet to finish.
func (c *call) checkNoneIsForgotten(ctx context.Context, options RunOptions) error {
	if len(c.passedOver) == 0 {
		return nil
	}
	others := call{openFile: c.openFile, selection: selection{hosts: c.passedOver}}
	results, err := others.survey(ctx, false)
	held := slices.DeleteFunc(results, func(result provision.Result) bool { return result.MarkedBy != options.task() })
	if err != nil || len(held) == 0 {
		return err
	}
	names, hints := lists.Map(held, func(result provision.Result) string { return result.Host }), c.hintWriter()
	hints.Steps.Task = options.task()
	return fmt.Errorf("%s passes over %s, where %s has yet to finish; leave such a host out with %s, or first: %s",
		option.Where, plaintext.Some(names, 5), options.task(), option.Limit, hints.Only(names))
}

// compileOrder returns nil for a task without one. It refuses a var or a group that is not among the names, unless those are nil.
func compileOrder(file *config.File, task string, names *value.Names) (*choose.Condition, error) {
	source, at := file.TaskOrder(task)
	if source == "" {
		return nil, nil //nolint:nilnil // it needs none
	}
	order, err := choose.Compile(file.FactSchema(), file.Facts, source, false)
	if err == nil && names != nil {
		err = order.CheckNames(names)
	}
	if err != nil {
		return nil, inputError(config.Error{{Position: at, Err: fmt.Errorf("task %s: order: %w", task, err)}})
	}
	return &order, nil
}

// taskOrder returns what places hosts by a task's order, or nil if it has none.
func (c *call) taskOrder(task string) (func(context.Context, []inventory.Host) []provision.Place, error) {
	order, err := compileOrder(c.file.config, task, c.found.Names)
	if order == nil {
		return nil, err
	}
	return func(ctx context.Context, hosts []inventory.Host) []provision.Place {
		said := map[string]query.Answers{}
		for _, answers := range c.gather(ctx, order.ToAsk(c.all, hosts), order.Facts, query.Options{}) {
			said[answers.Host.Name] = answers
		}
		return order.Places(c.all, hosts, said)
	}, nil
}

// anyRunOf returns a task with a made-up id, for looking at its steps without running them.
func anyRunOf(task string) lockfile.Task { return lockfile.Task{Name: task, ID: "any"} }

// forTask returns the file with a task's steps in place of its own.
func (f *File) forTask(task lockfile.Task) *File {
	view, mark := *f, lockfile.TaskMark{Task: task}
	if f.onDisk {
		mark.File, mark.Vars = f.config.Path, strings.Join(slices.Sorted(maps.Keys(f.vars)), " ")
	}
	view.config = f.config.ForTask(mark)
	return &view
}

// inTask is forTask for a file that is open. The two share all that has been read.
func (f *openFile) inTask(task lockfile.Task) *openFile {
	own := cmp.Or(f.withoutTask, f)
	view, reached := *own, *own.reachedFile
	reached.file = own.file.forTask(task)
	view.reachedFile, view.withoutTask = &reached, own
	return &view
}

// viewFor returns the file with the steps that an operation is about.
func (f *openFile) viewFor(operation Operation) *openFile {
	if about, ok := operation.(interface{ task() lockfile.Task }); ok && !about.task().IsZero() && f.file.config.Provision != nil {
		return f.inTask(about.task())
	}
	return f
}

// views returns the file with its own steps, and with each task's.
func (f *openFile) views() []*openFile {
	all := []*openFile{cmp.Or(f.withoutTask, f)}
	for _, name := range f.file.config.TaskNames() {
		all = append(all, f.inTask(anyRunOf(name)))
	}
	return all
}
