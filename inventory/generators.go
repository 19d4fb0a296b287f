package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/textfile"
)

// Format is how a generator's text lists hosts.
type Format string

// The formats.
const (
	Words Format = "words" // names between white space, with # comments
	CSV   Format = "csv"   // a table, separated by comma, semicolon or tab
	JSON  Format = "json"  // an array, or one value a line; strings or objects
)

const generatorTimeout = time.Minute

// lineError is a fault in one line of a generator's text.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }
func (e *lineError) Unwrap() error { return e.err }

// withLocation puts the name of the text before an error, and the line if it has one.
func withLocation(name string, err error) error {
	if located, ok := errors.AsType[*lineError](err); ok {
		return fmt.Errorf("%s:%d: %w", name, located.line, located.err)
	} else if encoding, ok := errors.AsType[*textfile.EncodingError](err); ok {
		return fmt.Errorf("%s:%d: %w", name, encoding.Line, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (f Format) read(text, column string, to sink) error {
	if !strings.Contains(text, "\n") { // as old Macs end lines
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	switch f {
	case Words:
		if column != "" {
			return errors.New(`column needs format = "csv" or "json"`)
		}
		return readWords(text, to.add)
	case CSV:
		return readTable(text, namingBy(column), to)
	case JSON:
		return readJSON(text, namingBy(column), to)
	}
	return fmt.Errorf("unknown format %q", f)
}

func readWords(text string, add func(entry) error) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		for word := range strings.FieldsSeq(line) {
			if word[0] == '#' {
				break
			}
			host, err := ParseHost(word)
			if err == nil {
				err = add(entry{Host: host, line: number})
			}
			if err != nil {
				return &lineError{number, err}
			}
		}
	}
	return nil
}

func (g FromList) source() source {
	return source{name: cmp.Or(g.Places.Stage, g.Type()), vars: g.Vars, groups: g.Groups, places: g.Places, unmanaged: g.Unmanaged}
}

// FromCommand takes hosts from what a local shell command prints.
type FromCommand struct {
	Script  string
	Format  Format        // Words, if empty
	Column  string        // the one that names the hosts; a usual one, if empty
	Timeout time.Duration // a minute, if zero
	Vars    Vars
	Groups  []string
	Places  Places
	// Unmanaged is as in Host.
	Unmanaged bool
}

// Type implements Stage.
func (FromCommand) Type() string { return "gen/bash" }

func (g FromCommand) source() source {
	return source{name: "output", vars: g.Vars, groups: g.Groups, places: g.Places, unmanaged: g.Unmanaged, isTable: true, isOutput: true}
}

func (g FromCommand) generate(ctx context.Context, options Options, to sink) error {
	command := local.Command{
		Args: local.SourceShell(g.Script), Dir: options.Dir, Env: options.Scope.Vars().Env().List(),
		Timeout: cmp.Or(g.Timeout, generatorTimeout), AwaitOutput: true, MayAsk: true,
	}
	output, err := command.Output(ctx)
	if err != nil {
		return fmt.Errorf("the command %w", err)
	}
	text, err := textfile.Decode(output.Stdout)
	if err == nil {
		err = cmp.Or(g.Format, Words).read(text, g.Column, to)
	}
	if err = withLocation("output", err); err != nil && output.Stderr != "" {
		return fmt.Errorf("%w\n%s", err, output.Stderr)
	}
	return err
}

// FromFile takes hosts from a file.
type FromFile struct {
	Path   string
	Format Format // by the file's extension, if empty
	Column string // the one that names the hosts; a usual one, if empty
	Vars   Vars
	Groups []string
	Places Places
	// Unmanaged is as in Host.
	Unmanaged bool
}

// Type implements Stage.
func (FromFile) Type() string { return "gen/file" }

func (g FromFile) source() source {
	return source{name: g.Path, vars: g.Vars, groups: g.Groups, places: g.Places, unmanaged: g.Unmanaged, isTable: true}
}

func (g FromFile) format() Format {
	byExtension := map[string]Format{".csv": CSV, ".tsv": CSV, ".json": JSON, ".jsonl": JSON, ".ndjson": JSON}
	return cmp.Or(g.Format, byExtension[strings.ToLower(filepath.Ext(g.Path))], Words)
}

func (g FromFile) generate(_ context.Context, options Options, to sink) error {
	text, err := textfile.Read(folder.Folder{Dir: options.Dir, FS: options.FS}, g.Path, local.OutputLimit)
	if err == nil {
		err = g.format().read(text, g.Column, to)
	}
	return withLocation(g.Path, err)
}
