package child

import (
	"errors"
	"os"
)

// Pipes are this side's ends of a process's streams.
type Pipes struct{ Stdin, Stdout, Stderr *os.File }

// StartPiped is Start with plain pipes. Those of package exec are closed as the process exits, read or not.
func (p *Process) StartPiped() (Pipes, error) {
	stdin, toStdin, err1 := os.Pipe()
	fromStdout, stdout, err2 := os.Pipe()
	fromStderr, stderr, err3 := os.Pipe()
	p.Cmd.Stdin, p.Cmd.Stdout, p.Cmd.Stderr = stdin, stdout, stderr
	err := errors.Join(err1, err2, err3)
	if err == nil {
		err = p.Start()
	}
	Pipes{stdin, stdout, stderr}.Close()
	own := Pipes{toStdin, fromStdout, fromStderr}
	if err != nil {
		own.Close()
	}
	return own, err
}

// Close closes the input last, so that nothing is read of what a shell prints as it ends.
func (p Pipes) Close() {
	_, _, _ = p.Stdout.Close(), p.Stderr.Close(), p.Stdin.Close()
}
