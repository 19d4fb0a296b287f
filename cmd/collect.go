package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
)

func (c *cli) newCollect() *cobra.Command {
	command := &cobra.Command{
		Use: "collect", Args: cobra.NoArgs,
		Short: "List the hosts, one a line",
		Long:  "Collect runs the file's generators and filters, and lists the hosts that are left.",
		Example: `  sub collect
  sub collect -v                  # and why each of the others was dropped
  sub collect --format json       # with their groups and vars`,
		RunE: c.runs(func(ctx context.Context, a *app.App, _ []string) error { return a.Collect(ctx) }),
	}
	c.addHostFlags(command)
	return command
}
