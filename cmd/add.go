package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/recipes"
)

func (c *cli) newAdd() *cobra.Command {
	return &cobra.Command{
		Use:   "add [RECIPE...]",
		Short: "Copy built-in recipes into recipes/, or list them",
		Long: `Copy built-in recipes to recipes/NAME in the working folder, and print a step
that uses each. With no name, list them.

A copy is yours: commit it, and edit it as you like. Neither this command nor an
upgrade of sub changes it.`,
		Example: "  sub add\n  sub add packages users\n  sub add -f roles/web.toml service",
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return lists.Map(recipes.All(), func(r recipes.Recipe) string { return r.Name }), cobra.ShellCompDirectiveNoFileComp
		},
		Args: cobra.ArbitraryArgs,
		RunE: c.runs(func(_ context.Context, a *app.App, names []string) error { return a.Add(names) }),
	}
}
