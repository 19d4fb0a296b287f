package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/fleet"
)

func (c *cli) newDiff() *cobra.Command {
	var options fleet.DiffOptions
	command := &cobra.Command{
		Use:        "diff HOST HOST",
		SuggestFor: []string{"compare"},
		Short:      "Show how two hosts differ",
		Long: `Diff compares two hosts: which version of each step has run, their packages,
accounts and enabled services, and their files by name, hash, mode and owner.
It shows no file's content, writes nothing, and exits 3 if they differ.`,
		Example: `  sub diff web1 web2
  sub diff --sudo -H 192.0.2.7,192.0.2.8 192.0.2.7 192.0.2.8`,
		Args: func(_ *cobra.Command, hosts []string) error {
			if len(hosts) != 2 {
				return fmt.Errorf("name two hosts, not %d; to see what provision would change, run: sub plan", len(hosts))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: c.runs(func(ctx context.Context, a *app.App, hosts []string) error {
			options.Hosts = [2]string(hosts)
			return a.Diff(ctx, options)
		}),
	}
	command.Flags().BoolVar(&options.Sudo, "sudo", false, "read the hosts as root, even if the steps do not run as that")
	c.addInventoryFlags(command)
	c.addLoginFlags(command)
	c.addOutputFlags(command)
	return command
}
