package release

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/test/internal/harness"
)

const module = "github.com/sub/sub"

func TestTheGoAPIIsCompatible(t *testing.T) {
	apidiff := lab.Need(t, "apidiff")
	eachRelease(t, func(t *testing.T, old release) {
		oldAPI := filepath.Join(t.TempDir(), "api")
		toolsAt(t, old.source).StartProgram(apidiff, "-m", "-w", oldAPI, module).Exits(0)
		diff := toolsAt(t, repository).StartProgram(apidiff, "-m", "-incompatible", oldAPI, module)
		diff.Exits(0) // whatever it finds
		promised := promisedNames(t, old.source)
		require.Subset(t, promised, []string{"provision.Problem", "provision.StepExited", "remote.UnknownKey"})
		for _, change := range incompatible.FindAllStringSubmatch(diff.Stdout(), -1) {
			assert.False(t, change[1] == "fleet" || slices.Contains(promised, change[1]+"."+change[2]), change[0])
		}
		assert.NotContains(t, diff.Stdout(), module+"/fleet: removed")
	})
}

// incompatible finds the package and the name, or the type of a method or field, in a line of apidiff's.
var incompatible = regexp.MustCompile(`(?m)^- \./(\w+)\.\(?\*?(\w+).*$`)

// reachedByFleet is what the calls, reports and errors of package fleet reach in the others.
var reachedByFleet = map[string][]string{
	"provision": {
		"Result", "Status", "StepResult", "StepStatus", "FileChange", "Cause", "CauseKind", "Change", "Unsettled", "Resolution",
		"Problem", "Fault", "SpecError", "UnmetError", "ErrNotSet", "ErrNoFleet",
	},
	"inventory": {"Host", "Vars", "Filtering", "Dropped", "StageError"},
	"lockfile":  {"Reason", "Need", "Entry", "Result"},
	"remote":    {"Error", "Cause", "Target", "AnswerAskpass"},
}

// promisedNames returns reachedByFleet with the constants that a release has of those types.
func promisedNames(t *testing.T, source string) (names []string) {
	t.Helper()
	for dir, reached := range reachedByFleet {
		paths, err := filepath.Glob(filepath.Join(source, dir, "*.go"))
		require.NoError(t, err)
		positions := token.NewFileSet()
		docs, err := doc.NewFromFiles(positions, lists.Map(paths, func(path string) *ast.File {
			file, err := parser.ParseFile(positions, path, nil, 0)
			require.NoError(t, err)
			return file
		}), dir)
		require.NoError(t, err)
		for _, declared := range docs.Types {
			for i := 0; i < len(declared.Consts) && slices.Contains(reached, declared.Name); i++ {
				reached = append(slices.Clip(reached), declared.Consts[i].Names...)
			}
		}
		names = append(names, lists.Map(reached, func(name string) string { return dir + "." + name })...)
	}
	return names
}

// completions returns what the shell would offer for the last word.
func completions(op *harness.Operator, words ...string) (offers []string) {
	run := op.Start(append([]string{"__completeNoDesc"}, words...)...)
	run.Exits(0)
	return slices.DeleteFunc(strings.Fields(run.Stdout()), func(word string) bool { return strings.HasPrefix(word, ":") })
}

func TestEveryCommandAndFlagIsStillThere(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		today := harness.NewOperator(t)
		released := today.Using(old.binary)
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
	eachRelease(t, func(t *testing.T, old release) {
		promises := func(op *harness.Operator) []string {
			var root schema
			require.NoError(t, json.Unmarshal([]byte(op.Sub(0, "schema")), &root))
			return root.promises("")
		}
		op := harness.NewOperator(t)
		released, today := promises(op.Using(old.binary)), promises(op)
		require.Subset(t, released, []string{".collect[](gen/list).hosts[] takes the type string", ".secrets.NAME.env takes the type string"})
		assert.Empty(t, slices.DeleteFunc(released, func(line string) bool { return slices.Contains(today, line) }), "these no longer hold")
	})
}
