package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/internal/app"
	"github.com/sub/sub/internal/config"
	"github.com/sub/sub/internal/report"
)

func (c *cli) newQuery() *cobra.Command {
	command := &cobra.Command{
		Use: "query [FACT...]", GroupID: mainJob,
		Short: "Gather facts from the hosts",
		Long:  "Query runs the file's facts, or the named ones, on every host. It writes nothing there.",
		Example: `  sub query
  sub query kernel --format csv > kernels.csv`,
		ValidArgsFunction: c.completeFrom((*config.File).FactNames),
		RunE:              c.runs(func(ctx context.Context, a *app.App, names []string) error { return a.Query(ctx, names) }),
	}
	c.addHostFlags(command, report.CSV)
	return command
}
