package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
)

func (c *cli) newCheck() *cobra.Command {
	var against string
	command := &cobra.Command{
		Use: "check", GroupID: theFile, Args: cobra.NoArgs,
		Short: "Check the file and its shell syntax, running nothing",
		Example: `  sub check
  sub check --against origin/main    # once-steps were only appended to`,
		RunE: c.runs(func(ctx context.Context, a *app.App, _ []string) error { return a.Check(ctx, against) }),
	}
	command.Flags().Func("against", "also check that no once-step has changed since this git `REF`", required(&against))
	c.addVarFlag(command)
	return command
}
