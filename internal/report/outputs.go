package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// Output is what one host printed, for exec, or has in a log.
type Output struct {
	Host string
	// Step is set for a log, and Status for a command.
	Step   string
	Status int
	// Digest is the same for equal outputs. Open is nil if there is no output.
	Digest string
	Open   func() io.Reader
	// Note says why there is none, where that is no error.
	Note string
	Err  error
}

// Outputs shows each different output once, under the hosts that gave it.
func (p *Printer) Outputs(outputs []Output) {
	if p.Format == JSON {
		p.outputsJSON(outputs)
		return
	}
	var troubles []trouble
	for _, output := range outputs {
		if output.Err != nil {
			troubles = append(troubles, trouble{host: output.Host, err: output.Err})
		}
	}
	outputs = slices.DeleteFunc(slices.Clone(outputs), func(o Output) bool { return o.Open == nil && o.Note == "" })
	for _, same := range groupBy(outputs, func(o Output) string { return fmt.Sprint(o.Step, o.Status, o.Digest, o.Note, o.Err != nil) }) {
		first, names := same.items[0], convert(same.items, func(o Output) string { return o.Host })
		if first.Open == nil {
			p.Note(some(names, 10) + ": " + first.Note)
			continue
		}
		heading := p.out.bold("== " + fill(names, p.out.width()-20))
		switch {
		case first.Err != nil:
			heading += p.out.paint(red, " (cut short)")
		case first.Step != "":
			heading += " (step " + first.Step + ")"
		case first.Status != 0:
			heading += p.out.paint(red, fmt.Sprintf(" (exit status %d)", first.Status))
		}
		p.result(heading + "\n")
		lines := &lineWriter{stream: maskStream{masker: p.masker}, emit: func(lines []string) { p.result(strings.Join(lines, "\n") + "\n") }}
		p.copyOutput(lines, first)
	}
	p.troubles(troubles)
}

func (p *Printer) copyOutput(to io.WriteCloser, output Output) {
	if _, err := io.Copy(to, output.Open()); err != nil && p.failure == nil {
		p.failure = fmt.Errorf("cannot read back the output of %s: %w", output.Host, err)
	}
	_ = to.Close() // it only flushes
}

// outputsJSON writes each output piece by piece, since it may not fit in memory.
func (p *Printer) outputsJSON(outputs []Output) {
	type outputJSON struct {
		Name   string `json:"name"`
		Step   string `json:"step,omitempty"`
		Status *int   `json:"exit,omitempty"`
		Note   string `json:"note,omitempty"`
		Error  string `json:"error"`
	}
	p.result(`{"hosts": [`)
	for i, output := range outputs {
		entry := outputJSON{Name: output.Host, Step: output.Step, Note: output.Note, Error: p.Describe(output.Err)}
		if output.Step == "" && output.Open != nil && output.Err == nil {
			entry.Status = &output.Status
		}
		p.result(strings.Repeat(",", min(i, 1)) + "\n  " + strings.TrimSuffix(compactJSON(entry), "}") + `,"output":"`)
		if output.Open != nil {
			p.copyOutput(&jsonWriter{printer: p, stream: maskStream{masker: p.masker}}, output)
		}
		p.result(`"}`)
	}
	p.result("\n]}\n")
}

// jsonWriter prints a stream as the inside of one JSON string.
type jsonWriter struct {
	printer *Printer
	stream  maskStream
	partial []byte // a character that is not whole yet
}

func (w *jsonWriter) Write(p []byte) (int, error) {
	w.partial = append(w.partial, w.stream.feed(p, false)...)
	w.print(characterStart(w.partial, len(w.partial)-1))
	return len(p), nil
}

func (w *jsonWriter) Close() error {
	w.partial = append(w.partial, w.stream.feed(nil, true)...)
	w.print(len(w.partial))
	return nil
}

func (w *jsonWriter) print(count int) {
	quoted := compactJSON(string(w.partial[:count]))
	w.printer.result(quoted[1 : len(quoted)-1])
	w.partial = append(w.partial[:0], w.partial[count:]...)
}
