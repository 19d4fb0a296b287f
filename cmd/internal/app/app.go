// Package app carries out the commands: it calls package fleet and prints what
// comes back. Only watch, demo and init have logic of their own.
package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
)

// ErrPending is the verdict of plan --exit-code. The plan has been printed.
var ErrPending = errors.New("something is pending")

func badInput(format string, args ...any) error {
	return &fleet.InputError{Err: fmt.Errorf(format, args...)}
}

// Console is the process's surroundings.
type Console struct {
	Out, Err report.Stream
	// Stop is closed by the first Ctrl-C; the second ends the command's context.
	Stop <-chan struct{}
	// Prompt asks for something secret. It is nil if there is nobody to ask.
	Prompt func(question string) (string, error)
	// Dir is where the file is looked for, if not in the working directory.
	Dir string
}

func (c Console) stopped() bool { return parallel.Closed(c.Stop) }

// Options is what the commands that read the file have in common.
type Options struct {
	File        string
	Vars        []string
	Limit       []string
	Where       []string
	Hosts       []string
	Parallel    int
	Wait        time.Duration
	NoWait      bool
	AcceptNew   bool
	AskSudoPass bool
	Verbose     bool
	Format      report.Format
}

// App carries out one command.
type App struct {
	Console
	Options
	Printer *report.Printer
}

// New returns an App that has read nothing yet.
func New(console Console, options Options) *App {
	printer := report.New(console.Out, console.Err, report.Options{Format: options.Format, Verbose: options.Verbose})
	return &App{Console: console, Options: options, Printer: printer}
}

func (a *App) path(name string) string {
	if a.Dir == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.Dir, name)
}

// Load reads and checks the file. Ctrl-C does not wait for it, since CUE can take long.
func (a *App) Load() (*fleet.File, error) {
	vars := map[string]string{}
	for _, assignment := range a.Vars {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok {
			return nil, badInput("--var: %.80q is not name=value, with a name of letters, digits and _", assignment)
		}
		if earlier, twice := vars[name]; twice && earlier != value {
			return nil, badInput("--var %.80s is given twice, with different values; give it once", name)
		}
		vars[name] = value
	}
	var file *fleet.File
	loaded := make(chan error, 1)
	go func() {
		var err error
		file, err = fleet.Load(a.path(a.File), fleet.LoadOptions{Vars: vars})
		loaded <- err
	}()
	select {
	case <-a.Stop:
		return nil, fleet.ErrInterrupted
	case err := <-loaded:
		return file, err
	}
}

func (a *App) fleetOptions(operation fleet.Operation) fleet.Options {
	options := fleet.Options{
		For: operation, HostPatterns: a.Hosts, Limit: a.Limit, Where: a.Where, Parallel: a.Parallel, AcceptNew: a.AcceptNew, AskSudoPassword: a.AskSudoPass,
		Stop: a.Stop, Events: a.Printer.Event, Warn: a.Printer.Warn, StreamOutput: a.Verbose, Wait: a.Wait, NoWait: a.NoWait,
	}
	if a.Prompt != nil {
		options.Askpass, _ = os.Executable() // without it, ssh asks by itself
		options.Prompt = func(question string) (answer string, err error) {
			a.Printer.Paused(func() { answer, err = a.Prompt(plaintext.Clean(question)) })
			return answer, err
		}
	}
	return options
}

func (a *App) open(ctx context.Context, options fleet.Options) (*fleet.Fleet, error) {
	file, err := a.Load()
	if err != nil {
		return nil, err
	}
	return file.Open(ctx, options)
}

// operation is a method of a fleet, such as (*fleet.Fleet).Plan.
type operation[Options, Report any] = func(*fleet.Fleet, context.Context, Options) (*Report, error)

// run opens the fleet, calls one of its operations, and prints the report if there is one.
func run[Options fleet.Operation, Report any](ctx context.Context, a *App, options Options, call operation[Options, Report], show func(*Report)) error {
	hosts, err := a.open(ctx, a.fleetOptions(options))
	if err != nil {
		return err
	}
	defer hosts.Close()
	found, err := call(hosts, ctx, options)
	if found == nil {
		return err
	}
	show(found)
	return a.verdict(err)
}

// verdict is what a command returns once its results are printed.
func (a *App) verdict(err error) error {
	switch {
	case a.stopped():
		return fleet.ErrInterrupted
	case a.Printer.Err() != nil:
		return a.Printer.Err()
	}
	return err
}
