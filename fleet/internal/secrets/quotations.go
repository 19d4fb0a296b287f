package secrets

import (
	"slices"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/provision"
)

// Quotes reports whether a result quotes its host: the end of a log, a diff, or the value of a var or a fact.
func Quotes(result provision.Result) bool {
	if ErrorQuotes(result.Err) || mask.HasQuote(result.Note) || slices.ContainsFunc(result.Warnings, mask.HasQuote) {
		return true
	}
	return slices.ContainsFunc(result.Steps, func(step provision.StepResult) bool {
		for _, each := range step.Vars {
			if _, ofHost := each.(mask.QuotedValue); ofHost {
				return true
			}
		}
		return slices.ContainsFunc(step.Files, func(file provision.FileChange) bool { return file.Diff != "" }) ||
			slices.ContainsFunc(step.Causes, func(cause provision.Cause) bool { return slices.ContainsFunc(textsOf(cause), mask.HasQuote) })
	})
}

// ErrorQuotes is Quotes for an error, which may be nil.
func ErrorQuotes(err error) bool { return err != nil && mask.HasQuote(err.Error()) }

func textsOf(cause provision.Cause) []string {
	texts := []string{cause.Diff, cause.Output, cause.Note}
	for _, text := range []*string{cause.Old, cause.New} {
		if text != nil {
			texts = append(texts, *text)
		}
	}
	return texts
}
