package runner

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Stage sends the files to beside their destinations, within a turn. The next
// step with HasFiles installs them.
func (r *Runner) Stage(staging Staging) error {
	if !r.shell.Defined()[installerText.name] {
		if err := r.send(":", stageLibrary, installerText); err != nil {
			return err
		}
	}
	requests := &stageRequests{to: bufio.NewWriterSize(r.shell, 32<<10)}
	requests.try(staging.noteFolders())
	err := staging.stageFiles(staging.Token+"-"+rand.Text()[:10], requests.try, func(size int64, source io.Reader) error {
		if err := requests.sendWith(call("receive", strconv.FormatInt(size, 10))); err != nil {
			return err
		}
		return r.stream(staging, size, source)
	})
	last := "staged"
	if err != nil { // the next request must not land within half of one of these
		last = ":"
	}
	if err = cmp.Or(err, requests.sendWith(last)); err != nil {
		return err
	}
	return r.expectStaged(staging.Step, "staged")
}

// pieceSize keeps requests small, since each tells the watchdog that the operator is there, however slow the link.
const pieceSize = 8 << 10

// stageRequests gathers calls into requests, which do what stage_try does for less of the host's time.
type stageRequests struct {
	to    *bufio.Writer
	calls strings.Builder
}

func (q *stageRequests) try(call string) {
	q.calls.WriteString(call + " &&\n")
	if q.calls.Len() >= pieceSize {
		q.endRequest()
	}
}

func (q *stageRequests) endRequest() {
	fmt.Fprintf(q.to, "{ [ -n \"$stage_failed\" ] || { %s:; } 2>&1 || stage_failed=1; idle\n}\n", &q.calls) // Flush reports any error
	q.calls.Reset()
}

// sendWith sends them all, and then one more.
func (q *stageRequests) sendWith(last string) error {
	q.endRequest()
	fmt.Fprintf(q.to, "{ %s\n}\n", last)
	return q.to.Flush()
}

func (r *Runner) expectStaged(step, expected string) error {
	got, err := r.receive()
	if err != nil {
		return err
	} else if got.kind != "trouble" {
		return r.judge(got, expected)
	}
	failure := writeError("the files of step "+step, got.body)
	failure.Step, failure.Detail = step, got.body
	return failure
}

// stream sends a file's bytes as they are, between two replies.
func (r *Runner) stream(staging Staging, size int64, from io.Reader) error {
	if err := r.expectStaged(staging.Step, "ready"); err != nil {
		return err
	}
	if staging.Streaming != nil {
		staging.Streaming()
	}
	// The host answers early if its disk fills up.
	answered := make(chan error, 1)
	go func() {
		err := r.expectStaged(staging.Step, "received")
		if err != nil {
			r.Close()
		}
		answered <- err
	}()
	source := &failureNoter{Reader: from}
	sent, _ := io.CopyBuffer(r.shell, source, make([]byte, 128<<10)) // a failed write shows in the answer
	if source.failure != nil && sent < size {
		r.Close() // or the host would wait for the rest
	}
	err := <-answered
	return cmp.Or(source.failure, err)
}

// failureNoter tells a failure to read from a failure to write.
type failureNoter struct {
	io.Reader
	failure error
}

func (n *failureNoter) Read(p []byte) (int, error) {
	count, err := n.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		n.failure = err
	}
	return count, err
}
