package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	core "k8s.io/api/core/v1"
)

func TestInputsAsPeopleSaveThem(t *testing.T) {
	s := newSite(t, 1)
	s.startReplica()
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	ways := map[string]func(string) string{
		"bare":    strings.TrimSpace,
		"notepad": func(text string) string { return "\ufeff" + crlf(text) },
		"powershell": func(text string) string {
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(text))
			require.NoError(t, err)
			return wide
		},
	}
	for name, save := range ways {
		credentials := s.credentials()
		for key, text := range credentials {
			credentials[key] = save(text)
		}
		s.secret(name, credentials)
		require.NoError(t, s.client.Create(t.Context(), &core.ConfigMap{ObjectMeta: s.meta(name), BinaryData: map[string][]byte{
			"hosts": []byte(save(s.hosts[0].Address + "\n")),
			"sub.toml": []byte(save(fmt.Sprintf(`ssh.user = %q
collect = [{ type = "gen/file", path = "hosts" }]
provision = { gen = "g", state_dir = "~/.sub", cmds = [{ name = "a", cmd = "echo a >>ran" }] }
`, s.user))),
		}}))
		s.apply(strings.NewReplacer("web", name, "deploy", name).Replace(s.withSpec("file: sub.toml, configMaps: [web]")))
		s.becomes(name, "Done")
	}
	assert.Equal(t, "a", ran(s.hosts[0]))
}
