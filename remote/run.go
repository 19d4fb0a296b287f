package remote

import (
	_ "embed"
	"fmt"
	"io"
	"sync"

	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/internal/minify"
)

//go:embed input.sh
var inputSource string

// Input is the bytes that a script reads.
type Input struct {
	io.Reader
	Size int64
}

// Run runs a script in bash (or sh), without limits, and returns its exit status. Both of
// its streams go to output. It starts only once all of its input, if any, is on the host.
func (s *Shell) Run(script string, env Env, input Input, output io.Writer) (int, error) {
	stdin := "</dev/null"
	if input.Size > 0 {
		if err := s.sendInput(input); err != nil {
			return 0, err
		}
		stdin = "<&5 5<&-"
	}
	// The shell is found first, since env may set PATH. The script is no argument,
	// where "pgrep -f" would find it.
	request := fmt.Sprintf(`(%s; set -- "$(command -v "$1")" ${2-} -c 'eval "unset _script; $_script"' "$1"; %s; export _script=%s; exec "$@") %s 2>&1; say exited $?`,
		defaultShell, env.Export(), Quote(script), stdin)
	if err := s.Send(request); err != nil {
		return 0, err
	}
	reply, err := s.Receive(output)
	return parseExited(reply).status, err
}

// sendInput leaves the input open on the shell's descriptor 5. After an error the shell is closed.
func (s *Shell) sendInput(input Input) error {
	if err := s.Send(fmt.Sprintf("%sreceive_input %d", minify.Shell(inputSource), input.Size)); err != nil {
		return err
	}
	if err := s.awaitInputReply(inputAwaited); err != nil {
		return err
	}
	// The host answers early if its disk fills up.
	var answer error
	var answered sync.WaitGroup
	answered.Go(func() { answer = s.awaitInputReply(inputReceived) })
	var writeErr error
	_, err := io.CopyN(writerFunc(func(p []byte) (n int, _ error) {
		n, writeErr = s.process.Stdin.Write(p)
		return n, writeErr
	}), input, input.Size)
	if err != nil && writeErr == nil { // a failed write shows in the answer
		s.drop()
		answered.Wait()
		return fmt.Errorf("cannot read the input, so nothing was run: %w", err)
	}
	answered.Wait()
	return answer
}

func (s *Shell) awaitInputReply(kind string) error {
	said := buffer.NewTail(stderrKept)
	reply, err := s.Receive(said)
	if err == nil && reply.Word(0) != kind {
		err = fmt.Errorf("the input cannot be kept in a temporary file on the host, so nothing was run\n%s", said)
	}
	if err != nil {
		s.drop()
	}
	return err
}
