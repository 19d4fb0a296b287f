package cmd

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
)

func (c *cli) newWatch() *cobra.Command {
	var options app.WatchOptions
	command := &cobra.Command{
		Use: "watch", Args: cobra.NoArgs,
		Short: "Plan or provision, and test, round after round",
		Long: `Watch reads the file again, collects, plans (or provisions) and tests, until it
gets SIGTERM. It outlasts a bad edit and a failed generator, and does not try a
failed once-step again until that step changes.`,
		Example: `  sub watch --metrics 127.0.0.1:9464    # report drift
  sub watch --apply --interval 10m      # and fix it`,
		PreRunE: func(*cobra.Command, []string) error {
			if options.Interval <= 0 {
				return errors.New("--interval must be above zero")
			}
			return nil
		},
		RunE: c.runs(func(ctx context.Context, a *app.App, _ []string) error {
			if err := a.Watch(ctx, options); !c.signals.terminated.Load() {
				return err
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&options.Apply, "apply", false, "provision, instead of only planning")
	command.Flags().DurationVar(&options.Interval, "interval", 5*time.Minute, "the pause between rounds")
	command.Flags().StringVar(&options.Metrics, "metrics", "", "serve Prometheus metrics at this `ADDRESS`, under /metrics")
	c.addHostFlags(command)
	return command
}
