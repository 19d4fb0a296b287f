package fleet

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/script"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/fleet/internal/spool"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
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
		command := &script.Script{Text: options.Script, Sudo: options.Sudo, Dialer: c.dialer, Stop: c.options.Stop}
		defer command.Close()
		if err := command.ReadInput(options.Stdin); err != nil {
			return nil, badInput("cannot read the script's input: %w", err)
		}
		c.learnSecrets(ctx)
		defer c.beginRun(len(c.hosts))()
		report := &OutputReport{spool: new(spool.Spool), hints: c.hintWriter()}
		failed := func(output Output) bool { return output.Err != nil || output.Status != 0 }
		report.Hosts = parallel.MapInSlots(ctx, c.parallel(), c.hosts, func(ctx context.Context, host inventory.Host) Output {
			result := command.Run(ctx, host, report.spool)
			output := Output{Host: host.Name, Status: result.Status, Err: result.Err}
			if result.NotStarted {
				output.Note = "not started"
			} else if result.Printed != nil {
				output.setText(result.Printed, c.masker)
			}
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

// checkScriptVars refuses a script that reads a var which one of the call's hosts would not give it.
func (c *call) checkScriptVars(text string) error {
	read := shellvar.Read(text)
	for _, host := range c.hosts {
		if err := host.Vars.CheckGiven(read); err != nil {
			return badInput("%s: %w", host.Name, err)
		}
	}
	return nil
}

// OutputReport is what the hosts printed, for Exec, or have in a log. The text is
// kept in a temporary file until Close.
type OutputReport struct {
	Hosts []Output

	spool *spool.Spool
	hints hints.Writer
}

// Output is what one host printed.
type Output struct {
	Host string
	// Step is set for a log, and Status is the exit status of a script.
	Step   string
	Status int
	// Task is set for the log of a task's step.
	Task lockfile.Task
	// Open returns the text, masked. It is nil if there is none.
	Open func() io.Reader
	// Variant is the same for the hosts whose text is.
	Variant int
	// Note says why there is no text, where that is no error.
	Note string
	Err  error
}

// Close frees the text. It may be called on a nil report.
func (r *OutputReport) Close() error {
	if r == nil {
		return nil
	}
	return r.spool.Close()
}

// Troubles groups the hosts that have an Err by its cause.
func (r *OutputReport) Troubles() []Trouble {
	if r == nil {
		return nil
	}
	return troubles(lists.Map(r.Hosts, func(output Output) advice.HostFailure { return advice.HostFailure{Host: output.Host, Err: output.Err} }), r.hints)
}

// MarshalJSON is WriteJSON, in memory.
func (r OutputReport) MarshalJSON() ([]byte, error) {
	var document bytes.Buffer
	err := r.WriteJSON(&document)
	return document.Bytes(), err
}

// WriteJSON writes the JSON of sub exec and sub logs piece by piece, since it may
// not fit in memory.
func (r *OutputReport) WriteJSON(to io.Writer) error {
	type outputJSON struct {
		Name   string `json:"name"`
		Step   string `json:"step,omitempty"`
		Task   string `json:"task,omitempty"`
		ID     string `json:"id,omitempty"`
		Status *int   `json:"exit,omitempty"`
		Note   string `json:"note,omitempty"`
		Error  string `json:"error"`
	}
	if to == nil {
		return badInput("there is nowhere to write the JSON")
	}
	document := bufio.NewWriter(to) // Flush returns its first error
	fmt.Fprint(document, `{"hosts": [`)
	for i, output := range r.Hosts {
		entry := outputJSON{Name: output.Host, Step: output.Step, Task: output.Task.Name, ID: output.Task.ID, Note: output.Note, Error: plaintext.Describe(output.Err, false)}
		if output.Step == "" && output.Open != nil && output.Err == nil {
			entry.Status = &output.Status
		}
		fmt.Fprint(document, strings.Repeat(",", min(i, 1)), "\n  ", strings.TrimSuffix(plaintext.CompactJSON(entry), "}"), `,"output":"`)
		if output.Open != nil {
			if err := plaintext.CopyJSONString(document, output.Open()); err != nil {
				return fmt.Errorf("cannot read back the output of %s: %w", output.Host, err)
			}
		}
		fmt.Fprint(document, `"}`)
	}
	fmt.Fprint(document, "\n]}\n")
	return document.Flush()
}

// setText makes what was written the content of the output.
func (o *Output) setText(text *spool.Text, m secrets.Masker) {
	variant, open, err := text.Finish()
	o.Variant, o.Open, o.Err = variant, func() io.Reader { return m.Reader(open()) }, cmp.Or(o.Err, err)
}
