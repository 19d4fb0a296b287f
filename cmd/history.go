package cmd

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
)

func (c *cli) newHistory() *cobra.Command {
	var options fleet.HistoryOptions
	command := &cobra.Command{
		Use: "history [STEP]", Args: cobra.MaximumNArgs(1),
		Short: "Show who ran what on each host, when, and with what result",
		Example: `  sub history --since 7d
  sub history install-curl --limit db1
  sub history --since 2026-01-01 --format csv > audit.csv`,
		ValidArgsFunction: c.completeFrom(everyStep),
		RunE: c.runs(func(ctx context.Context, a *app.App, step []string) error {
			options.Step = strings.Join(step, "")
			return a.History(ctx, options)
		}),
	}
	command.Flags().Func("since", "show only what began since this `TIME`: an age such as 12h or 7d, or a date", func(text string) (err error) {
		options.Since, err = parseSince(text, time.Now())
		return err
	})
	c.addTaskFlags(command, &options.Task)
	c.addHostFlags(command, report.CSV)
	return command
}

// parseSince reads an age, which may start with days or weeks, or else a date.
func parseSince(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if since, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return since, nil
		}
	}
	if parts := regexp.MustCompile(`^(\d{1,5})([dw])(.*)$`).FindStringSubmatch(text); parts != nil {
		days, _ := strconv.Atoi(parts[1]) // it is a few digits
		if parts[2] == "w" {
			days *= 7
		}
		now, text = now.UTC().AddDate(0, 0, -days), cmp.Or(parts[3], "0s")
	}
	age, err := time.ParseDuration(text)
	if err != nil || age < 0 {
		return time.Time{}, errors.New("it must be an age such as 90m, 12h, 7d or 2w, or a date such as 2026-01-31")
	}
	return now.Add(-age), nil
}
