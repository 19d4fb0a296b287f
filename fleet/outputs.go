package fleet

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/fleet/internal/spool"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
)

// OutputReport is what the hosts printed, for Exec, or have in a log. The text is
// kept in a temporary file until Close.
type OutputReport struct {
	Hosts []Output

	spool *spool.Spool
	hints hints.Writer
}

// Output is what one host printed.
type Output struct {
	Host string
	// Step is set for a log, and Status is the exit status of a script.
	Step   string
	Status int
	// Task is set for the log of a task's step.
	Task lockfile.Task
	// Open returns the text, masked. It is nil if there is none.
	Open func() io.Reader
	// Variant is the same for the hosts whose text is.
	Variant int
	// Note says why there is no text, where that is no error.
	Note string
	Err  error
}

// Close frees the text. It may be called on a nil report.
func (r *OutputReport) Close() error {
	if r == nil {
		return nil
	}
	return r.spool.Close()
}

// Troubles groups the hosts that have an Err by its cause.
func (r *OutputReport) Troubles() []Trouble {
	if r == nil {
		return nil
	}
	return troubles(lists.Map(r.Hosts, func(output Output) advice.HostFailure { return advice.HostFailure{Host: output.Host, Err: output.Err} }), r.hints)
}

// MarshalJSON is WriteJSON, in memory.
func (r OutputReport) MarshalJSON() ([]byte, error) {
	var document bytes.Buffer
	err := r.WriteJSON(&document)
	return document.Bytes(), err
}

// WriteJSON writes the JSON of sub exec and sub logs piece by piece, since it may
// not fit in memory.
func (r *OutputReport) WriteJSON(to io.Writer) error {
	type outputJSON struct {
		Name   string `json:"name"`
		Step   string `json:"step,omitempty"`
		Task   string `json:"task,omitempty"`
		ID     string `json:"id,omitempty"`
		Status *int   `json:"exit,omitempty"`
		Note   string `json:"note,omitempty"`
		Error  string `json:"error"`
	}
	if to == nil {
		return badInput("there is nowhere to write the JSON")
	}
	document := bufio.NewWriter(to) // Flush returns its first error
	fmt.Fprint(document, `{"hosts": [`)
	for i, output := range r.Hosts {
		entry := outputJSON{Name: output.Host, Step: output.Step, Task: output.Task.Name, ID: output.Task.ID, Note: output.Note, Error: plaintext.Describe(output.Err, false)}
		if output.Step == "" && output.Open != nil && output.Err == nil {
			entry.Status = &output.Status
		}
		fmt.Fprint(document, strings.Repeat(",", min(i, 1)), "\n  ", strings.TrimSuffix(plaintext.CompactJSON(entry), "}"), `,"output":"`)
		if output.Open != nil {
			text := &jsonStringWriter{to: document}
			if _, err := io.Copy(text, output.Open()); err != nil {
				return fmt.Errorf("cannot read back the output of %s: %w", output.Host, err)
			}
			text.pass(len(text.partial))
		}
		fmt.Fprint(document, `"}`)
	}
	fmt.Fprint(document, "\n]}\n")
	return document.Flush()
}

// jsonStringWriter writes a stream as the inside of one JSON string.
type jsonStringWriter struct {
	to      *bufio.Writer
	partial []byte // a character that may not be whole yet
}

func (w *jsonStringWriter) Write(p []byte) (int, error) {
	w.partial = append(w.partial, p...)
	w.pass(plaintext.CharacterStart(w.partial, len(w.partial)-1))
	return len(p), nil
}

func (w *jsonStringWriter) pass(count int) {
	quoted := plaintext.CompactJSON(string(w.partial[:count]))
	fmt.Fprint(w.to, quoted[1:len(quoted)-1])
	w.partial = append(w.partial[:0], w.partial[count:]...)
}

// setText makes what was written the content of the output.
func (o *Output) setText(text *spool.Text, m secrets.Masker) {
	variant, open, err := text.Finish()
	o.Variant, o.Open, o.Err = variant, func() io.Reader { return m.Reader(open()) }, cmp.Or(o.Err, err)
}
