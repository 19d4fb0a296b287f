package fleet

import (
	"errors"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// masker makes copies of errors and results that hold no secret.
type masker struct{ mask.Masker }

// shortestUnlisted keeps a value such as "no" or 22 from being masked in every word and address.
const shortestUnlisted = 4

// addUnlisted learns a secret that the file does not list, or each text and number within one.
func (m masker) addUnlisted(value any) { m.addWithin(value, shortestUnlisted) }

// addWithin learns each text and number in a value, unless it has fewer bytes than shortest.
func (m masker) addWithin(value any, shortest int) {
	switch value := value.(type) {
	case []string:
		for _, each := range value {
			m.addWithin(each, shortest)
		}
	case []any:
		for _, each := range value {
			m.addWithin(each, shortest)
		}
	case map[string]any:
		for _, each := range value {
			m.addWithin(each, shortest)
		}
	case string:
		if len(value) >= shortest {
			m.Add(value)
		}
	case int, float64:
		m.addWithin(plaintext.CompactJSON(value), shortest)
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

func (m masker) leaks(err error) bool {
	return err != nil && (m.Message(err.Error()) != err.Error() || slices.ContainsFunc(causesOf(err), m.leaks))
}

// err masks an error and all its causes. errors.Is works as before, and so does
// errors.As for this module's types.
func (m masker) err(err error) error {
	if m.Empty() || !m.leaks(err) {
		return err
	}
	causes := []error{m.typedCopy(err)}
	if causes[0] == nil {
		causes = lists.Map(causesOf(err), m.err)
	}
	return &maskedError{m.Message(err.Error()), causes, func(target error) bool { return errors.Is(err, target) }}
}

// typedCopy is nil for a type that callers have no need to look into.
func (m masker) typedCopy(err error) error {
	switch err := err.(type) { //nolint:errorlint // one link of the chain at a time
	case *InputError:
		return &InputError{Err: m.err(err.Err), Mistakes: lists.Map(err.Mistakes, func(mistake Mistake) Mistake {
			mistake.Message = m.Message(mistake.Message)
			return mistake
		})}
	case *provision.Problem:
		safe := *err
		safe.Message, safe.Detail, safe.Err = m.Message(err.Message), m.Message(err.Detail), m.err(err.Err)
		return &safe
	case *provision.UnmetError:
		return &provision.UnmetError{Name: m.Text(err.Name), Reason: err.Reason, Generation: m.Text(err.Generation)}
	case *provision.SpecError:
		return &provision.SpecError{Step: err.Step, File: err.File, Err: m.err(err.Err)}
	case *inventory.StageError:
		return &inventory.StageError{Index: err.Index, Type: err.Type, Err: m.err(err.Err)}
	case *remote.Error:
		safe := *err
		safe.Message, safe.Detail = m.Message(err.Message), m.Message(err.Detail)
		return &safe
	}
	return nil
}

// mapOrNil is lists.Map, but keeps a nil list nil.
func mapOrNil[Item any](items []Item, change func(Item) Item) []Item {
	if items == nil {
		return nil
	}
	return lists.Map(items, change)
}

func (m masker) result(r provision.Result) provision.Result {
	r.Err, r.Note, r.Warnings = m.err(r.Err), m.Message(r.Note), mapOrNil(r.Warnings, m.Message)
	r.Steps = mapOrNil(r.Steps, func(step provision.StepResult) provision.StepResult {
		step.Note = m.Text(step.Note)
		if step.Vars != nil {
			step.Vars, _ = m.Value(step.Vars).(map[string]any)
		}
		step.Causes = mapOrNil(step.Causes, m.cause)
		step.Files = mapOrNil(step.Files, func(file provision.FileChange) provision.FileChange {
			file.Dest, file.Summary, file.Diff = m.Text(file.Dest), m.Text(file.Summary), m.Text(file.Diff)
			return file
		})
		return step
	})
	return r
}

func (m masker) cause(c provision.Cause) provision.Cause {
	c.Name, c.Diff = m.Text(c.Name), m.Text(c.Diff)
	if c.Old != nil {
		c.Old = new(m.Text(*c.Old))
	}
	if c.New != nil {
		c.New = new(m.Text(*c.New))
	}
	return c
}

func (m masker) filtering(filter inventory.Filtering) inventory.Filtering {
	filter.Dropped = mapOrNil(filter.Dropped, func(host inventory.Dropped) inventory.Dropped {
		host.Why = m.Message(host.Why)
		return host
	})
	return filter
}
