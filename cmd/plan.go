package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
)

func (c *cli) newPlan() *cobra.Command {
	var steps fleet.StepOptions
	var exitCode bool
	command := &cobra.Command{
		Use: "plan", Args: cobra.NoArgs,
		Short: "Show what provision would do",
		Long:  "Plan shows what provision would do, and why: diffs of scripts and files, and\nvars as they were and are. It runs only probes, and writes nothing.",
		Example: `  sub plan
  sub plan --exit-code    # exit 3 if anything is pending
  sub plan --no-secrets --format markdown > plan.md`,
		RunE: c.runs(func(ctx context.Context, a *app.App, _ []string) error { return a.Plan(ctx, steps, exitCode) }),
	}
	command.Flags().BoolVar(&exitCode, "exit-code", false, "exit 3 if anything is pending")
	c.addStepFlags(command, &steps)
	addNoSecretsFlag(command, &steps)
	c.addHostFlags(command, report.Markdown)
	return command
}

func addNoSecretsFlag(command *cobra.Command, steps *fleet.StepOptions) {
	command.Flags().BoolVar(&steps.NoSecrets, "no-secrets", false, "read no secret, and mark the steps that cannot then be judged")
}
