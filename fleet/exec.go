package fleet

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/spool"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// ExecOptions says what Exec runs.
type ExecOptions struct {
	Script string
	// Sudo runs it as root.
	Sudo bool
	// Stdin, if set, is read to its end before any host is touched, and is the script's input on each.
	Stdin io.Reader
}

func (ExecOptions) secrecy() secrecy { return secretsToMask }

func (o ExecOptions) check(f *openFile) error {
	if err := f.file.config.CheckShell(o.Script); err != nil {
		return inputError(err)
	}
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
		if i := slices.IndexFunc(c.hosts, c.lacksShell); i >= 0 && options.Sudo {
			return nil, badInput(`%s has shell = "none", so there is no sudo; log in as an account that may run the command`, c.hosts[i].Name)
		}
		var inputs spool.Spool
		defer inputs.Close()
		input, err := keepInput(options.Stdin, &inputs)
		if err != nil {
			return nil, badInput("cannot read the script's input: %w", err)
		}
		c.learnSecrets(ctx)
		defer c.beginRun(len(c.hosts))()
		report := &OutputReport{spool: new(spool.Spool), hints: c.hintWriter()}
		failed := func(output Output) bool { return output.Err != nil || output.Status != 0 }
		report.Hosts = parallel.MapInSlots(ctx, c.parallel(), c.hosts, func(ctx context.Context, host inventory.Host) Output {
			output := c.exec(ctx, host, options, input(), report.spool)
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

// keepInput reads the source, if there is one, and returns what gives each host its copy.
func keepInput(source io.Reader, store *spool.Spool) (func() remote.Input, error) {
	if source == nil {
		return func() remote.Input { return remote.Input{} }, nil
	}
	text := store.NewText()
	size, err := io.Copy(text, source)
	if err != nil {
		return nil, err
	}
	_, open, err := text.Finish()
	return func() remote.Input { return remote.Input{Reader: open(), Size: size} }, err
}

func (c *call) exec(ctx context.Context, host inventory.Host, options ExecOptions, input remote.Input, store *spool.Spool) Output {
	output := Output{Host: host.Name}
	notStarted := Output{Host: host.Name, Note: "not started"}
	if c.stopped() {
		return notStarted
	}
	if console := c.dialer.Console(host.Target); console != nil {
		defer console.Close()
		text := store.NewText()
		output.Status, output.Err = console.Run(ctx, options.Script, input.Reader, text)
		return c.withText(output, text)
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
	output.Status, output.Err = shell.Run(options.Script, host.Env(), input, text)
	return c.withText(output, text)
}

func (c *call) withText(output Output, text *spool.Text) Output {
	if output.Err == nil || !text.Empty() {
		output.setText(text, c.masker)
	}
	return output
}

func (f *reachedFile) lacksShell(host inventory.Host) bool {
	return f.dialer.Console(host.Target) != nil
}

// checkScriptVars refuses a script that reads a var which one of the call's hosts would not give it.
func (c *call) checkScriptVars(script string) error {
	read := shellvar.Read(script)
	for _, host := range c.hosts {
		if err := host.Vars.CheckGiven(read); err != nil {
			return badInput("%s: %w", host.Name, err)
		}
	}
	return nil
}
