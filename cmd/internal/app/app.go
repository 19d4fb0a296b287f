// Package app carries out the commands: it calls package fleet and prints what
// comes back. Only watch, demo, init and add have logic of their own.
package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
)

// ErrPending is the verdict of plan --exit-code, and of diff. What they have found has been printed.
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
	// Files is empty for the default one.
	Files       []string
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

// operation is a method of a fleet or of an estate's, such as (*fleet.Fleet).Plan.
type operation[Opened, Options, Report any] = func(Opened, context.Context, Options) (*Report, error)

// opener is a *fleet.File or a *fleet.Estate.
type opener[Opened io.Closer] interface {
	Open(context.Context, fleet.Options) (Opened, error)
}

// run is runOn for a command that takes only one file.
func run[Options fleet.Operation, Report any](ctx context.Context, a *App, options Options, call operation[*fleet.Fleet, Options, Report], show func(*Report)) error {
	file, err := a.Load()
	if err != nil {
		return err
	}
	return runOn(ctx, a, file, options, call, show)
}

// runOn opens a file or an estate, calls one of its operations, and prints the report if there is one.
func runOn[Opened io.Closer, Options fleet.Operation, Report any](ctx context.Context, a *App, source opener[Opened], options Options, call operation[Opened, Options, Report], show func(*Report)) error {
	hosts, err := source.Open(ctx, a.fleetOptions(options))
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
