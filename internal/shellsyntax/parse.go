// Package shellsyntax reads shell scripts, and the commands that start a shell. It runs nothing.
package shellsyntax

import (
	"errors"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var errTooDeep = errors.New("it is nested too deeply")

// Parse reads a script, without its comments.
func Parse(script string, dialect syntax.LangVariant) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(dialect)).Parse(shallowReader{strings.NewReader(script)}, "")
}

// shallowReader stops a recursive parser that reads from it well before its
// stack overflows, which nothing could recover from.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	const deepestStack = 20_000
	if runtime.Callers(deepestStack, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}

// IsPipe reports whether a command joins two others with | or |&.
func IsPipe(command syntax.Command) bool {
	pair, ok := command.(*syntax.BinaryCmd)
	return ok && (pair.Op == syntax.Pipe || pair.Op == syntax.PipeAll)
}
