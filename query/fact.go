// Package query gathers facts from hosts with shell, and tests them.
package query

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/remote"
)

const (
	factLimit   = 1 << 20
	factTimeout = 30 * time.Second
)

// Type is how a fact's output is read.
type Type string

// The types, and the Go values that they give.
const (
	String Type = "string"
	Int    Type = "int"
	Float  Type = "float" // float64
	JSON   Type = "json"  // whatever it holds
	Lines  Type = "lines" // []string
	OK     Type = "ok"    // bool: whether the command exited 0
)

// Fact is a question put to every host.
type Fact struct {
	Name    string
	Script  string
	Type    Type // String, if empty
	Sudo    bool
	Timeout time.Duration // 30 seconds, if zero
	// Secret keeps its output out of errors, and makes its Readings "***". Answers still hold its value.
	Secret bool
}

// Reserved reports whether every host has a field of that name already.
func Reserved(name string) bool { return name == "name" || name == "gen" || name == "vars" }

func (f Fact) command(env remote.Env) remote.Command {
	command := remote.Command{Script: f.Script, Env: env, Timeout: cmp.Or(f.Timeout, factTimeout), Limit: factLimit, Watch: true}
	if f.Type == OK {
		command.Script, command.Limit = "exec >/dev/null; "+f.Script, 0
	}
	return command
}

func (f Fact) value(outcome remote.Outcome) (any, error) {
	switch doubt := outcome.CouldNotTell(); {
	case outcome.Err != nil:
		return nil, outcome.Err
	case f.Type != OK && outcome.Status != 0:
		return nil, f.failure(fmt.Sprintf("exited with status %d", outcome.Status), outcome.Stderr)
	case doubt != nil:
		return nil, f.failure(doubt.Error(), outcome.Stderr)
	case f.Type == OK:
		return outcome.Status == 0, nil
	}
	text := strings.TrimSpace(string(outcome.Stdout))
	value, ok := f.Type.parse(text)
	if !ok && text == "" {
		return nil, fmt.Errorf("printed nothing, which is no %s", f.Type)
	} else if !ok {
		return nil, f.failure("printed something that is no "+string(f.Type), text)
	}
	return value, nil
}

// failure quotes what the fact printed, unless that may be a secret.
func (f Fact) failure(what, output string) error {
	if f.Secret && strings.TrimSpace(output) != "" {
		return errors.New(what + " (its output is not shown, since it is secret)")
	}
	return errors.New(strings.TrimSpace(what + "\n" + mask.Quoted(strings.TrimSpace(output)).Sealed()))
}

func (t Type) parse(text string) (any, bool) {
	switch t {
	case Int:
		number, err := strconv.Atoi(text)
		return number, err == nil
	case Float:
		number, err := strconv.ParseFloat(text, 64)
		return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	case JSON:
		value, err := jsonvalue.Parse([]byte(text))
		return value, err == nil
	case Lines:
		lines := []string{}
		for line := range strings.Lines(text) {
			lines = append(lines, strings.TrimRight(line, "\r\n"))
		}
		return lines, true
	default:
		return text, true
	}
}
