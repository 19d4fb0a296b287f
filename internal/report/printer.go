// Package report shows events and results: as text for a terminal or a log, and
// as JSON, JUnit or CSV. Whatever a host or a user wrote is masked and made
// safe here, and nowhere else.
package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
)

// Format is how results are printed.
type Format string

// The formats.
const (
	Text  Format = "text"
	JSON  Format = "json"
	JUnit Format = "junit"
	CSV   Format = "csv"
)

// Options is how one command reports.
type Options struct {
	Format  Format
	Verbose bool
	// Flags, such as " -f site.toml", go into every command that is suggested.
	Flags string
	// Limit is the run's own --limit, and StepFlags what it said of steps.
	Limit, StepFlags string
	// OpenSSH is whether the system's ssh is the client already.
	OpenSSH bool
}

// Printer sends results to one stream, and progress and errors to another. It
// is safe for concurrent use.
type Printer struct {
	Options
	out, err Stream
	masker

	mu       sync.Mutex
	progress *Progress
	printed  bool // a result
	failure  error
}

// New returns a Printer that knows no secrets yet.
func New(out, err Stream, options Options) *Printer {
	options.Format = cmp.Or(options.Format, Text)
	return &Printer{Options: options, out: out, err: err}
}

// Hide masks the secrets in whatever is printed from now on. Call it before
// any other goroutine prints.
func (p *Printer) Hide(secrets ...string) { p.masker = newMasker(secrets) }

// Safe returns text masked, and unable to steer a terminal.
func (p *Printer) Safe(text string) string { return p.prose(text) }

// Err returns why results could not be written, if they could not.
func (p *Printer) Err() error { return p.failure }

func (p *Printer) result(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.progress.erase()
	p.printed = true
	if _, err := io.WriteString(p.out, text); err != nil && p.failure == nil {
		p.failure = fmt.Errorf("cannot write the results: %w", err)
	}
}

func (p *Printer) remark(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.progress.erase()
	_, _ = io.WriteString(p.err, text) // there is nowhere to complain
}

// Note says something on the way.
func (p *Printer) Note(message string) { p.remark(p.prose(message) + "\n") }

// Warn says something that changes no outcome.
func (p *Printer) Warn(message string) {
	p.remark(p.err.paint(yellow, "warning:") + " " + p.prose(message) + "\n")
}

// Error says why a command ended, and what to do about it.
func (p *Printer) Error(err error, hints ...string) {
	lines := firstLines(p.prose(err.Error()), 60)
	text := p.err.paint(red, "error:") + " " + lines[0] + "\n"
	if len(lines) > 1 {
		text += indent("       ", lines[1:]...)
	}
	for _, hint := range append(p.advise(err, nil), hints...) {
		text += p.err.paint(cyan, " hint:") + " " + hint + "\n"
	}
	p.remark(text)
}

// Abort keeps the promise of one document, for a command that ended before it
// had results. The list is the key under which they would have been.
func (p *Printer) Abort(list string, err error) {
	switch message := p.prose(err.Error()); {
	case p.printed:
	case p.Format == JSON:
		p.json(map[string]any{list: []string{}, "error": message})
	case p.Format == JUnit:
		p.junit([]junitSuite{abortedSuite(message)})
	}
}

// Paused takes the progress display off the screen while ask runs.
func (p *Printer) Paused(ask func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.progress.erase()
	ask()
}

// Raw prints a document that is sub's own.
func (p *Printer) Raw(text string) { p.result(text) }

func (p *Printer) json(document any) { p.result(encodeJSON(document, "  ")) }

func compactJSON(value any) string { return strings.TrimSpace(encodeJSON(value, "")) }

// encodeJSON also escapes the control characters that JSON allows and a terminal obeys.
func encodeJSON(value any, indentation string) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indentation)
	if err := encoder.Encode(value); err != nil {
		return encodeJSON(map[string]string{"error": err.Error()}, indentation)
	}
	if !bytes.ContainsFunc(text.Bytes(), steers) {
		return text.String()
	}
	var safe strings.Builder
	for _, r := range text.String() {
		if steers(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
