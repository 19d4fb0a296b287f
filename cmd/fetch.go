package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/fleet"
)

func (c *cli) newFetch() *cobra.Command {
	var options fleet.FetchOptions
	command := &cobra.Command{
		Use:   "fetch PATH... --to DIR",
		Short: "Copy files from every host",
		Long: `Fetch copies files from every host, of any generation, to DIR/HOST/BASENAME,
where only you can read them. A copy replaces an older one only once it is
verified. Of a log that grows meanwhile, it is the beginning; any other change
is an error.`,
		Example: `  sub fetch /etc/os-release --to facts
  sub fetch --sudo --limit db1 /var/backups/db.dump --to backups`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: c.runs(func(ctx context.Context, a *app.App, paths []string) error {
			options.Paths = paths
			return a.Fetch(ctx, options)
		}),
	}
	command.Flags().StringVar(&options.To, "to", "", "put the copies in this `DIR`, which is made if need be")
	_ = command.MarkFlagDirname("to") // the flag exists
	command.Flags().BoolVar(&options.Sudo, "sudo", false, "read the files as root")
	c.addHostFlags(command)
	return command
}
