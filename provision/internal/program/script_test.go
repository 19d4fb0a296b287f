package program

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/inventory"
)

var templateVars = inventory.Vars{"port": 80, "host": "db", "hosts": "a b", "peers": []any{map[string]any{"host": "c"}}}

func compileTemplate(t *testing.T, source string) *Program {
	t.Helper()
	dir := t.TempDir()
	lab.Write(t, filepath.Join(dir, "t"), source)
	program, err := Compile(Spec{Generation: "g", Dir: dir, Steps: []StepSpec{{Name: "s", Files: []FileSpec{{Source: "t", Dest: "d", Template: true}}}}})
	require.NoError(t, err)
	return program
}

func TestOnlyATemplateThatReadsAHostCannotBeExported(t *testing.T) {
	for source, exportable := range map[string]bool{
		`{{ .vars.host }}{{ (.vars).hosts }}`:                            true,
		`{{ with .vars }}{{ .host }}{{ index . "hosts" }}{{ end }}`:      true,
		`{{ range $p := .vars.peers }}{{ .host }}{{ $p.host }}{{ end }}`: true,
		`{{ if false }}{{ .host.name }}{{ end }}`:                        false,
		`{{ range .vars.peers }}{{ $.host.name }}{{ end }}`:              false,
		`{{ with . }}{{ if index . "hosts" }}{{ end }}{{ end }}`:         false,
		`{{ $top := . }}{{ $top.host.name }}`:                            false,
		`{{ range list . }}{{ range .hosts }}{{ end }}{{ end }}`:         false,
	} {
		err := compileTemplate(t, source).Export(io.Discard, ExportOptions{Vars: templateVars}, nil)
		assert.Equal(t, exportable, err == nil, "%s: %v", source, err)
	}
}
