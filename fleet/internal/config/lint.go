package config

import (
	"errors"
	"fmt"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/shellsyntax"
	"github.com/sub/sub/inventory"
)

// script is a piece of shell in the file, kept for Lint.
type script struct {
	what       string
	text       string
	shell      []string
	step       *document.Node // if it is a step's own script
	at         Position
	linesMatch bool // whether its lines follow one another from at
}

func newScript(what string, value *document.Node) script {
	s := script{what: what, text: value.AsText()}
	if value != nil {
		s.at, s.linesMatch = value.At, value.TextLine > 0
		if s.linesMatch {
			s.at.Line = value.TextLine
		}
	}
	return s
}

// script notes a value as shell, and returns its text.
func (b *builder) script(what string, value *document.Node) string {
	b.scripts = append(b.scripts, newScript(what, value))
	return value.AsText()
}

// Lint parses every piece of shell in the file.
func (f *File) Lint() (warnings []Mistake, err error) {
	var mistakes Error
	for _, s := range f.scripts {
		dialect, known := s.dialect()
		if !known {
			continue
		}
		if _, err := shellsyntax.Parse(s.text, dialect); err != nil {
			mistakes = append(mistakes, s.explain(err))
		}
	}
	return f.lintProbes(), mistakes.Sorted().OrNil()
}

// lintProbes warns of each filter that drops the hosts that are down, where a step reads all the hosts.
func (f *File) lintProbes() (warnings []Mistake) {
	if f.hostsReader == "" {
		return nil
	}
	for i, stage := range f.Collect {
		switch stage.(type) {
		case inventory.IfPing, inventory.IfPort, inventory.IfSSH:
			warnings = append(warnings, Mistake{Position: f.root.List("collect")[i].At, Err: fmt.Errorf(
				"%s drops a host that is down, and step %s would then take the rest for the whole fleet; remove the filter, and use %s", stage.Type(), f.hostsReader, option.Limit)})
		}
	}
	return warnings
}

// dialect returns the language of the script, if it is a shell's that can be parsed.
func (s script) dialect() (dialect syntax.LangVariant, known bool) {
	interpreter := shellsyntax.InterpreterOf(s.text, s.shell)
	if len(interpreter) == 0 {
		return syntax.LangBash, true
	}
	dialect, known = map[string]syntax.LangVariant{
		"bash": syntax.LangBash, "sh": syntax.LangPOSIX, "dash": syntax.LangPOSIX, "ash": syntax.LangBash, "mksh": syntax.LangMirBSDKorn,
	}[interpreter.Shell()]
	return dialect, known
}

func (s script) explain(err error) Mistake {
	line := 1
	if parse, ok := errors.AsType[syntax.ParseError](err); ok {
		line, err = int(parse.Pos.Line()), errors.New(parse.Text)
	} else if language, ok := errors.AsType[syntax.LangError](err); ok {
		line, err = int(language.Pos.Line()), fmt.Errorf("%s: not in this shell", language.Feature)
	}
	return s.mistakeAt(line, fmt.Errorf("shell syntax: %w", err))
}

// mistakeAt blames a line of the script.
func (s script) mistakeAt(line int, err error) Mistake {
	if s.linesMatch {
		s.at.Line += line - 1
	} else if line > 1 {
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return Mistake{Position: s.at, Err: fmt.Errorf("%s: %w", s.what, err)}
}
