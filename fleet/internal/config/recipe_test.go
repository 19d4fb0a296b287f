package config

import (
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/lockfile"
)

const (
	// usesRecipe takes five lines.
	usesRecipe = aStep + "use = 'recipes/r'\n"
	withParams = "cmd = 'true'\nparams.port = { doc = 'A port.', type = 'int' }\nparams.users = { doc = 'All.', default = [], keys.name.doc = 'Who.' }\n"
)

func loadUsing(file, recipe string) (*File, error) {
	tree := fstest.MapFS{"site/sub.toml": {Data: []byte(file)}, "site/recipes/r/recipe.toml": {Data: []byte(recipe)}, "site/recipes/r/run.sh": {Data: []byte("run\n")}}
	loaded, err := Load("site/sub.toml", Options{FS: tree, Confined: true})
	if err != nil {
		return nil, err
	}
	program, err := loaded.Compile()
	if err != nil {
		return nil, err
	}
	return loaded, loaded.Literals(program).OrNil()
}

func TestAMistakeIsPlacedInTheFileOrInTheRecipe(t *testing.T) {
	const inFile, inRecipe = "site/sub.toml:", "site/recipes/r/recipe.toml:"
	for _, c := range [][3]string{
		{aStep + "use = 'recipes/users'", "", inFile + "5: use names a folder with a recipe.toml, and there is no recipes/users/recipe.toml\nif that is a built-in recipe, copy it with: sub add users"},
		{aStep + "use = 'r'", "", `so write use = "recipes/r"`},
		{aStep + "use = 'recipes/r/recipe.toml'", "", "write the folder alone"},
		{aStep + "cmd = 'true'\nwith.a = 1", "", inFile + "6: step a has with, which gives a recipe its params, and no use"},
		{usesRecipe + "with.a = 1", "cmd = 'true'", inFile + `6: step a: with has "a", and recipes/r has no params`},
		{usesRecipe + "\nwith.prot = 1", withParams, inFile + `7: step a: recipes/r has no param "prot"; did you mean "port"?`},
		{usesRecipe + "let.prot = '1'", withParams, inFile + `6: step a: recipes/r has no param "prot", and nothing else in the step names that let`},
		{usesRecipe + "with.users = [\n{ name = 'a' },\n{ nme = 'b' }]", withParams, inFile + `8: step a: unknown key "nme" in users[1]`},
		{usesRecipe + "with.users = [{ name = 3.10 }]", withParams, inFile + "6: step a: users[0].name is the number 3.10"},
		{usesRecipe + "with.users = [{ name = '{{ .vars.x }}' }]", withParams, inFile + "6: step a: users[0].name: with is no template"},
		{usesRecipe + "with.port = { env = 'PORT' }", withParams, "only [vars] takes sources"},
		{usesRecipe + "secrets = ['users']\n[secrets]\nusers.file = 'x'", withParams, inFile + "6: step a: a secret is text, and cannot be the param users"},
		{usesRecipe, "", inFile + "3: step a has nothing to do"},
		{usesRecipe, "\ncmd = true true", inRecipe + "2: "},
		{usesRecipe, "cmd = 'true'\nname = 'b'", inRecipe + `2: unknown key "name"`},
		{usesRecipe, "cmd = 'true'\nuse = '.'", inRecipe + `2: unknown key "use"`},
		{usesRecipe, "\nscript = 'none.sh'", inRecipe + "2: step a: script recipes/r/none.sh"},
		{usesRecipe, "script = '../../../outside'", "leads outside"},
		{usesRecipe, "\nfiles = [{ src = 'none', dest = 'a' }]", inRecipe + "2: step a: src recipes/r/none"},
		{usesRecipe, "cmd = 'true'\nwhen = 'host.nme'", inRecipe + "2: step a: when"},
		{usesRecipe, "cmd = 'true'\nparams.a.default = 1", inRecipe + `2: params.a needs the key "doc"`},
		{usesRecipe, "params.a = { doc = 'x', pattern = '(' }", inRecipe + "1: params.a.pattern: error parsing"},
		{usesRecipe, "params.a = { doc = 'x', type = 'int', default = 'x' }", inRecipe + "1: params.a.default: a must be a whole number"},
		{usesRecipe, "params.a = { doc = 'x', keys.b.doc = 'y' }", inRecipe + "1: params.a has keys"},
		{usesRecipe, "params.a.doc = 'x'\nparams.a_words.doc = 'y'", inRecipe + "2: params: the name a_words is kept"},
		{usesRecipe, "params.PWD.doc = 'x'", inRecipe + "1: params: the shell sets PWD itself"},
		{usesRecipe + "cmd = 'reload'", "cmd = 'echo $SUB_PROBE'\nprobe_self = true", inFile + "6: step a: this would take the place of the script of recipes/r"},
		{usesRecipe, `cmd = '[ "$SUB_PROBE" = true ] || rm x'` + "\nprobe_self = true", inRecipe + "2: step a: SUB_PROBE is 1 or empty"},
		{usesRecipe, "cmd = 'if $SUB_PROBE; then exit 1; fi'\nprobe_self = true", "SUB_PROBE is 1 or empty"},
		{usesRecipe + "with.users = [{ name = 'a$PW' }]\nsecrets = ['PW']\n[secrets]\nPW.file = 'x'", withParams, inFile + "6: step a: users[0].name: with is plain text, so the secret PW"},
		{usesRecipe, "cmd = 'rm x # $SUB_PROBE'\nprobe_self = true", inRecipe + "2: step a has probe_self, and its script does not read $SUB_PROBE"},
		{usesRecipe + "shell = 'python3'", "cmd = 'echo $SUB_PROBE'\nprobe_self = true", "a probe is run by bash or sh, not by python3"},
		{aStep + "files = [{ each = '[1]', dest = '{{ .item }}', content = '' }]", "", inFile + "5: step a: each needs template = true"},
		{aStep + "files = [{ each = 'hosts', dest = '{{ .item }}', content = '', template = true }]", "", "give the step a let"},
	} {
		_, err := loadUsing(c[0], c[1])
		assert.ErrorContains(t, err, c[2], c[0]+"\n"+c[1])
	}
}

func TestAStepWithARecipeIsTheStepWrittenOut(t *testing.T) {
	const recipe = "\ufeffscript = 'run.sh'\r\nrepeatable = true\r\nprobe = 'ok'\r\nretries = 2\r\nlet = { a = '1', b = '2' }\r\nfiles = [{ src = 'run.sh', dest = 'x' }]\r\n"
	const files = "files = [{ src = 'recipes/r/run.sh', dest = 'x' }]\n"
	for own, written := range map[string]string{
		"":                                     "cmd = \"run\\n\"\nrepeatable = true\nprobe = 'ok'\nretries = 2\nlet = { a = '1', b = '2' }\n" + files,
		"cmd = 'own'\nretries = 0\nfiles = []": "cmd = 'own'\nrepeatable = true\nprobe = 'ok'\nlet = { a = '1', b = '2' }",
		"repeatable = false\nlet.b = '3'":      "cmd = \"run\\n\"\nretries = 2\nlet = { a = '1', b = '3' }\n" + files,
	} {
		using, err := loadUsing(usesRecipe+own, recipe)
		require.NoError(t, err, own)
		plain, err := loadUsing(aStep+written, recipe)
		require.NoError(t, err, written)
		assert.Equal(t, stepsOf(t, plain), stepsOf(t, using), own)
		using.Provision.Steps[0].Recipe, using.Provision.Steps[0].With = "", nil
		assert.Equal(t, plain.Provision.Steps, using.Provision.Steps, own)
	}
}

func TestWithHasOneChecksumInEveryLanguage(t *testing.T) {
	dir := t.TempDir()
	lab.Write(t, filepath.Join(dir, "recipes/r/recipe.toml"), withParams)
	asText := map[string]any{"name": "a", "use": "recipes/r", "with": map[string]string{"port": "80", "users": `[ {"name": "a<b"} ]`}}
	want := lockfile.Settings{"with port": "80", "with users": `[{"name":"a\u003cb"}]`}.Extend(lockfile.Checksum("true", "", nil))
	for path, options := range map[string]Options{
		lab.Write(t, filepath.Join(dir, "a.toml"), usesRecipe+"with = { users = [{ name = 'a<b' }], port = 80 }"):                                           {},
		lab.Write(t, filepath.Join(dir, "a.cue"), `provision: {gen: "g", cmds: [{name: "a", use: "recipes/r", with: {port: 80, users: [{name: "a<b"}]}}]}`): {},
		filepath.Join(dir, "values"): {Values: map[string]any{"provision": map[string]any{"gen": "g", "cmds": []any{asText}}}},
	} {
		file, err := Load(path, options)
		require.NoError(t, err, path)
		assert.Equal(t, want, stepsOf(t, file)[0].Checksum, path)
	}
}

func FuzzRecipe(f *testing.F) {
	f.Add(withParams, "with.users = [{ name = 1 }]")
	f.Add("params.a = { doc = 'x', type = 'table', pattern = 'a)|(b', default.x.y = 'a' }", "with.a.b = []")
	f.Add("files = [{ each = '[1]', dest = '}}{{ .item }}/', src = '.', template = true, prune = true }]", "")
	f.Fuzz(func(t *testing.T, recipe, step string) {
		if _, err := loadUsing(usesRecipe+step, recipe); err != nil {
			assert.ErrorAs(t, err, new(Error), "it has no place")
		}
	})
}
