package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
)

func (c *cli) newInit() *cobra.Command {
	return &cobra.Command{
		Use: "init", Args: cobra.NoArgs,
		Short:   "Write a starter file",
		Example: "  sub init\n  sub init -f db.toml",
		RunE:    c.runs(func(_ context.Context, a *app.App, _ []string) error { return a.Init() }),
	}
}
