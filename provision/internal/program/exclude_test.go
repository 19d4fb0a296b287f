package program

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func compileFiles(files ...FileSpec) (*Program, error) {
	tree := fstest.MapFS{"empty": {}, "text": {Data: []byte("{{ 1 }}\n")}}
	for _, name := range []string{".git/config", "a.swp", "b", "d/a.swp", "d/b/c"} {
		tree["site/"+name] = &fstest.MapFile{}
	}
	return Compile(Spec{Generation: "g", FS: tree, Steps: []StepSpec{{Name: "s", Files: files}}})
}

func TestExclude(t *testing.T) {
	for patterns, want := range map[string]string{
		".git\n*.swp": "b d/b/c",
		"b":           ".git/config a.swp d/a.swp",
		"b/":          ".git/config a.swp b d/a.swp",
		"/b\n.*":      "a.swp d/a.swp d/b/c",
		"d/*.swp":     ".git/config a.swp b d/b/c",
		"**/c\n[!d]*": "",
		"d/**":        ".git/config a.swp b",
		"site":        ".git/config a.swp b d/a.swp d/b/c",
	} {
		program, err := compileFiles(FileSpec{Source: "site", Dest: "/srv", Exclude: patterns})
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(program.Sent()[0].Files, " "), patterns)
	}
}

func TestChecksumsOfFileKeys(t *testing.T) {
	sum := func(file FileSpec) string {
		file.Dest = "/a"
		program, err := compileFiles(file)
		require.NoError(t, err)
		return program.Identities()[0].Checksum
	}
	assert.Equal(t, sum(FileSpec{Source: "empty"}), sum(FileSpec{Inline: true}))
	assert.Equal(t, sum(FileSpec{Source: "text", Template: true}), sum(FileSpec{Inline: true, Content: "{{ 1 }}\n", Template: true}))
	assert.Equal(t, sum(FileSpec{Source: "site"}), sum(FileSpec{Source: "site", Exclude: "unmatched"}))
	assert.NotEqual(t, sum(FileSpec{Source: "site"}), sum(FileSpec{Source: "site", Prune: true}))
	assert.NotEqual(t, sum(FileSpec{Source: "site", Exclude: "*"}), sum(FileSpec{Absent: true}))
}

func TestMistakesInFileKeys(t *testing.T) {
	for want, files := range map[string][]FileSpec{
		"the path of a file":     {{Absent: true, Dest: "/a/"}},
		"a src that is a folder": {{Source: "text", Prune: true, Dest: "/a"}},
		"is not a pattern":       {{Source: "site", Exclude: "[", Dest: "/a"}},
		"bring a file back":      {{Source: "site", Exclude: "!a", Dest: "/a"}},
		"line break":             {{Inline: true, Dest: "/a\nb"}},
		"writes it too":          {{Source: "site", Dest: "/a"}, {Absent: true, Dest: "/a/b"}},
	} {
		_, err := compileFiles(files...)
		assert.ErrorContains(t, err, want)
	}
}
