package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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

// validator holds TOML against a JSON Schema, and against one of CUE's definitions.
func validator(t *testing.T, schema, definition string) func(text string) (byJSON, byCUE error) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("sub.json", document))
	inJSON, err := compiler.Compile("sub.json")
	require.NoError(t, err)
	inCUE := cuecontext.New().CompileString(CUESchema()).LookupPath(cue.ParsePath(definition))
	require.NoError(t, inCUE.Err())

	return func(text string) (byJSON, byCUE error) {
		var file map[string]any
		require.NoError(t, toml.Unmarshal([]byte(text), &file))
		return inJSON.Validate(file), inCUE.Unify(cuecontext.New().Encode(file)).Validate(cue.Concrete(true))
	}
}

func TestTheBuiltInRecipesFitTheirSchemas(t *testing.T) {
	validate := validator(t, RecipeJSONSchema(), "#Recipe")
	for _, path := range glob(t, "../../../recipes/*/recipe.toml") {
		byJSON, byCUE := validate(read(t, path))
		assert.NoError(t, byJSON, path)
		assert.NoError(t, byCUE, path)
	}
	byJSON, byCUE := validate("params.a.default = 1")
	assert.Error(t, byJSON)
	assert.Error(t, byCUE)
}

func TestSchemasAgreeWithTheChecker(t *testing.T) {
	validate := validator(t, JSONSchema(), "#File")
	for _, path := range append(glob(t, "../../../examples/*/*.toml"), "../../../cmd/internal/app/starter.toml") {
		_, err := Load(path, Options{})
		assert.NoError(t, err)
		byJSON, byCUE := validate(read(t, path))
		assert.NoError(t, byJSON, path)
		assert.NoError(t, byCUE, path)
	}
	byJSON, byCUE := validate(dataVars)
	assert.NoError(t, byJSON)
	assert.NoError(t, byCUE)
	for _, mistake := range shapeMistakes {
		byJSON, byCUE := validate(mistake[0])
		assert.Error(t, byJSON, mistake[0])
		assert.Error(t, byCUE, mistake[0])
	}
}
