package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/cmd/internal/stdin"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/remote"
)

var errUnreadInput = errors.New("standard input holds data, which the command would not get; add --stdin to send it to every host, or </dev/null to send nothing")

func (c *cli) newExec() *cobra.Command {
	var options fleet.ExecOptions
	var sendInput bool
	command := &cobra.Command{
		Use: "exec [flags] -- COMMAND...", Args: cobra.MatchAll(commandAfterDashes, c.wordsSurviveJoining),
		Short: "Run one-off shell on every host",
		Long: `Exec runs shell on every host, of any generation, and shows each different
output once. It joins several arguments with spaces, and refuses one that the
host's shell would then take apart. Nothing is recorded.`,
		Example: `  sub exec -- uname -r
  sub exec --sudo --limit 'web*' -- 'journalctl -u nginx | tail -n 3'`,
		RunE: c.runs(func(ctx context.Context, a *app.App, words []string) error {
			options.Script = strings.Join(words, " ")
			if sendInput {
				options.Stdin = stdin.Until(a.Stop, os.Stdin)
			} else if stdin.Unread(os.Stdin) {
				return &fleet.InputError{Err: errUnreadInput}
			}
			return a.Exec(ctx, options)
		}),
	}
	command.Flags().BoolVar(&options.Sudo, "sudo", false, "run it as root")
	command.Flags().BoolVar(&sendInput, "stdin", false, "send standard input to the command on every host")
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

var (
	// fragile matches an argument that a shell would split, or lose a part of.
	fragile = regexp.MustCompile("^$|^#|[\\s'\"\\\\`;&|<>()]|\\$[0-9@*]")
	// operator matches one that was quoted only to reach the host's shell.
	operator = regexp.MustCompile(`^(\|\|?|&&?|;|<|[12]?>>?(/dev/null|&[12])?)$`)
)

// wordsSurviveJoining keeps `rm -f "a b"` from removing a. Its error has the whole
// command line in both meanings, so that no copy of it lacks a --limit.
func (c *cli) wordsSurviveJoining(_ *cobra.Command, words []string) error {
	at := slices.IndexFunc(words, func(word string) bool { return fragile.MatchString(word) && !operator.MatchString(word) })
	if len(words) == 1 || at < 0 {
		return nil
	}
	whole := make([]string, len(words))
	for i, word := range words {
		whole[i] = word
		if !operator.MatchString(word) || word == ";" && slices.Contains(words, "-exec") {
			whole[i] = remote.Quote(word)
		}
	}
	start := "sub " + remote.Quote(c.args[:len(c.args)-len(words)]...)
	return fmt.Errorf("the host's shell would not take %.80q as one plain argument; give the command as one, in the spelling that you mean\n"+
		"each argument as it is: %[2]s %[3]s\njoined, as shell: %[2]s %[4]s",
		words[at], start, quoteReadably(strings.Join(whole, " ")), quoteReadably(strings.Join(words, " ")))
}

// quoteReadably quotes a script for the operator's shell, in double quotes where single ones would nest.
func quoteReadably(script string) string {
	if strings.Contains(script, "'") && !strings.ContainsAny(script, "\"$`\\!") {
		return `"` + script + `"`
	}
	return remote.Quote(script)
}
