package cmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
)

func (c *cli) newRun() *cobra.Command {
	var options fleet.RunOptions
	command := &cobra.Command{
		Use: "run [TASK]", Args: cobra.MaximumNArgs(1),
		Short: "Run a task, such as patching; or list the tasks",
		Long: `Run takes the hosts through the steps of a [task.NAME], under the file's
rollout, or else one at a time. Each step runs once on a host for each id, so
the same command resumes a run, and repeats nothing.`,
		Example: `  sub run                                 # list the tasks
  sub run patch --id 2026-12 --dry-run    # the plan, and the order
  sub run patch --id 2026-12`,
		ValidArgsFunction: c.completeFrom(taskNames),
		PreRunE: func(_ *cobra.Command, task []string) error {
			if len(task) == 0 && (options.ID != "" || options.DryRun) {
				return errors.New("name the task; sub run alone lists them")
			}
			return nil
		},
		RunE: c.runs(func(ctx context.Context, a *app.App, task []string) error {
			if len(task) == 0 {
				return a.ListTasks()
			}
			options.Task = task[0]
			return a.Run(ctx, options)
		}),
	}
	flags := command.Flags()
	flags.Func("id", "the `ID` of this run, spelt as a step's name is (default: a new one)", required(&options.ID))
	flags.BoolVar(&options.DryRun, "dry-run", false, "show the plan and the order, and change nothing")
	addRolloutFlags(command, &options.Batches, &options.Allow)
	addNoteFlag(command, &options.Note)
	c.addHostFlags(command)
	return command
}

func taskNames(file *fleet.File) []string {
	return lists.Map(file.Tasks(), func(task fleet.Task) string { return task.Name })
}

// everyStep names a file's own steps, and those of its tasks.
func everyStep(file *fleet.File) []string {
	steps := file.Steps()
	for _, task := range file.Tasks() {
		steps = append(steps, task.Steps...)
	}
	return steps
}

// addTaskFlags is for a command that may be about a task's steps.
func (c *cli) addTaskFlags(command *cobra.Command, task *lockfile.Task) {
	command.Flags().Func("task", "only the steps of this `TASK`", required(&task.Name))
	completeFlag(command, "task", c.completeFrom(taskNames))
	command.Flags().Func("id", "only the run of a task that has this `ID`", required(&task.ID))
}
