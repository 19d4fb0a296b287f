package config

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the tables of keys in docs/")

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func TestSchemasAgreeWithTheChecker(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(JSONSchema()))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("sub.json", document))
	inJSON, err := compiler.Compile("sub.json")
	require.NoError(t, err)
	inCUE := cuecontext.New().CompileString(CUESchema()).LookupPath(cue.ParsePath("#File"))
	require.NoError(t, inCUE.Err())

	validate := func(text string) (byJSON, byCUE error) {
		var file map[string]any
		require.NoError(t, toml.Unmarshal([]byte(text), &file))
		return inJSON.Validate(file), inCUE.Unify(cuecontext.New().Encode(file)).Validate(cue.Concrete(true))
	}
	for _, path := range append(glob(t, "../../examples/*/*.toml"), "../app/starter.toml") {
		_, err := Load(path, nil)
		assert.NoError(t, err)
		byJSON, byCUE := validate(read(t, path))
		assert.NoError(t, byJSON, path)
		assert.NoError(t, byCUE, path)
	}
	for _, mistake := range shapeMistakes {
		byJSON, byCUE := validate(mistake[0])
		assert.Error(t, byJSON, mistake[0])
		assert.Error(t, byCUE, mistake[0])
	}
}

func TestManual(t *testing.T) {
	marked := regexp.MustCompile(`(?s)<!-- keys: (\w+) -->\n.*?<!-- end -->`)
	tables, shown := ReferenceTables(), map[string]bool{}
	for _, path := range glob(t, "../../docs/*.md") {
		page := read(t, path)
		fresh := marked.ReplaceAllStringFunc(page, func(block string) string {
			name := marked.FindStringSubmatch(block)[1]
			shown[name] = true
			return "<!-- keys: " + name + " -->\n" + tables[name] + "<!-- end -->"
		})
		if *update && fresh != page {
			require.NoError(t, os.WriteFile(path, []byte(fresh), 0o644))
		} else {
			assert.Equal(t, fresh, page, "%s is stale; run: make docs", path)
		}
	}
	assert.Equal(t, slices.Sorted(maps.Keys(tables)), slices.Sorted(maps.Keys(shown)), "every table is on some page")
}
