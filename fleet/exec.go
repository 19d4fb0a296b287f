package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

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

func (o ExecOptions) check(*Fleet) error {
	if strings.Contains(o.Script, "\x00") {
		return badInput("the script holds a NUL byte, which no shell can carry")
	}
	return nil
}

// Exec runs one script on the hosts, of any generation. Nothing is recorded. Close the report.
func (f *Fleet) Exec(ctx context.Context, options ExecOptions) (*OutputReport, error) {
	return operate(ctx, f, options, func(ctx context.Context, _ map[string]string) (*OutputReport, error) {
		f.learnSecretFactsFirst(ctx)
		defer f.beginRun(len(f.chosen))()
		report := &OutputReport{spool: new(spool), advisor: f.advisor()}
		failed := func(output Output) bool { return output.Err != nil || output.Status != 0 }
		report.Hosts = parallel.MapInSlots(ctx, f.parallel(), f.chosen, func(ctx context.Context, host inventory.Host) Output {
			output := f.exec(ctx, host, options, report.spool)
			output.Err = f.masker().err(output.Err)
			f.hostEnded(host.Name, failed(output))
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

func (f *Fleet) exec(ctx context.Context, host inventory.Host, options ExecOptions, store *spool) Output {
	output := Output{Host: host.Name}
	notStarted := Output{Host: host.Name, Note: "not started"}
	if f.stopped() {
		return notStarted
	}
	shell, err := f.dialer.Open(ctx, host.Target)
	if err != nil && f.stopped() {
		return notStarted
	} else if output.Err = err; err != nil {
		return output
	}
	defer shell.Close()
	if options.Sudo {
		if output.Err = shell.Elevate(); output.Err != nil {
			return output
		}
	}
	if f.stopped() {
		return notStarted
	}
	text := store.open()
	output.Status, output.Err = shell.Run(options.Script, host.Env(), text)
	if output.Err == nil || text.size > 0 {
		text.finish(&output, f.masker())
	}
	return output
}
