package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/fleet"
)

func (c *cli) newPlan() *cobra.Command {
	var steps fleet.StepOptions
	var exitCode bool
	command := &cobra.Command{
		Use: "plan", GroupID: mainJob, Args: cobra.NoArgs,
		Short: "Show what provision would do",
		Long:  "Plan shows what provision would do, with diffs of files. It runs only probes,\nand writes nothing.",
		Example: `  sub plan
  sub plan --exit-code    # exit 3 if anything is pending`,
		RunE: c.runs(func(ctx context.Context, a *app.App, _ []string) error { return a.Plan(ctx, steps, exitCode) }),
	}
	command.Flags().BoolVar(&exitCode, "exit-code", false, "exit 3 if anything is pending")
	c.addStepFlags(command, &steps)
	c.addHostFlags(command)
	return command
}
