package cmd

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
)

func (c *cli) newExec() *cobra.Command {
	var sudo bool
	command := &cobra.Command{
		Use: "exec [flags] -- COMMAND...", GroupID: upkeep, Args: commandAfterDashes,
		Short: "Run one-off shell on every host",
		Long: `Exec runs shell on every host, of any generation, and shows each different
output once. Like ssh, it joins its arguments with spaces. Nothing is recorded.`,
		Example: `  sub exec -- uname -r
  sub exec --sudo --limit 'web*' -- 'journalctl -u nginx | tail -n 3'`,
		RunE: c.runs(func(ctx context.Context, a *app.App, words []string) error {
			return a.Exec(ctx, strings.Join(words, " "), sudo)
		}),
	}
	command.Flags().BoolVar(&sudo, "sudo", false, "run it as root")
	c.addHostFlags(command)
	return command
}

// commandAfterDashes keeps "sub exec grep -v x" from running "grep x".
func commandAfterDashes(command *cobra.Command, words []string) error {
	if len(words) == 0 || len(words) > 1 && command.ArgsLenAtDash() != 0 {
		return errors.New("put the command after --, so that its flags are not taken for sub's")
	}
	return nil
}
