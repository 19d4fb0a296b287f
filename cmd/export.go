package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
)

func (c *cli) newExport() *cobra.Command {
	var through string
	command := &cobra.Command{
		Use: "export", Args: cobra.NoArgs,
		Short: "Print the steps as one script, for images and cloud-init",
		Long: `Export prints a POSIX script that runs the steps and writes the same ledger as
provision, which later goes on from there. It refuses steps with secrets, a
reboot, or a template that reads a host.`,
		Example: "  sub export --through install-packages > bake.sh",
		RunE:    c.runs(func(ctx context.Context, a *app.App, _ []string) error { return a.Export(ctx, through) }),
	}
	c.addThroughFlag(command, &through)
	c.addVarFlag(command)
	return command
}
