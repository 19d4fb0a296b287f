package fleet

import (
	"context"
	"errors"
	"fmt"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
)

var (
	// ErrFailed is wrapped by the error of an operation in which a host or a
	// test failed. Its report says the rest.
	ErrFailed = errors.New("something failed")
	// ErrInterrupted is returned once Options.Stop has been closed, and by a Provision or a Run
	// to which Options.MayStart or MayStartBatch has said no. Running steps were waited for.
	ErrInterrupted = errors.New("interrupted")
	// ErrRunaway is wrapped by the error of a Load that was given up. CUE cannot
	// be cancelled and goes on computing, so the process should end.
	ErrRunaway = errors.New("reading it takes more than the limit of a minute or 1 GiB of memory; look for a loop that is too long")

	errClosed = errors.New("the fleet has been closed")
)

// InputError is a mistake in the file or the options, found before any host was
// changed. The command line exits 2 for it.
type InputError struct {
	Err error
	// Mistakes holds those that have a place in the file, one by one.
	Mistakes []Mistake
}

func (e *InputError) Error() string { return fmt.Sprint(e.Err) }
func (e *InputError) Unwrap() error { return e.Err }

// Mistake is one thing wrong with a file.
type Mistake struct {
	File string
	// Line is 0 if no line is to blame.
	Line int
	// Path leads to the value at fault, in a file loaded from LoadOptions.Values.
	Path []PathStep
	// Message leaves out the place.
	Message string
}

// PathStep goes from a table to one of its keys, or from a list to an item.
type PathStep struct {
	Key string
	// Index is -1 in a table.
	Index int
}

// inputError returns nil for nil.
func inputError(err error) error {
	if err == nil {
		return nil
	}
	mistakes, _ := errors.AsType[config.Error](err)
	return &InputError{Err: err, Mistakes: lists.Map(mistakes, func(m config.Mistake) Mistake {
		path := lists.Map(m.Key(), func(part config.KeyPart) PathStep { return PathStep{part.Name, part.Index} })
		return Mistake{File: m.File, Line: m.Line, Path: path, Message: m.Err.Error()}
	})}
}

func badInput(format string, args ...any) error { return inputError(fmt.Errorf(format, args...)) }

// failure names the first trouble, for a program that only logs the error.
func failure(troubles []Trouble) error {
	if len(troubles) == 0 {
		return ErrFailed
	}
	names := lists.Map(troubles[0].Hosts, func(host TroubledHost) string { return host.Name })
	return fmt.Errorf("%w: %s: %s", ErrFailed, plaintext.Some(names, 3), troubles[0].Message)
}

// cancellation is nil while ctx lasts. Afterwards it is both ctx's error and its cause.
func cancellation(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return fmt.Errorf("%w: %w", ctx.Err(), cause)
	}
	return context.Cause(ctx)
}

// maskInputError returns a masked copy of err, if that is an *InputError itself.
func maskInputError(m secrets.Masker, err error) error {
	input, ok := err.(*InputError) //nolint:errorlint // one link of the chain at a time
	if !ok {
		return nil
	}
	return &InputError{Err: m.Err(input.Err), Mistakes: lists.Map(input.Mistakes, func(mistake Mistake) Mistake {
		mistake.Message = m.Message(mistake.Message)
		return mistake
	})}
}
