// Package script runs one script on hosts, and keeps what they print. It leaves no record there.
package script

import (
	"context"
	"io"

	"github.com/sub/sub/fleet/internal/spool"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// Script is safe for concurrent use, once its input has been read. Close it.
type Script struct {
	Text string
	// Sudo runs it as root.
	Sudo   bool
	Dialer *remote.Dialer
	// Stop, once closed, keeps it from starting on any further host.
	Stop <-chan struct{}

	inputs    spool.Spool
	openInput func() io.Reader // nil if there is none
	inputSize int64
}

// Result is what came of a script on one host.
type Result struct {
	// NotStarted is set if Stop came first.
	NotStarted bool
	Status     int
	// Printed is nil if it failed before the host had printed anything.
	Printed *spool.Text
	Err     error
}

// ReadInput reads a source to its end, so that each host can be given a copy. The source may be nil.
func (s *Script) ReadInput(source io.Reader) (err error) {
	if source == nil {
		return nil
	}
	text := s.inputs.NewText()
	if s.inputSize, err = io.Copy(text, source); err != nil {
		return err
	}
	_, s.openInput, err = text.Finish()
	return err
}

// Close frees the input.
func (s *Script) Close() error { return s.inputs.Close() }

// Run runs it on one host, and keeps what that prints in a spool.
func (s *Script) Run(ctx context.Context, host inventory.Host, store *spool.Spool) Result {
	var input remote.Input
	if s.openInput != nil {
		input = remote.Input{Reader: s.openInput(), Size: s.inputSize}
	}
	if parallel.Closed(s.Stop) {
		return Result{NotStarted: true}
	}
	if console := s.Dialer.Console(host.Target); console != nil {
		defer console.Close()
		return capture(store, func(to io.Writer) (int, error) { return console.Run(ctx, s.Text, input.Reader, to) })
	}
	shell, err := s.Dialer.Open(ctx, host.Target)
	if err != nil && parallel.Closed(s.Stop) {
		return Result{NotStarted: true}
	} else if err != nil {
		return Result{Err: err}
	}
	defer shell.Close()
	if s.Sudo {
		if err := shell.Elevate(); err != nil {
			return Result{Err: err}
		}
	}
	if parallel.Closed(s.Stop) {
		return Result{NotStarted: true}
	}
	return capture(store, func(to io.Writer) (int, error) { return shell.Run(s.Text, host.Env(), input, to) })
}

func capture(store *spool.Spool, run func(to io.Writer) (status int, err error)) (result Result) {
	text := store.NewText()
	if result.Status, result.Err = run(text); result.Err == nil || !text.Empty() {
		result.Printed = text
	}
	return result
}
