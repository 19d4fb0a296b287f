package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/fleet"
)

func (c *cli) newSchema() *cobra.Command {
	var inCUE, ofRecipe bool
	command := &cobra.Command{
		Use: "schema", Args: cobra.NoArgs,
		Short: "Print the file's JSON Schema, for editors",
		Example: `  sub schema > sub.schema.json
  sub schema --cue > schema.cue`,
		RunE: c.runs(func(_ context.Context, a *app.App, _ []string) error {
			if inCUE {
				a.Printer.Raw(fleet.CUESchema())
			} else if ofRecipe {
				a.Printer.Raw(fleet.RecipeJSONSchema())
			} else {
				a.Printer.Raw(fleet.JSONSchema())
			}
			return a.Printer.Err()
		}),
	}
	command.Flags().BoolVar(&inCUE, "cue", false, "print it in CUE")
	command.Flags().BoolVar(&ofRecipe, "recipe", false, "print that of a recipe.toml; in CUE, it is always there")
	return command
}
