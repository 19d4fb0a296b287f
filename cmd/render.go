package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
)

func (c *cli) newRender() *cobra.Command {
	var to string
	command := &cobra.Command{
		Use: "render --to DIR", Args: cobra.NoArgs,
		Short: "Write the files that a host would get",
		Long: `Render writes the files that the steps would put on each host, below
DIR/HOST, with every secret as ***. It dials no host, and reads no secret.`,
		Example: "  sub render --limit web1 --to out",
		RunE:    c.runs(func(ctx context.Context, a *app.App, _ []string) error { return a.Render(ctx, to) }),
	}
	command.Flags().StringVar(&to, "to", "", "put the files in this `DIR`, which is made if need be")
	_ = command.MarkFlagDirname("to") // the flag exists
	c.addChoiceFlags(command)
	c.addOutputFlags(command)
	return command
}
