package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
)

func (c *cli) newTest() *cobra.Command {
	var options fleet.TestOptions
	command := &cobra.Command{
		Use:   "test [TEST...]",
		Short: "Test the facts, on each host and across the fleet",
		Long:  "Test gathers the facts that the tests read, and evaluates the tests. A failure\nshows the values that it read.",
		Example: `  sub test
  sub test disk --retry 1m           # until it passes
  sub test --format junit > report.xml`,
		ValidArgsFunction: c.completeFrom((*fleet.File).Tests),
		RunE: c.runs(func(ctx context.Context, a *app.App, names []string) error {
			options.Names = names
			return a.Test(ctx, options)
		}),
	}
	command.Flags().BoolVar(&options.AnyGeneration, "any-gen", false, "test the hosts of other generations too")
	command.Flags().DurationVar(&options.Retry, "retry", 0, "try again for this long, until all pass")
	c.addHostFlags(command, report.JUnit)
	return command
}
