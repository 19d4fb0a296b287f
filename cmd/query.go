package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
)

func (c *cli) newQuery() *cobra.Command {
	command := &cobra.Command{
		Use:   "query [FACT...]",
		Short: "Gather facts from the hosts",
		Long:  "Query runs the file's facts, or the named ones, on every host. It writes nothing there.",
		Example: `  sub query
  sub query kernel --format csv > kernels.csv`,
		ValidArgsFunction: c.completeFrom((*fleet.File).Facts),
		RunE:              c.runs(func(ctx context.Context, a *app.App, names []string) error { return a.Query(ctx, names) }),
	}
	c.addHostFlags(command, report.CSV)
	return command
}
