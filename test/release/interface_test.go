package release

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/release/releases"
)

// completions returns what the shell would offer for the last word.
func completions(op *harness.Operator, words ...string) (offers []string) {
	run := op.Start(append([]string{"__completeNoDesc"}, words...)...)
	run.Exits(0)
	return slices.DeleteFunc(strings.Fields(run.Stdout()), func(word string) bool { return strings.HasPrefix(word, ":") })
}

func TestEveryCommandAndFlagIsStillThere(t *testing.T) {
	eachRelease(t, func(t *testing.T, old releases.Release) {
		today := harness.NewOperator(t)
		released := today.Using(old.Binary)
		commands := completions(released, "")
		require.Contains(t, commands, "provision")
		require.Contains(t, completions(released, "provision", "-"), "--limit")
		assert.Subset(t, completions(today, ""), commands)
		assert.Subset(t, completions(today, "-"), completions(released, "-"))
		assert.Subset(t, completions(today, "completion", ""), completions(released, "completion", ""))
		for _, command := range commands {
			flags := completions(released, command, "-")
			assert.Subset(t, completions(today, command, "-"), flags, command)
			for _, flag := range []string{"--format", "--allow"} {
				if slices.Contains(flags, flag) {
					assert.Subset(t, completions(today, command, flag, ""), completions(released, command, flag, ""), "%s %s", command, flag)
				}
			}
		}
	})
}

// schema is the part of a JSON Schema that says what a file may hold.
type schema struct {
	Type                 string
	Enum                 []string
	Default              json.RawMessage
	Properties           map[string]*schema
	AdditionalProperties json.RawMessage
	Items                *schema
	AnyOf                []*schema
}

// promises returns a line for each type, choice and default of each key under path.
func (s *schema) promises(path string) (lines []string) {
	if s == nil {
		return nil
	}
	// The keys of a [[collect]] depend on its type.
	if kind := s.Properties["type"]; kind != nil && len(kind.Enum) == 1 {
		path += "(" + kind.Enum[0] + ")"
	}
	if s.Type != "" {
		lines = append(lines, path+" takes the type "+s.Type)
	}
	if s.Default != nil {
		lines = append(lines, fmt.Sprintf("%s is %s by default", path, s.Default))
	}
	for _, choice := range s.Enum {
		lines = append(lines, path+" may be "+choice)
	}
	for key, value := range s.Properties {
		lines = append(lines, value.promises(path+"."+key)...)
	}
	for _, form := range s.AnyOf {
		lines = append(lines, form.promises(path)...)
	}
	if named := new(schema); json.Unmarshal(s.AdditionalProperties, named) == nil { // else it is false, or absent
		lines = append(lines, named.promises(path+".NAME")...)
	}
	return append(lines, s.Items.promises(path+"[]")...)
}

func TestEveryKeyIsStillThere(t *testing.T) {
	eachRelease(t, func(t *testing.T, old releases.Release) {
		promises := func(op *harness.Operator) []string {
			var root schema
			require.NoError(t, json.Unmarshal([]byte(op.Sub(0, "schema")), &root))
			return root.promises("")
		}
		op := harness.NewOperator(t)
		released, today := promises(op.Using(old.Binary)), promises(op)
		require.Subset(t, released, []string{".collect[](gen/list).hosts[] takes the type string", ".secrets.NAME.env takes the type string"})
		assert.Empty(t, slices.DeleteFunc(released, func(line string) bool { return slices.Contains(today, line) }), "these no longer hold")
	})
}
