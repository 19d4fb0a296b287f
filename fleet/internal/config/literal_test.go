package config

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func literalsIn(text string) error {
	tree := fstest.MapFS{"sub.toml": {Data: []byte("secrets.PW.env = 'PW'\n[provision]\ngen = 'g'\n" + text)}, "site/[id].js": {}, "app.tmpl": {Data: []byte("{{ .vars.port }}")}}
	file, err := Load("sub.toml", Options{FS: tree})
	if err != nil {
		return err
	}
	program, err := file.Compile()
	if err != nil {
		return err
	}
	return file.Literals(program).OrNil()
}

func withEntry(keys string) string { return "cmds = [{ name = 's', files = [{ " + keys + " }] }]" }

func TestTextThatLooksExpandedIsRefused(t *testing.T) {
	for _, dest := range []string{"/a/{{ .vars.x }}/b", "{{ x }}/b", "/a/$x", "/a/${x}", "/a/$(id -un)", "/a/`id`", "/a/*.conf", "/a/b?", "/a/[ab]", "/a/{b,c}", "/a/{1..3}", "/a/~/b"} {
		for _, keys := range []string{"absent = true", "content = ''", "content = '', template = true", "src = 'site'"} {
			keys += ", dest = '" + dest + "'"
			if !strings.Contains(keys, "template") || !strings.Contains(dest, "{{") {
				assert.ErrorContains(t, literalsIn(withEntry(keys)), "sub.toml:4: step s: dest "+dest+" is not expanded", keys)
			}
			assert.NoError(t, literalsIn(withEntry(keys+", literal = true")), keys)
		}
	}
	for text, want := range map[string]string{
		withEntry("dest = '/{{ .vars.x }}/$y', content = '', template = true"): "so $y would be part of a name",
		withEntry("dest = '/a', content = '', owner = '$USER'"):                "owner $USER is not expanded",
		withEntry("dest = '/a', content = '', group = '{{ .vars.g }}'"):        "group {{ .vars.g }} is not expanded",
		withEntry("dest = '/a', src = 'site/*.js'"):                            "a src is not expanded",
		withEntry("dest = '/a', src = 'site', exclude = ['*.{key,pem}']"):      "{key,pem} would leave nothing out",
		withEntry("dest = '/a', content = 'p={{.vars.port}}'"):                 "content holds {{.vars.port}}",
		withEntry(`dest = '/a', content = '{{- index $.vars "p" }}'`):          "is no template",
		withEntry("dest = '/a', content = '{{ .secrets.PW | shellquote }}'"):   "is no template",
		"cmds = [{ name = 's', cmd = 'hostname {{ .host.name }}' }]":           "{{ .host.name }} would stay as it is",
		"rollout.before = 'drain {{ .host.name }}'":                            "sub.toml:4: before: shell is no template",
		withEntry("dest = '/a', src = 'app.tmpl'"):                             "src app.tmpl holds {{ .vars.port }}",
		"[vars]\nd = ['{{ .vars.site }}/x']":                                   "sub.toml:5: d[0]: a var is no template",
		"cmds = [{ name = 's', cmd = 'echo {{ port }}' }]\n[vars]\nport = 1":   "{{ port }} would stay as it is",
		"state_dir = '/var/lib/$app'":                                          "sub.toml:4: state_dir is not expanded",
		"[ssh]\nuser = '$USER'":                                                "sub.toml:5: user $USER is not expanded",
	} {
		require.ErrorContains(t, literalsIn(text), want, text)
	}
}

func TestOrdinaryTextIsNot(t *testing.T) {
	for _, keys := range []string{
		`dest = '/etc/systemd/system/a\x2db@.mount', content = ''`, "dest = '~/a~', content = ''", "dest = '/usr/bin/[', content = ''",
		"dest = '/srv/share$/a', content = '', owner = 'pc$'", "dest = '/a/', src = 'site/[id].js'", "dest = '/a/{3f2504e0-4f89}', content = ''",
		`dest = '/a', src = 'site', exclude = ['$RECYCLE.BIN', '~*', '\{a,b}']`,
		"dest = '/a', content = '{{ $labels.host.name }} {{ .host }} {{ .State.vars }} ${{ vars.X }} {{ .secrets.other }} .vars.x'",
		"dest = '/a', content = '{{ range .Values.sites }}{{ .host.name }}{{ end }}'",
		"dest = '/a', content = '{{ .vars.x }}', template = false", "dest = '/a', content = '{{ .vars.x }}', template = true",
	} {
		assert.NoError(t, literalsIn(withEntry(keys)), keys)
	}
	assert.NoError(t, literalsIn(withEntry("dest = '/a', src = 'app.tmpl', template = false")))
	assert.NoError(t, literalsIn("cmds = [{ name = 's', cmd = 'echo {{ other }} # as {{ .vars.port }}' }]"))
}
