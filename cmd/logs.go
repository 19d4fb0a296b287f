package cmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/fleet"
)

func (c *cli) newLogs() *cobra.Command {
	var options fleet.LogsOptions
	command := &cobra.Command{
		Use: "logs [STEP]", Args: cobra.MaximumNArgs(1),
		Short: "Show a step's output from each host",
		Example: `  sub logs                           # the step that began last
  sub logs install-curl --limit db1`,
		ValidArgsFunction: c.completeFrom(everyStep),
		RunE: c.runs(func(ctx context.Context, a *app.App, step []string) error {
			options.Step = strings.Join(step, "")
			return a.Logs(ctx, options)
		}),
	}
	command.Flags().BoolVar(&options.Reveal, "reveal", false, "show a log that may hold secrets which cannot be masked, as after a rotation")
	c.addTaskFlags(command, &options.Task)
	addRequiredFlag(command, &options.Required)
	c.addHostFlags(command)
	return command
}

func addRequiredFlag(command *cobra.Command, path *string) {
	command.Flags().Func("required", "the steps of this required `FILE`, on the hosts of the one that requires it", required(path))
}
