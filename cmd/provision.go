package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/fleet"
)

func (c *cli) newProvision() *cobra.Command {
	var steps fleet.StepOptions
	command := &cobra.Command{
		Use: "provision", Args: cobra.NoArgs,
		SuggestFor: []string{"apply", "deploy", "up"},
		Short:      "Run the steps that are pending",
		Long: `Provision runs, on each host, the steps that have not run there yet, and the
repeatable steps that have changed or drifted.

A step outlives the connection, and the host records how it ends. The first
Ctrl-C starts nothing new and waits; the second leaves the steps running,
and kills any hook.`,
		Example: `  sub provision
  sub provision -v --limit 'db*'          # with the steps' output
  sub provision -l 'group:web,!web3' --batches 1,25%
  sub provision -H 192.0.2.7 --accept-new --wait 5m  # a new machine
  sub provision --rerun nginx             # though nothing has changed`,
		RunE: c.runs(func(ctx context.Context, a *app.App, _ []string) error { return a.Provision(ctx, steps) }),
	}
	c.addStepFlags(command, &steps)
	addNoteFlag(command, &steps.Note)
	c.addHostFlags(command)
	return command
}
