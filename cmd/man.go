package cmd

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

func (c *cli) newMan() *cobra.Command {
	return &cobra.Command{
		Use: "man DIR", Args: cobra.ExactArgs(1),
		Short:   "Write the man pages into a folder",
		Example: "  sub man ~/.local/share/man/man1",
		RunE: func(command *cobra.Command, dir []string) error {
			if err := os.MkdirAll(dir[0], 0o777); err != nil { // the umask applies
				return err
			}
			return doc.GenManTree(command.Root(), &doc.GenManHeader{Section: "1", Source: "sub " + currentVersion()}, dir[0])
		},
	}
}
