package cmd

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/provision"
)

func (c *cli) newResolve() *cobra.Command {
	var retry, done, stop bool
	var options fleet.ResolveOptions
	command := &cobra.Command{
		Use: "resolve --retry|--done|--stop", Args: cobra.NoArgs,
		Short: "Settle an interrupted step, or stop a running one",
		Long: `A once-step that was interrupted may have done all of its work, some, or none.
sub never guesses: look at the host, and say which with resolve.`,
		Example: `  sub resolve --retry --limit db1    # the next run tries it again
  sub resolve --done --limit db1     # it did its work
  sub resolve --stop --limit db1     # it hangs`,
		PreRunE: func(*cobra.Command, []string) error {
			if chosen := slices.DeleteFunc([]bool{retry, done, stop}, func(set bool) bool { return !set }); len(chosen) != 1 {
				return errors.New("give exactly one of --retry, --done and --stop")
			}
			return nil
		},
		RunE: c.runs(func(ctx context.Context, a *app.App, _ []string) error {
			switch options.Resolution = provision.Stop; {
			case retry:
				options.Resolution = provision.Retry
			case done:
				options.Resolution = provision.Done
			}
			return a.Resolve(ctx, options)
		}),
	}
	command.Flags().BoolVar(&retry, "retry", false, "let the next run try the step again")
	command.Flags().BoolVar(&done, "done", false, "lock the step as it was begun")
	command.Flags().BoolVar(&stop, "stop", false, "end the step that is running, which is then interrupted")
	c.addTaskFlags(command, &options.Task)
	addRequiredFlag(command, &options.Required)
	c.addHostFlags(command)
	return command
}
