package release

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/test/release/releases"
)

const module = "github.com/sub/sub"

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

// deprecated is what a release said that programs should no longer use.
const deprecated = "remote.Error.Reached func() bool"

func TestTheGoAPIIsCompatible(t *testing.T) {
	today := apiOf(t, releases.Repository)
	for _, commit := range releases.Commits[1:] { // the first had no package fleet
		released := apiOf(t, releases.Built(t, commit).Source)
		require.Subset(t, released, []string{"fleet.Load func(string, LoadOptions) (*File, error)", "provision.Problem.Fault Fault", "provision.StepExited Fault = 1"})
		assert.Empty(t, slices.DeleteFunc(released, func(line string) bool { return slices.Contains(today, line) || line == deprecated }), "these no longer hold")
	}
}

// apiOf returns a line for each name, field and method that programs may use. It leaves out
// the packages of types, since a type may move behind an alias.
func apiOf(t *testing.T, source string) (lines []string) {
	t.Helper()
	list := releases.ToolsAt(t, source).StartProgram("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./fleet")
	list.Exits(0)
	compiled := map[string]string{}
	for line := range strings.Lines(list.Stdout()) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[path] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	for _, dir := range append(slices.Collect(maps.Keys(reachedByFleet)), "fleet") {
		imported, err := packages.Import(module + "/" + dir)
		require.NoError(t, err)
		for _, name := range imported.Scope().Names() {
			object := imported.Scope().Lookup(name)
			_, isConstant := object.(*types.Const)
			reached := slices.Contains(reachedByFleet[dir], name) || isConstant && slices.Contains(reachedByFleet[dir], spell(object.Type()))
			if object.Exported() && (dir == "fleet" || reached) {
				lines = append(lines, describe(dir+"."+name, object)...)
			}
		}
	}
	return lines
}

func describe(name string, object types.Object) (lines []string) {
	if constant, ok := object.(*types.Const); ok {
		return []string{name + " " + spell(constant.Type()) + " = " + constant.Val().String()}
	} else if _, isType := object.(*types.TypeName); !isType {
		return []string{name + " " + spell(object.Type())}
	}
	var members []types.Object
	switch underlying := object.Type().Underlying().(type) {
	case *types.Struct:
		lines = append(lines, fmt.Sprint(name, " struct, comparable: ", types.Comparable(underlying)))
		for field := range underlying.Fields() {
			members = append(members, field)
		}
	case *types.Interface:
		lines = append(lines, name+" interface")
	default:
		lines = append(lines, name+" "+spell(underlying))
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		members = append(members, method.Obj())
	}
	for _, member := range members {
		if member.Exported() {
			lines = append(lines, name+"."+member.Name()+" "+spell(member.Type()))
		}
	}
	return lines
}

// spell writes a type without packages, and a function without the names of its parameters.
func spell(of types.Type) string {
	if function, ok := of.(*types.Signature); ok {
		unnamed := func(named *types.Tuple) *types.Tuple {
			return types.NewTuple(lists.Map(slices.Collect(named.Variables()), func(v *types.Var) *types.Var { return types.NewVar(0, nil, "", v.Type()) })...)
		}
		of = types.NewSignatureType(nil, nil, nil, unnamed(function.Params()), unnamed(function.Results()), function.Variadic())
	}
	return types.TypeString(of, func(*types.Package) string { return "" })
}
