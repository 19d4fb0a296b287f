package config

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/sub/sub/fleet/internal/document"
)

const longestWords = 4096

func splitWords(text string, env func(string) string) ([]string, error) {
	if len(text) > longestWords {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", longestWords)
	}
	var words []*syntax.Word
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return nil, err
		}
		words = append(words, word)
	}
	// Without ProcSubst, the library panics at <(…).
	refuse := func(*syntax.ProcSubst) (string, error) { return "", errors.New("it holds a process substitution") }
	return expand.Fields(&expand.Config{Env: expand.FuncEnviron(env), ProcSubst: refuse}, words...)
}

// command splits the name of a program on the host from its arguments.
func (b *builder) command(value *document.Node) []string {
	if value == nil {
		return nil
	}
	words, err := splitWords(value.AsText(), b.noEnvironment)
	if strings.ContainsAny(value.AsText(), "$`") || err == nil && (len(words) == 0 || strings.TrimSpace(words[0]) == "") {
		err = errors.New("it must be a program and its arguments, with nothing to expand")
	}
	if err != nil {
		b.mistakes.Add(value.At, "%s: %w", value.Describe(), err)
	}
	return words
}

// noEnvironment has no variables. The splitter asks it for "HOME name" before it
// looks ~name up among this machine's accounts, which a confined file may not.
func (b *builder) noEnvironment(variable string) string {
	if account, ok := strings.CutPrefix(variable, "HOME "); ok && b.confined {
		return "~" + account
	}
	return ""
}
