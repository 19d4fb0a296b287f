package fleet_test

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lab"
)

// walk visits every key. With each comes a function that makes, of a value for
// that key, the least file that holds it.
func walk(key fleet.Key, path string, within func(any) any, visit func(key fleet.Key, path string, within func(any) any)) {
	visit(key, path, within)
	for _, field := range key.Fields {
		walk(field, path+"."+field.Name, func(value any) any {
			table, _ := sample(key).(map[string]any)
			table[field.Name] = value
			return within(table)
		}, visit)
	}
	for _, other := range slices.Concat(key.Variants, key.Choices) {
		walk(other, path+other.Name, within, visit)
	}
	if key.Item != nil {
		walk(*key.Item, path+"[]", func(value any) any {
			if key.Type == "array" {
				return within([]any{value})
			}
			return within(map[string]any{"x": value})
		}, visit)
	}
}

func eachKey(visit func(key fleet.Key, path string, within func(any) any)) {
	walk(fleet.Key{Type: "object", Reach: fleet.HostsOnly, Fields: fleet.Keys()}, "", func(value any) any { return value }, visit)
}

// sample is the least value that a key takes.
func sample(key fleet.Key) any {
	switch {
	case key.Words != nil:
		return key.Words[0]
	case key.Type == "array":
		return []any{}
	case key.Type != "object":
		return "x"
	}
	table := map[string]any{}
	for _, field := range key.Fields {
		if field.Required {
			table[field.Name] = sample(field)
		}
	}
	return table
}

func valuesOf(tree any) map[string]any {
	values, _ := tree.(map[string]any)
	return values
}

func TestEveryKeySaysWhatItIsAndReaches(t *testing.T) {
	eachKey(func(key fleet.Key, path string, _ func(any) any) {
		assert.NotZero(t, key.Reach, "%s has no reach in keys.go", path)
		assert.True(t, key.Type != "" || key.Choices != nil, "%s has no type", path)
		assert.True(t, key.Name == "" || key.Doc != "", "%s has no doc", path)
	})
}

func TestAConfinedFileMayUseNoKeyThatReachesTheMachine(t *testing.T) {
	var tried []string
	eachKey(func(key fleet.Key, path string, within func(any) any) {
		if key.Reach != fleet.Machine || key.Name == "" {
			return
		}
		tried = append(tried, path)
		_, err := fleet.Load("values", fleet.LoadOptions{Values: valuesOf(within(sample(key))), Confined: true})
		assert.ErrorContains(t, err, "cannot be used in a confined file", path)
	})
	assert.Subset(t, tried, []string{
		".ssh.opts", ".ssh.identity", ".ssh.client", ".provision.opts", ".provision.rollout.before", ".provision.rollout.after",
		".vars[].env", ".vars[].cmd", ".secrets[].env", ".secrets[].cmd", ".collect[]gen/bash", ".collect[]fil/bash", ".collect[]gen/ansible",
	})
}

// readAll makes a file read all that it names. It contacts no host.
func readAll(t *testing.T, path string, options fleet.LoadOptions) error {
	t.Helper()
	file, err := fleet.Load(path, options)
	if _, isEstate := errors.AsType[*fleet.EstateError](err); isEstate {
		_, err = fleet.LoadEstate([]string{path}, options)
		return err
	} else if err != nil {
		return err
	}
	opening := fleet.Options{}
	if len(file.Tasks()) > 0 {
		opening.For = fleet.RunOptions{Task: "x"}
	} else if file.Generation() != "" {
		opening.For = fleet.StepOptions{}
	}
	hosts, err := file.Open(t.Context(), opening)
	if err != nil {
		return err
	}
	return hosts.Close()
}

func TestAConfinedFileReadsNothingOutsideItsFolder(t *testing.T) {
	const listed = "collect = [{ type = 'gen/list', hosts = ['localhost'] }]\n"
	files := map[string]string{
		".collect[]gen/file.path":       "collect = [{ type = 'gen/file', path = '%s' }]",
		".vars[].file":                  listed + "vars.a.file = '%s'",
		".secrets[].file":               listed + "secrets.A.file = '%s'\n" + header + "cmds = [{ name = 's', cmd = 'true', secrets = ['A'] }]",
		".provision.cmds[].script":      listed + header + "cmds = [{ name = 's', script = '%s' }]",
		".provision.cmds[].files[].src": listed + header + "cmds = [{ name = 's', files = [{ src = '%s', dest = 'a' }] }]",
		".provision.requires[]":         listed + header + "requires = ['%s']",
		".task[].cmds[].script":         listed + header + "[task.x]\ncmds = [{ name = 's', script = '%s' }]",
		".task[].cmds[].files[].src":    listed + header + "[task.x]\ncmds = [{ name = 's', files = [{ src = '%s', dest = 'a' }] }]",
		".collect[]gen/sub.path":        "collect = [{ type = 'gen/sub', path = '%s' }]",
		".estate.files[]":               "estate.files = ['%s']",
		".provision.cmds[].use":         listed + header + "cmds = [{ name = 's', use = '%s.d' }]",
		".task[].cmds[].use":            listed + header + "[task.x]\ncmds = [{ name = 's', use = '%s.d' }]",
	}
	eachKey(func(key fleet.Key, path string, _ func(any) any) {
		if key.Reach == fleet.OwnFolder && key.Type == "string" && key.Words == nil {
			assert.Contains(t, files, path, "try this key here")
		}
	})
	top := t.TempDir()
	t.Setenv("HOME", top)
	outside := filepath.Join(top, "outside")
	require.NoError(t, os.Mkdir(filepath.Join(top, "own"), 0o700))
	require.NoError(t, os.Symlink(outside, filepath.Join(top, "own", "link")))
	require.NoError(t, os.Symlink("..", filepath.Join(top, "own", "up")))
	require.NoError(t, os.Symlink(outside+".d", filepath.Join(top, "own", "link.d")))
	lab.Write(t, outside+".d/recipe.toml", "cmd = 'true'")
	lab.Write(t, filepath.Join(top, "own", "inside.d", "recipe.toml"), "cmd = 'true'")
	for key, text := range files {
		named := cmp.Or(map[string]string{".provision.requires[]": layerText("base", ""), ".collect[]gen/sub.path": listed, ".estate.files[]": listed}[key], "localhost")
		lab.Write(t, outside, named)
		lab.Write(t, filepath.Join(top, "own", "inside"), named)
		for _, name := range []string{"inside", outside, "../outside", "~/outside", "link", "up/outside"} {
			path := lab.Write(t, filepath.Join(top, "own", "sub.toml"), fmt.Sprintf(text, name))
			require.NoError(t, readAll(t, path, fleet.LoadOptions{}), "%s = %s, unconfined", key, name)
			for path, files := range map[string]fs.FS{path: nil, "own/sub.toml": os.DirFS(top)} {
				err := readAll(t, path, fleet.LoadOptions{Confined: true, FS: files})
				assert.Equal(t, name == "inside", err == nil, "%s = %s in %s: %v", key, name, path, err)
			}
		}
	}
}

func TestAConfinedFileSeesNoEnvironment(t *testing.T) {
	t.Setenv("PRIVATE", "hunter2")
	for name, text := range map[string]string{
		"a.toml": "ssh.opts = ['-l $PRIVATE']", "b.toml": "ssh.sudo_command = '$PRIVATE'", "c.cue": "vars: a: 1",
		"d.toml": header + "cmds = [{ name = 's', files = [{ src = 'env', dest = 'a', template = true }] }]",
		"e.toml": header + "cmds = [{ name = 's', files = [{ src = 'expandenv', dest = 'a', template = true }] }]",
	} {
		err := readAll(t, name, fleet.LoadOptions{Confined: true, FS: fstest.MapFS{
			name: {Data: []byte(text)}, "env": {Data: []byte(`{{ env "PRIVATE" }}`)}, "expandenv": {Data: []byte(`{{ expandenv "$PRIVATE" }}`)},
		}})
		require.ErrorAs(t, err, new(*fleet.InputError), text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAMistakeInValuesHasItsPath(t *testing.T) {
	steps := func(steps ...map[string]any) map[string]any {
		return map[string]any{"provision": map[string]any{"gen": "g", "cmds": steps}}
	}
	loop := map[string]any{}
	loop["a"] = loop
	for want, values := range map[string]map[string]any{
		"ssh port":                   {"ssh": map[string]any{"port": 22.5}},
		"vars f":                     {"vars": map[string]any{"f": func() {}}},
		"ssh opts 0":                 {"ssh": map[string]any{"opts": []any{nil}}},
		"test t":                     {"test": map[string]string{"t": "host.nope"}},
		"provision cmds 1 name":      steps(map[string]any{"name": "a", "cmd": "true"}, map[string]any{"name": "A", "cmd": "true"}),
		"provision cmds 0 files 0":   steps(map[string]any{"name": "a", "files": []any{map[string]any{"src": "missing", "dest": "a"}}}),
		strings.Repeat(" a", 33)[1:]: loop,
	} {
		var bad *fleet.InputError
		require.ErrorAs(t, readAll(t, "values", fleet.LoadOptions{Values: values}), &bad, want)
		var path []string
		for _, step := range bad.Mistakes[0].Path {
			if step.Index >= 0 {
				step.Key = fmt.Sprint(step.Index)
			}
			path = append(path, step.Key)
		}
		assert.Equal(t, want, strings.Join(path, " "))
	}
}

func TestAnyValueUnderAnyKeyLoadsOrIsAnInputError(t *testing.T) {
	eachKey(func(_ fleet.Key, path string, within func(any) any) {
		for _, value := range []any{nil, "", "x", -1, 1, 1.5, true, []any{}, []any{1}, map[string]any{}, map[int]int{}, new(int), (*int)(nil), struct{}{}} {
			if _, err := fleet.Load("values", fleet.LoadOptions{Values: valuesOf(within(value))}); err != nil {
				assert.ErrorAs(t, err, new(*fleet.InputError), "%s = %#v", path, value)
			}
		}
	})
}
