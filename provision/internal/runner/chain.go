package runner

import (
	"sync"

	"github.com/sub/sub/remote"
)

// chain is a start command of several steps, from its sending until the reply that ends it.
type chain struct {
	// left counts the steps after the running one.
	left int
	// heard is called at each reply that says a step has started.
	heard func()
	// close returns once nothing more will be written.
	close func()
}

// newChain has the command lapse when stop is closed, by sending an empty line.
func newChain(shell *remote.Shell, left int, stop <-chan struct{}) *chain {
	heard, closed := make(chan struct{}), make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		// Twice: a shell reads ahead, and swallows a line that arrives with the command.
		for _, due := range []<-chan struct{}{stop, heard} {
			select {
			case <-due:
				_, _ = shell.Write([]byte("\n")) // a failure shows in the reply
			case <-closed:
				return
			}
		}
	})
	return &chain{left: left, heard: sync.OnceFunc(func() { close(heard) }), close: func() {
		close(closed)
		writer.Wait()
	}}
}

// endChain reports whether the command has reached its last step.
func (r *Runner) endChain() (whole bool) {
	ended := r.chain
	r.chain = nil
	if ended == nil {
		return true
	}
	ended.close()
	return ended.left == 0
}
