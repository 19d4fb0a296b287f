package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
)

func (c *cli) newStatus() *cobra.Command {
	command := &cobra.Command{
		Use: "status", GroupID: upkeep, Args: cobra.NoArgs,
		Short:   "Show the fleet by generation, and how far each host has come",
		Example: "  sub status\n  sub status --format json",
		RunE:    c.runs(func(ctx context.Context, a *app.App, _ []string) error { return a.Status(ctx) }),
	}
	c.addHostFlags(command)
	return command
}
