package cmd

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/option"
)

func (c *cli) newRehearse() *cobra.Command {
	var how fleet.RehearseOptions
	command := &cobra.Command{
		Use: "rehearse", Args: cobra.NoArgs,
		SuggestFor: []string{"try", "simulate"},
		Short:      "Try the steps on containers, and touch no host",
		Long: `Rehearse builds a container for each host from the whole history, tests it,
and checks that a second plan is empty. With --from, it also builds others as
they were at a git ref, gives them today's change, and compares the two.

It needs podman or docker, and an image. It dials no host, runs no hook, reads
no real secret, and fences the containers off from the inventory.`,
		Example: `  sub rehearse --image debian:12
  sub rehearse --from main --limit web1,db1
  sub rehearse --keep                     # to look inside afterwards`,
		RunE: c.runs(func(ctx context.Context, a *app.App, _ []string) error {
			how.Retry = cmp.Or(how.Retry, time.Nanosecond) // --retry 0 is one try, and to package fleet zero is the default
			return a.Rehearse(ctx, how)
		}),
	}
	flags := command.Flags()
	flags.Func("from", "also upgrade hosts that are built from this git `REF`, and compare", required(&how.From))
	flags.Func("image", "make the stand-ins of this `IMAGE`, instead of the file's", required(&how.Image))
	flags.Func("engine", "run them with this `PROGRAM`: podman or docker", required(&how.Engine))
	completeFlag(command, "engine", cobra.FixedCompletions([]string{"podman", "docker"}, cobra.ShellCompDirectiveNoFileComp))
	flags.BoolVar(&how.Keep, "keep", false, "leave the stand-ins running, and say how to enter and remove them")
	flags.DurationVar(&how.Retry, "retry", option.RehearsalRetry, "try the tests again for this long, until all pass")
	addBatchesFlag(command, &how.Batches)
	c.addChoiceFlags(command)
	c.addOutputFlags(command, report.Markdown)
	return command
}
