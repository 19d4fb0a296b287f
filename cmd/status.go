package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
)

func (c *cli) newStatus() *cobra.Command {
	var steps fleet.StepOptions
	command := &cobra.Command{
		Use: "status", Args: cobra.NoArgs,
		Short:   "Show how far each host has come; for an estate, as a grid",
		Example: "  sub status\n  sub status --format json\n  sub status --format html > status.html",
		RunE:    c.runs(func(ctx context.Context, a *app.App, _ []string) error { return a.Status(ctx, steps) }),
	}
	addNoSecretsFlag(command, &steps)
	c.addHostFlags(command, report.HTML)
	return command
}
