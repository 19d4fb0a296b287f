package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
)

func (c *cli) newDemo() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Args: cobra.NoArgs,
		Short: "Take a tour, on built-in hosts",
		Long: `Demo starts three SSH hosts inside this process, and runs the real commands
against them. It needs no root, sshd or network, and changes nothing outside a
temporary folder.`,
		Example: "  sub demo",
		RunE: c.runs(func(ctx context.Context, a *app.App, _ []string) error {
			return a.Demo(ctx, func(ctx context.Context, dir string, args []string) int {
				inner := &cli{console: c.console, signals: c.signals}
				inner.console.Dir = dir
				return inner.execute(ctx, args)
			})
		}),
	}
}
