package config

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sub/sub/internal/shellsyntax"
	"github.com/sub/sub/internal/shellvar"
)

var (
	errIdleNegation = errors.New(`a command after "!" cannot fail it, unless it runs last; write: ! COMMAND || exit 1`)
	errWrongFile    = errors.New(`it does not name SUB_FILE, so it would check the old file and pass any new one; give it the new file's path, as in: nginx -t -c "$SUB_FILE"`)
)

// RefusePitfalls finds, here and in the required files, the vars that would not arrive as they are written, and the probes
// and validates that would pass what they are meant to fail. Load leaves them, so that a past commit's file can still be compared.
func (f *File) RefusePitfalls() error {
	var mistakes Error
	for _, file := range slices.Concat([]*File{f}, f.Required, f.Lenders) {
		mistakes = append(mistakes, file.pitfalls...)
		for _, step := range file.everyStep() {
			what := "step " + step.Text("name")
			mistakes = append(mistakes, newScript(what+": probe", step.Get("probe")).idleNegations()...)
			for _, upload := range step.List("files") {
				validate := newScript(what+": validate", upload.Get("validate"))
				mistakes = append(mistakes, validate.idleNegations()...)
				if validate.text != "" && !shellvar.Mentions(withoutComments(validate.text), "SUB_FILE") {
					mistakes = append(mistakes, validate.mistakeAt(1, errWrongFile))
				}
			}
		}
	}
	return mistakes.OrNil()
}

func withoutComments(text string) string {
	var printed strings.Builder
	parsed, err := shellsyntax.Parse(text, syntax.LangBash)
	if err != nil || syntax.NewPrinter().Print(&printed, parsed) != nil {
		return text
	}
	return printed.String()
}

func (s script) idleNegations() (mistakes []Mistake) {
	parsed, err := shellsyntax.Parse(s.text, syntax.LangBash)
	if err != nil { // that is for Lint
		return nil
	}
	for _, line := range shellsyntax.IdleNegations(parsed) {
		mistakes = append(mistakes, s.mistakeAt(line, errIdleNegation))
	}
	return mistakes
}
