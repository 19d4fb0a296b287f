// Package secrets reads a file's secrets when they are first needed, and keeps them out of
// all that is shown: errors, results, and what hosts have printed.
package secrets

import (
	"cmp"
	"errors"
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

// shortestUnlisted keeps a value such as "no" or 22 from being masked in every word and address.
const shortestUnlisted = 4

// AddUnlisted learns a secret that the file does not list, or each text and number within one.
func (m Masker) AddUnlisted(value any) { m.addWithin(value, shortestUnlisted) }

// addWithin learns each text and number in a value, unless it has fewer bytes than shortest.
func (m Masker) addWithin(v any, shortest int) {
	switch v := v.(type) {
	case []string:
		for _, each := range v {
			m.addWithin(each, shortest)
		}
	case []any:
		for _, each := range v {
			m.addWithin(each, shortest)
		}
	case map[string]any:
		for _, each := range v {
			m.addWithin(each, shortest)
		}
	case string:
		if len(v) >= shortest {
			m.Add(v)
		}
	case value.Text:
		m.addWithin(string(v), shortest)
	case value.Broken:
		m.addWithin(v.Arrived, shortest)
	case int, float64:
		m.addWithin(plaintext.CompactJSON(v), shortest)
	}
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

func (m Masker) leaks(err error) bool {
	return err != nil && (m.Message(err.Error()) != err.Error() || slices.ContainsFunc(causesOf(err), m.leaks))
}

// Err masks an error and all its causes. errors.Is works as before, and so does
// errors.As for this module's types.
func (m Masker) Err(err error) error {
	if m.Empty() || !m.leaks(err) {
		return err
	}
	causes := []error{m.typedCopy(err)}
	if causes[0] == nil {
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
	case *provision.UnmetError:
		return &provision.UnmetError{Name: m.Text(err.Name), Reason: err.Reason, Generation: m.Text(err.Generation)}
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

// Result masks a host's result.
func (m Masker) Result(r provision.Result) provision.Result {
	r.Err, r.Note, r.Warnings = m.Err(r.Err), m.Message(r.Note), lists.MapOrNil(r.Warnings, m.Message)
	r.Steps = lists.MapOrNil(r.Steps, func(step provision.StepResult) provision.StepResult {
		step.Note = m.Text(step.Note)
		if step.Vars != nil {
			step.Vars, _ = m.Value(step.Vars).(map[string]any)
		}
		step.Causes = lists.MapOrNil(step.Causes, m.cause)
		step.Files = lists.MapOrNil(step.Files, func(file provision.FileChange) provision.FileChange {
			file.Dest, file.Summary, file.Diff = m.Text(file.Dest), m.Text(file.Summary), m.Text(file.Diff)
			return file
		})
		return step
	})
	return r
}

func (m Masker) cause(c provision.Cause) provision.Cause {
	c.Name, c.Diff = m.Text(c.Name), m.Text(c.Diff)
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
		if len(reading.Hosts) > 0 {
			line += " on " + plaintext.Some(reading.Hosts, 3)
		}
		lines = append(lines, line)
	}
	return cmp.Or(strings.Join(lines, "\n"), "the expression is false")
}
