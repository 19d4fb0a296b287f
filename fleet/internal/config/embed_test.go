package config

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/lists"
)

const (
	embedder = "../site/live/sub.cue"
	embeds   = "@extern(embed)\npackage live\n"
	withLib  = "import \"example.org/site/lib\"\n"
)

// writeModule writes one with the given files too, and goes to a folder beside it.
func writeModule(t *testing.T, text string, files map[string]string) {
	t.Helper()
	t.Chdir(filepath.Dir(lab.Write(t, filepath.Join(t.TempDir(), "elsewhere", "x.json"), "{}")))
	for _, each := range []map[string]string{{
		"cue.mod/module.cue": "module: \"example.org/site\"\nlanguage: version: \"v0.12.0\"\n",
		"live/sub.cue":       text, "live/x.json": `{"port": 80}`, "live/motd": "hello\n", "live/key": "\x00\xff", "live/other.cue": "package live\nvars: v: \"of another file\"",
		"live/d/a.yaml": "n: 1", "live/d/b.yaml": "n: 2", "live/d/.hidden.yaml": "n: 3", "live/d/folder.yaml/c": "",
		"lib/lib.cue": "@extern(embed)\npackage lib\nX: _ @embed(file=x.json)", "lib/x.json": `{"port": 443}`,
	}, files} {
		for name, content := range each {
			lab.Write(t, filepath.Join("../site", name), content)
		}
	}
}

func TestCUEEmbedsFiles(t *testing.T) {
	type table = map[string]any
	for _, each := range []struct {
		text  string
		want  any
		paths []string
	}{
		{embeds + `vars: v: _ @embed(file="x.json")`, table{"port": 80}, []string{"x.json"}},
		{embeds + "vars: v: _ @embed(file=motd, type=text)", "hello\n", []string{"motd"}},
		{"// About.\n@extern( \"embed\" )\npackage live\nvars: v: _ @embed(glob=d/*.yaml)", table{"d/a.yaml": table{"n": 1}, "d/b.yaml": table{"n": 2}}, []string{"d/a.yaml", "d/b.yaml"}},
		{embeds + "vars: v: _ @embed(glob=none/*.yaml, allowEmptyGlob)", table{}, nil},
		{embeds + "import \"encoding/hex\"\n_key: _ @embed(file=key, type=binary)\nvars: v: hex.Encode(_key)", "00ff", []string{"key"}},
		{withLib + "vars: v: lib.X", table{"port": 443}, []string{"../lib/x.json"}},
		{embeds + withLib + "_own: _ @embed(file=x.json)\nvars: v: [_own.port, lib.X.port]", []any{80, 443}, []string{"../lib/x.json", "x.json"}},
	} {
		writeModule(t, each.text, nil)
		file, err := Load(embedder, Options{})
		require.NoError(t, err, each.text)
		assert.Equal(t, each.want, file.root.Get("vars").Get("v").Data(), each.text)
		assert.ElementsMatch(t, each.paths, lists.Map(file.NamedPaths(), func(named NamedPath) string { return named.Path }), each.text)
	}
}

func TestMistakesInEmbedding(t *testing.T) {
	type files = map[string]string
	half := strings.Repeat("a", document.MaxSize/2+1)
	for _, each := range []struct {
		text  string
		files files
		want  string
	}{
		{embeds + "vars: _ @embed(file=none.json)", nil, `^../site/live/sub.cue:3: .*none.json: no such file`},
		{embeds + `vars: _ @embed(file="../lib/x.json")`, nil, `^../site/live/sub.cue:3: .*parent directory`},
		{embeds + "vars: _ @embed(glob=*.toml)", nil, `^../site/live/sub.cue:3: .*no matches`},
		{embeds + "vars: _ @embed(file=x.json)", files{"live/x.json": "{\n,"}, `^../site/live/.*invalid`},
		{embeds + "vars: _ @embed(file=x.yaml)", files{"live/x.yaml": "a: [\n"}, `^../site/live/.*x.yaml`},
		{embeds + "ssh: _ @embed(file=x.json)", files{"live/x.json": "{\n\"prot\": 1}"}, `^../site/live/x.json:2: unknown key "prot"`},
		{withLib + "ssh: lib.X", files{"lib/x.json": "{\n\"prot\": 1}"}, `^../site/lib/x.json:2: unknown key "prot"`},
		{embeds + withLib + "_own: _ @embed(file=x.json)\nssh: lib.X", files{"lib/x.json": `{"prot": 1}`}, `^../site/live/sub.cue:5: unknown key "prot"`},
		{embeds + "vars: v: _ @embed(file=motd, type=text)", files{"live/motd": half + half}, `^../site/live/sub.cue:3: @embed motd: .*10 MiB`},
		{embeds + "vars: v: _ @embed(glob=*.txt)", files{"live/a.txt": half, "live/b.txt": half}, `^../site/live/sub.cue:3: @embed b.txt: .*together .*10 MiB`},
		{withLib + "vars: lib.X", files{"lib/x.json": `"` + half + half + `"`}, `^../site/lib/lib.cue:3: @embed x.json: .*10 MiB`},
		{
			embeds + "vars: v: _ @embed(file=motd, type=text)",
			files{"live/motd": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 1\n"}, `^../site/live/sub.cue:3: @embed motd: .*LFS`,
		},
		{embeds + "vars: v: _ @embed(file=motd, type=text)", files{"live/motd": "caf\xe9"}, `^../site/live/sub.cue:3: .*UTF-8`},
		{"@extern(embed)\nvars: _ @embed(file=x.json)", nil, `^../site/live/sub.cue:1: .*add one after it, such as: package site$`},
	} {
		writeModule(t, each.text, each.files)
		_, err := Load(embedder, Options{})
		if assert.Error(t, err, each.text) {
			assert.Regexp(t, each.want, err.Error())
		}
	}
}

func TestEmbeddingOutsideAModuleSaysWhatToDo(t *testing.T) {
	writeModule(t, embeds+"vars: _ @embed(file=x.json)", nil)
	require.NoError(t, os.RemoveAll("../site/cue.mod"))
	_, err := Load(embedder, Options{})
	assert.ErrorContains(t, err, `sub.cue:1: @extern(embed) needs a CUE module; in this file's folder or one above it, run "cue mod init"`)
}

func TestAPipeIsNotEmbedded(t *testing.T) {
	writeModule(t, embeds+"vars: _ @embed(file=pipe.json)", nil)
	require.NoError(t, syscall.Mkfifo("../site/live/pipe.json", 0o600))
	_, err := Load(embedder, Options{})
	assert.ErrorContains(t, err, "@embed pipe.json: it is not a plain file")
}

func TestEmbeddedFilesAreSummedWithTheirNames(t *testing.T) {
	sums := func(files map[string]string) []string {
		writeModule(t, embeds+withLib+"vars: l: lib.X\nvars: v: _ @embed(glob=d/*.yaml)", files)
		file, err := Load(embedder, Options{})
		require.NoError(t, err)
		return file.TextSums()
	}
	first := sums(nil)
	assert.Equal(t, first, sums(map[string]string{"live/motd": "other", "live/d/.hidden.yaml": "n: 4"}), "in another folder, beside other files")
	for _, edit := range []map[string]string{{"lib/x.json": "{}"}, {"live/d/c.yaml": "n: 1"}, {"live/d/a.yaml": "n: 2", "live/d/b.yaml": "n: 1"}} {
		assert.NotEqual(t, first, sums(edit), edit)
	}
}
