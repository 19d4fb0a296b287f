package provision

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sub/sub/remote"
)

// inlineLimit is the largest file that travels inside requests, which costs no
// round trip and no fork. A larger one is streamed.
const inlineLimit = 128 << 10

// stageFiles puts beside their destinations those of a step's files that differ.
func (j *job) stageFiles(s *step) error {
	if j.attempt != nil { // the last step's success should not wait for an upload
		if err := j.flushing("settle", "settled"); err != nil {
			return err
		}
	}
	if err := j.protect(false); err != nil {
		return err
	}
	// Hashing a large file is no silence of the operator's.
	if err := j.send(stageLibrary, lookLibrary.load(j.loaded)+"busy; list_written\n"+describeRequest(s.uploads)+"idle"); err != nil {
		return err
	}
	ours, err := j.hearWritten()
	if err != nil {
		return err
	}
	found, err := j.hearDescriptions(s.uploads)
	if err != nil {
		return err
	}
	plan := j.newStaging(s, rand.Text()[:10])
	for _, u := range s.uploads {
		if file := found[u.Dest]; j.difference(u, file) != "" {
			sameSecret := len(s.Secrets) > 0 && file.hash == j.content(u).hash
			plan.add(u, ours.worthKeeping(u.Dest, file) && !sameSecret)
		}
	}

	requests := bufio.NewWriterSize(j.Shell, 32<<10)
	request := func(text string) { _, _ = requests.WriteString("{ " + text + "\n}\n") } // Flush reports any error
	err = plan.write(request, func(file stagedFile, source io.Reader) error { return j.stream(requests, file, source) })
	if err == nil {
		request("staged")
	}
	// Also after a failure: the next request must not land within half of this one.
	if err = cmp.Or(err, requests.Flush()); err != nil {
		return err
	}
	reply, body, err := j.hear()
	return j.expectStaged("staged", s, reply, body, err)
}

func (j *job) expectStaged(expected string, s *step, reply remote.Reply, body string, err error) error {
	if err != nil || reply.Word(0) != "trouble" {
		return j.expect(expected, reply, body, err)
	}
	problem := troubleWith("the files of step "+s.Name, body)
	problem.Step, problem.Detail = s.Name, body
	j.setStep(j.index(s.Name), StepFailed)
	return problem
}

// stream sends a file's bytes as they are, between two replies.
func (j *job) stream(requests *bufio.Writer, file stagedFile, source io.Reader) error {
	fmt.Fprintf(requests, "{ receive %d\n}\n", file.size)
	if err := requests.Flush(); err != nil {
		return err
	}
	reply, body, err := j.hear()
	if err := j.expectStaged("ready", file.step, reply, body, err); err != nil {
		return err
	}
	// The host answers early if its disk fills up.
	heard := make(chan error, 1)
	shell := j.session
	go func() {
		reply, body, err = shell.hear()
		if reply.Word(0) != "received" {
			shell.Close()
		}
		heard <- err
	}()
	sent, sendErr := io.CopyBuffer(shell.Shell, io.LimitReader(source, file.size), make([]byte, 128<<10))
	if _, lost := errors.AsType[*remote.Error](sendErr); !lost && sent < file.size && j.ctx.Err() == nil {
		shell.Close()
		<-heard //nolint:errcheck // it fails because of the Close
		return errors.Join(sendErr, file.changedLocally())
	}
	err = <-heard
	j.giveUpAt = time.Time{}
	return j.expectStaged("received", file.step, reply, body, err)
}

// printfFormat returns a format of which any printf makes exactly these bytes.
func printfFormat(data []byte) string {
	var format strings.Builder
	format.WriteByte('\'')
	for i, b := range data {
		switch {
		case b == '%' || b == '\\':
			format.Write([]byte{b, b})
		case b == '\n':
			format.WriteString(`\n`)
		case b < ' ' || b > '~' || b == '\'' || b == '-' && i == 0:
			format.Write([]byte{'\\', '0' + b>>6, '0' + b>>3&7, '0' + b&7})
		default:
			format.WriteByte(b)
		}
	}
	format.WriteByte('\'')
	return format.String()
}
