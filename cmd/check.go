package cmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/fleet"
)

func (c *cli) newCheck() *cobra.Command {
	var options fleet.CheckOptions
	command := &cobra.Command{
		Use: "check", Args: cobra.NoArgs,
		Short: "Check the file and its shell syntax, running nothing",
		Example: `  sub check
  sub check --against origin/main    # once-steps were only appended to`,
		RunE: c.runs(func(ctx context.Context, a *app.App, _ []string) error { return a.Check(ctx, options) }),
	}
	command.Flags().Func("against", "also check that no once-step has changed since this git `REF`", required(&options.Against))
	command.Flags().Func("allow", "with --against, accept this `CHANGE`: moved, of the ledger's folder", func(change string) error {
		if options.AllowMoved = change == "moved"; !options.AllowMoved {
			return errors.New("it takes only moved")
		}
		return nil
	})
	c.addVarFlag(command)
	return command
}
