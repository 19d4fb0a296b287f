// Package report shows events and results: as text for a terminal or a log, and
// as JSON, JUnit, CSV, Markdown or HTML. Whatever a host or a user wrote arrives masked, and is
// made safe for a terminal here.
package report

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/plaintext"
)

// Format is how results are printed.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	JUnit    Format = "junit"
	CSV      Format = "csv"
	Markdown Format = "markdown"
	HTML     Format = "html"
)

// Options is how one command reports.
type Options struct {
	Format  Format
	Verbose bool
}

// Printer sends results to one stream, and progress and errors to another. It
// is safe for concurrent use.
type Printer struct {
	Options
	// OfEstate is whether the command is about an estate, whose JSON has another shape.
	OfEstate bool
	// OfRehearsal is whether it is one, which has a page of its own.
	OfRehearsal bool
	out, err    Stream
	log         *slog.Logger // if set, takes the place of err

	mu       sync.Mutex
	progress *progress
	printed  bool     // a result
	warned   []string // for a page
	failure  error
}

// New returns a Printer that has printed nothing yet.
func New(out, err Stream, options Options) *Printer {
	options.Format = cmp.Or(options.Format, Text)
	out.everyName, err.everyName = options.Verbose, options.Verbose
	return &Printer{Options: options, out: out, err: err}
}

// NewLogging returns a Printer that makes a line of the log of whatever it would
// say on the way, and prints no results.
func NewLogging(log *slog.Logger, options Options) *Printer {
	p := New(Stream{Writer: io.Discard}, Stream{Writer: io.Discard}, options)
	p.log = log
	return p
}

// Event shows one event. The runs that it is told of must not overlap.
func (p *Printer) Event(event fleet.Event) {
	switch event.Kind {
	case fleet.Filtered:
		p.filter(event.Filter)
	case fleet.Retrying, fleet.Pausing:
		p.Note(event.Text)
	case fleet.Rehearsing:
		p.remark(p.err.fit(p.err.bold(plaintext.Clean(event.Text)), "  ") + "\n")
	case fleet.RunBegan:
		if event.Text != "" {
			p.Note("starting " + event.Text)
		}
		p.follow(event.Hosts)
	default:
		p.mu.Lock()
		progress := p.progress
		p.mu.Unlock()
		if progress != nil {
			progress.event(event)
		} else if event.Kind == fleet.Notice { // a wait for a host, before the run
			p.Note(event.Host + ": " + event.Text)
		}
	}
}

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
	if p.log != nil {
		p.log.Info(strings.TrimSpace(text))
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.progress.erase()
	_, _ = io.WriteString(p.err, text) // there is nowhere to complain
}

// Note says something on the way.
func (p *Printer) Note(message string) { p.remark(p.err.fit(plaintext.Clean(message), "  ") + "\n") }

// Warn says something that changes no outcome.
func (p *Printer) Warn(message string) {
	if p.Format == Markdown || p.Format == HTML {
		p.mu.Lock()
		p.warned = append(p.warned, plaintext.Clean(message))
		p.mu.Unlock()
	}
	if p.log != nil {
		p.log.Warn(strings.TrimSpace(message))
		return
	}
	p.remark(p.err.fit(p.err.paint(yellow, "warning:")+" "+plaintext.Clean(message), "  ") + "\n")
}

// Error says why a command ended, and what to do about it.
func (p *Printer) Error(err error, hints ...string) {
	lines := plaintext.FirstLines(plaintext.Clean(err.Error()), 60)
	text := p.err.fit(p.err.paint(red, "error:")+" "+lines[0], "       ") + "\n"
	if len(lines) > 1 {
		text += p.err.fit(indent("       ", lines[1:]...), "  ")
	}
	for _, hint := range append(fleet.Hints(err), hints...) {
		text += p.err.fit(p.err.paint(cyan, " hint:")+" "+hint, "       ") + "\n"
	}
	p.remark(text)
}

// Abort keeps the promise of one document, for a command that ended before it
// had results. The list is the key under which they would have been.
func (p *Printer) Abort(list string, err error) {
	if p.OfEstate {
		list = "files"
	}
	switch message := plaintext.Clean(err.Error()); {
	case p.printed:
	case p.Format == JSON:
		p.json(map[string]any{list: []string{}, "error": message})
	case p.Format == JUnit:
		p.junit([]junitSuite{abortedSuite(message)})
	default:
		p.AbortPage(err)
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

func (p *Printer) json(document any) { p.result(plaintext.JSON(document, "  ")) }
