package local

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// stragglerGrace is how long a command's children may go on writing after it exits.
const stragglerGrace = time.Second

// Run is cmd.Run for a command that may leave a child, such as an agent,
// holding its output for ever. Unlike exec's WaitDelay, it loses nothing that
// the command wrote, however busy this machine is. The command dies with this process.
func Run(cmd *exec.Cmd, stdout, stderr io.Writer) error {
	return run(cmd, stdout, stderr, func() {}, nil)
}

// run, given enough, waits for standard output to close until that does, and
// then cancels the command's children too.
func run(cmd *exec.Cmd, stdout, stderr io.Writer, started func(), enough <-chan struct{}) error {
	fromStdout, toStdout, err1 := os.Pipe()
	fromStderr, toStderr, err2 := os.Pipe()
	defer fromStdout.Close()
	defer fromStderr.Close()
	cmd.Stdout, cmd.Stderr = toStdout, toStderr
	err := errors.Join(err1, err2)
	if err == nil {
		err = commands.start(cmd)
	}
	_, _ = toStdout.Close(), toStderr.Close()
	if err != nil {
		commands.release(cmd)
		return err
	}
	started()

	var readers sync.WaitGroup
	closed := make(chan struct{})
	readers.Go(func() {
		defer close(closed)
		err1 = drain(stdout, fromStdout)
	})
	readers.Go(func() { err2 = drain(stderr, fromStderr) })
	if enough != nil {
		select {
		case <-closed:
		case <-enough:
			_ = cmd.Cancel() // now, since Wait would not once the command itself has ended
		}
	}
	err = cmd.Wait()
	commands.release(cmd)
	giveUp := time.Now().Add(stragglerGrace)
	_, _ = fromStdout.SetReadDeadline(giveUp), fromStderr.SetReadDeadline(giveUp) // every pipe can have one
	readers.Wait()
	if err != nil {
		return err
	}
	return errors.Join(err1, err2)
}

// drain copies a pipe to its end or its deadline, and then what is still in it.
func drain(to io.Writer, pipe *os.File) error {
	if _, err := io.Copy(to, pipe); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return err
	}
	rest, n := make([]byte, 1<<20), 0 // a pipe holds no more
	if err := raw.Control(func(descriptor uintptr) { n, _ = syscall.Read(int(descriptor), rest) }); err != nil {
		return err
	}
	_, err = to.Write(rest[:max(n, 0)])
	return err
}
