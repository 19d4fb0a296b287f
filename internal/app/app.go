// Package app joins the packages: it turns a command's options into a run, and
// the run's results into a report and a verdict.
package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/report"
	"github.com/sub/sub/remote"
)

// DefaultFile is read unless another is named.
const DefaultFile = "sub.toml"

// These verdicts have been reported in full by the time that they are returned.
var (
	ErrFailed      = errors.New("something failed")
	ErrPending     = errors.New("something is pending")
	ErrInterrupted = errors.New("interrupted")
)

// BadInput is a mistake in a flag or a file, found before any host was touched.
type BadInput struct{ Err error }

func (e BadInput) Error() string { return e.Err.Error() }
func (e BadInput) Unwrap() error { return e.Err }

func badInput(format string, args ...any) error { return BadInput{fmt.Errorf(format, args...)} }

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
	Hosts       []string
	Parallel    int
	AcceptNew   bool
	AskSudoPass bool
	Verbose     bool
	Format      report.Format
}

// suggestedFlags are those without which a suggested command would mean something else.
func (o Options) suggestedFlags() string {
	flags := repeated("--var", o.Vars...) + repeated("-H", o.Hosts...)
	if o.File != DefaultFile {
		flags = repeated("-f", o.File) + flags
	}
	if o.AskSudoPass {
		flags += " --ask-sudo-pass"
	}
	return flags
}

// repeated spells a flag once for each of its values.
func repeated(flag string, values ...string) (text string) {
	for _, value := range values {
		if value != "" {
			text += " " + remote.Quote(flag, value)
		}
	}
	return text
}

// App carries out one command.
type App struct {
	Console
	Options
	Printer *report.Printer

	sudoPassword *string // once it is known
}

// New returns an App that has read nothing yet.
func New(console Console, options Options) *App {
	printer := report.New(console.Out, console.Err, report.Options{
		Format: options.Format, Verbose: options.Verbose, Flags: options.suggestedFlags(), Limit: repeated("--limit", options.Limit...),
	})
	return &App{Console: console, Options: options, Printer: printer}
}

func (a *App) path(name string) string {
	if a.Dir == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.Dir, name)
}

func (a *App) prompt(question string) (answer string, err error) {
	a.Printer.Paused(func() { answer, err = a.Prompt(a.Printer.Safe(question)) })
	return answer, err
}

func (a *App) readSudoPassword() (string, error) {
	if a.sudoPassword != nil {
		return *a.sudoPassword, nil
	}
	password := os.Getenv("SUB_SUDO_PASSWORD")
	if a.AskSudoPass && a.Prompt == nil {
		return "", badInput("--ask-sudo-pass needs a terminal; without one, set SUB_SUDO_PASSWORD")
	} else if a.AskSudoPass {
		var err error
		if password, err = a.prompt("sudo password: "); err != nil {
			return "", err
		}
	}
	a.sudoPassword = &password
	return password, nil
}

// gently returns a context that the first Ctrl-C ends, for work that changes nothing.
func (a *App) gently(ctx context.Context) (context.Context, context.CancelFunc) {
	return parallel.Until(ctx, a.Stop, ErrInterrupted)
}

// verdict is what a command returns once its results are printed.
func (a *App) verdict(failed bool) error {
	switch {
	case a.stopped():
		return ErrInterrupted
	case a.Printer.Err() != nil:
		return a.Printer.Err()
	case failed:
		return ErrFailed
	}
	return nil
}

// splitList reads a flag that takes several values, between commas or repeated.
func splitList(values []string) []string {
	var items []string
	for _, value := range values {
		depth := 0 // a comma within {a,b} is the pattern's own
		items = append(items, strings.FieldsFunc(value, func(r rune) bool {
			depth += map[rune]int{'{': 1, '}': -1}[r]
			return depth == 0 && slices.Contains([]rune(", \t\n"), r)
		})...)
	}
	return items
}
