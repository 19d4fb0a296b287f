package remote

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"math"
	"sync"

	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/transport"
)

// Console sends commands to a host without a POSIX shell, each as ssh would send its own, and
// as a rule all in one login. It is for one goroutine.
type Console struct {
	dialer *Dialer
	target Target
	last   *transport.Process
}

// Console returns nil if the target has a shell. It logs in at the first command. Close it.
func (d *Dialer) Console(target Target) *Console {
	if d = d.via(target); !d.options.NoShell {
		return nil
	}
	return &Console{dialer: d, target: target}
}

// Close ends the login. The next command makes another.
func (c *Console) Close() {
	if c.last != nil {
		c.last.End()
		c.last = nil
	}
}

// Run sends a command once, and returns its exit status. Both of its streams go to output. The input may be nil.
func (c *Console) Run(ctx context.Context, command string, input io.Reader, output io.Writer) (int, error) {
	if err := c.start(ctx, command); err != nil {
		return 0, err
	}
	var writing sync.Mutex
	both := writerFunc(func(p []byte) (int, error) {
		writing.Lock()
		defer writing.Unlock()
		return output.Write(p)
	})
	return c.await(ctx, input, both, both)
}

// Ask is Shell.Batch for one command, which gets no variables. If an earlier one's login is
// lost, it is sent again on a new one: some routers hang up after each command.
func (c *Console) Ask(ctx context.Context, command Command) (Outcome, error) {
	reused := c.last != nil
	outcome, err := c.ask(ctx, command)
	if err != nil && reused && ctx.Err() == nil {
		return c.ask(ctx, command)
	}
	return outcome, err
}

func (c *Console) ask(ctx context.Context, command Command) (Outcome, error) {
	if err := c.start(ctx, command.Script); err != nil {
		return Outcome{}, err
	}
	limited, cancel := context.WithTimeoutCause(ctx, cmp.Or(command.Timeout, math.MaxInt64/2), command.timedOut())
	defer cancel()
	limited, overflow := context.WithCancelCause(limited)
	defer overflow(nil)
	stdout, stderr := &buffer.Head{Size: command.Limit}, buffer.NewTail(stderrKept)
	if command.Limit > 0 {
		stdout.OnOverflow = func() { overflow(command.tooMuch()) }
	}
	status, err := c.await(limited, nil, stdout, stderr)
	outcome := Outcome{Status: status, Stdout: bytes.ReplaceAll(stdout.Bytes(), []byte("\r\n"), []byte("\n")), Stderr: stderr.String()}
	if status != 0 && outcome.Stderr == "" { // a router has one stream for everything
		outcome.Stderr = string(outcome.Stdout)
	}
	if limited.Err() != nil && ctx.Err() == nil {
		outcome.Err, err = context.Cause(limited), nil
	}
	return outcome, err
}

// start logs in, unless the last command's login can be used.
func (c *Console) start(ctx context.Context, command string) (err error) {
	d := c.dialer
	if earlier := c.last; earlier != nil {
		limit := deadline.New(ctx, d.Silence())
		defer limit.Stop()
		c.last, err = earlier.Next(limit, command)
		return d.naming(c.target, err)
	} else if err := cmp.Or(context.Cause(ctx), c.target.Check()); err != nil {
		return err
	}
	host, err := d.client().Prepare(ctx, transport.Request{Target: withoutVia(c.target), Command: command})
	if err == nil {
		c.last, err = transport.RetryWhileDropped(ctx, host.Timeout, host.Start)
	}
	return d.naming(c.target, err)
}

// await returns once the command that has been started has ended. After an error there is no login.
func (c *Console) await(ctx context.Context, input io.Reader, stdout, stderr io.Writer) (int, error) {
	process := c.last
	defer context.AfterFunc(ctx, process.End)()
	go func() {
		if input != nil {
			_, _ = io.Copy(process.Stdin, input) // a command need not read it all
		}
		_ = process.Stdin.Close()
	}()
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(stderr, process.Stderr) }) // a lost connection shows in the outcome
	_, err := io.Copy(stdout, process.Stdout)
	if err != nil {
		process.End()
	}
	copying.Wait()
	status, failure := process.Outcome()
	if err == nil && failure != nil {
		err = c.dialer.naming(c.target, &Error{Cause: Lost, Message: "the command has no exit status: " + failure.Message})
	}
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		c.Close()
	}
	return status, err
}
