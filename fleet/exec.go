package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/spool"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
)

// ExecOptions says what Exec runs.
type ExecOptions struct {
	Script string
	// Sudo runs it as root.
	Sudo bool
}

func (ExecOptions) secrecy() secrecy { return secretsToMask }

func (o ExecOptions) check(*openFile) error {
	if strings.Contains(o.Script, "\x00") {
		return badInput("the script holds a NUL byte, which no shell can carry")
	}
	return nil
}

// Exec runs one script on the hosts, of any generation. Nothing is recorded. Close the report.
func (f *Fleet) Exec(ctx context.Context, options ExecOptions) (*OutputReport, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*OutputReport, error) {
		if err := c.checkScriptVars(options.Script); err != nil {
			return nil, err
		}
		c.learnSecretFactsFirst(ctx)
		defer c.beginRun(len(c.hosts))()
		report := &OutputReport{spool: new(spool.Spool), hints: c.hintWriter()}
		failed := func(output Output) bool { return output.Err != nil || output.Status != 0 }
		report.Hosts = parallel.MapInSlots(ctx, c.parallel(), c.hosts, func(ctx context.Context, host inventory.Host) Output {
			output := c.exec(ctx, host, options, report.spool)
			output.Err = c.masker.Err(output.Err)
			c.hostEnded(host.Name, failed(output))
			return output
		})
		switch i := slices.IndexFunc(report.Hosts, failed); {
		case i < 0:
			return report, nil
		case report.Hosts[i].Err == nil:
			return report, fmt.Errorf("%w: %s: exit status %d", ErrFailed, report.Hosts[i].Host, report.Hosts[i].Status)
		}
		return report, failure(report.Troubles())
	})
}

func (c *call) exec(ctx context.Context, host inventory.Host, options ExecOptions, store *spool.Spool) Output {
	output := Output{Host: host.Name}
	notStarted := Output{Host: host.Name, Note: "not started"}
	if c.stopped() {
		return notStarted
	}
	shell, err := c.dialer.Open(ctx, host.Target)
	if err != nil && c.stopped() {
		return notStarted
	} else if err != nil {
		return Output{Host: host.Name, Err: err}
	}
	defer shell.Close()
	if options.Sudo {
		if output.Err = shell.Elevate(); output.Err != nil {
			return output
		}
	}
	if c.stopped() {
		return notStarted
	}
	text := store.NewText()
	output.Status, output.Err = shell.Run(options.Script, host.Env(), text)
	if output.Err == nil || !text.Empty() {
		output.setText(text, c.masker)
	}
	return output
}
