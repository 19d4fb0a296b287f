// Package secrets reads a file's secrets when they are first needed, and keeps them out of
// all that is shown: errors, results, and what hosts have printed.
package secrets

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// Masker makes copies of errors and results that hold no secret. Copies of it share what they learn.
type Masker struct {
	mask.Masker
	copyOther func(Masker, error) error
}

// NewMasker knows some secrets from the start. It gives copyOther each error of a type that
// it does not know, for a masked copy of the same type, or nil.
func NewMasker(known []string, copyOther func(Masker, error) error) Masker {
	return Masker{mask.New(known), copyOther}
}

// Doubting returns a copy that withholds every quote, and gives this reason; or, for "", none.
func (m Masker) Doubting(why string) Masker {
	m.Doubt = why
	return m
}

// AddUnlisted learns a secret that the file does not list, or each text and number within one.
// It leaves out a value such as "no" or 22, which would be masked in every word and address.
func (m Masker) AddUnlisted(v any) {
	m.Add(slices.DeleteFunc(value.Leaves(v), func(text string) bool { return len(text) < mask.Shortest })...)
}

// maskedError stands in for an error whose text held a secret.
type maskedError struct {
	text   string
	causes []error
	is     func(target error) bool // a function, so that no format prints the original
}

func (e *maskedError) Error() string        { return e.text }
func (e *maskedError) Unwrap() []error      { return e.causes }
func (e *maskedError) Is(target error) bool { return e.is(target) }

func causesOf(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	} else if cause := errors.Unwrap(err); cause != nil {
		return []error{cause}
	}
	return nil
}

// OwnWords is an error that holds only names and commands of sub's own. Masked, a command would mean other hosts.
type OwnWords string

func (e OwnWords) Error() string { return string(e) }

func (m Masker) leaks(err error) bool {
	if _, own := err.(OwnWords); own { //nolint:errorlint // what wraps it is another's words
		return false
	}
	return err != nil && (m.Message(err.Error()) != err.Error() || slices.ContainsFunc(causesOf(err), m.leaks))
}

// Err masks an error and all its causes. errors.Is works as before, and so does
// errors.As for this module's types.
func (m Masker) Err(err error) error {
	if !m.leaks(err) {
		return err
	}
	causes := []error{m.typedCopy(err)}
	if problem, is := causes[0].(*provision.Problem); is { //nolint:errorlint // as a Result documents it
		return problem
	} else if causes[0] == nil {
		causes = lists.Map(causesOf(err), m.Err)
	}
	return &maskedError{m.Message(err.Error()), causes, func(target error) bool { return errors.Is(err, target) }}
}

// typedCopy is nil for a type that callers have no need to look into.
func (m Masker) typedCopy(err error) error {
	switch err := err.(type) { //nolint:errorlint // one link of the chain at a time
	case *provision.Problem:
		safe := *err
		safe.Message, safe.Detail, safe.Err = m.Message(err.Message), m.Message(err.Detail), m.Err(err.Err)
		return &safe
	case *provision.UnmetError: // which holds only names
		return err
	case *provision.SpecError:
		return &provision.SpecError{Step: err.Step, File: err.File, Err: m.Err(err.Err)}
	case *inventory.StageError:
		return &inventory.StageError{Index: err.Index, Type: err.Type, Err: m.Err(err.Err)}
	case *remote.Error:
		safe := *err
		safe.Message, safe.Detail = m.Message(err.Message), m.Message(err.Detail)
		return &safe
	}
	return m.copyOther(m, err)
}

// Result masks a host's result. The names and paths in it are the file's own, and stay.
func (m Masker) Result(r provision.Result) provision.Result {
	r.Err, r.Note, r.Warnings = m.Err(r.Err), m.Message(r.Note), lists.MapOrNil(r.Warnings, m.Message)
	r.Steps = lists.MapOrNil(r.Steps, func(step provision.StepResult) provision.StepResult {
		step.Note, step.Vars, step.Causes = m.Message(step.Note), m.lets(step.Vars), lists.MapOrNil(step.Causes, m.cause)
		step.Files = lists.MapOrNil(step.Files, func(file provision.FileChange) provision.FileChange {
			file.Summary = m.Message(file.Summary)
			if m.Withholds(file.Diff) {
				file.Summary, file.Diff = file.Summary+" "+m.Text(file.Diff), ""
			}
			file.Diff = m.Text(file.Diff)
			return file
		})
		return step
	})
	return r
}

func (m Masker) lets(values map[string]any) map[string]any {
	values = maps.Clone(values)
	for name, each := range values {
		if quoted, ofHost := each.(mask.QuotedValue); ofHost {
			values[name] = m.ShowValue(quoted)
		} else {
			values[name] = m.Value(each)
		}
	}
	return values
}

func (m Masker) cause(c provision.Cause) provision.Cause {
	c.Diff, c.Output, c.Note = m.Text(c.Diff), m.Text(c.Output), m.Message(c.Note)
	if c.Old != nil {
		c.Old = new(m.Text(*c.Old))
	}
	if c.New != nil {
		c.New = new(m.Text(*c.New))
	}
	return c
}

// Filtering masks why a filter dropped hosts.
func (m Masker) Filtering(filter inventory.Filtering) inventory.Filtering {
	filter.Dropped = lists.MapOrNil(filter.Dropped, func(host inventory.Dropped) inventory.Dropped {
		host.Why = m.Message(host.Why)
		return host
	})
	return filter
}

// Explain says why a test failed, with the values that it read.
func (m Masker) Explain(result query.Result) string {
	if result.OK {
		return ""
	}
	var lines []string
	if result.Err != nil {
		lines = append(lines, plaintext.Describe(m.Err(result.Err), false))
	}
	for _, reading := range result.Read {
		line := reading.What + " = " + plaintext.Shorten(plaintext.CompactJSON(m.Value(reading.Value)))
		if m.Doubt != "" && reading.OfHost {
			line = reading.What + " (not shown: " + m.Doubt + ")"
		}
		if len(reading.Hosts) > 0 {
			line += " on " + plaintext.Some(reading.Hosts, 3)
		}
		lines = append(lines, line)
	}
	return cmp.Or(strings.Join(lines, "\n"), "the expression is false")
}
