package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/fleet"
)

func (c *cli) newAdopt() *cobra.Command {
	var options fleet.AdoptOptions
	command := &cobra.Command{
		Use: "adopt", Args: cobra.NoArgs,
		Short: "Lock once-steps without running them",
		Long: `Adopt takes over hosts that were built by hand, or by an older generation. It
locks the once-steps as done, but only where the file's tests pass. The old
ledger is kept.`,
		Example: `  sub adopt --through install-postgres    # built by hand, up to that step
  sub adopt --from-gen db-1               # db-2 is db-1's history, squashed`,
		RunE: c.runs(func(ctx context.Context, a *app.App, _ []string) error { return a.Adopt(ctx, options) }),
	}
	c.addThroughFlag(command, &options.Through)
	command.Flags().Func("from-gen", "replace the ledgers of this `GENERATION`; of the file's own, only damaged ones", required(&options.From))
	command.Flags().BoolVar(&options.Force, "force", false, "adopt without testing")
	c.addHostFlags(command)
	return command
}
