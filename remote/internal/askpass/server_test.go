package askpass

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/destination"
	"github.com/sub/sub/remote/internal/prompt"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
)

func TestAProxyCommandIsNotGivenTheFleetsPassword(t *testing.T) {
	var asked []string
	server := NewServer("sub", prompt.New(func(question string) (string, error) {
		asked = append(asked, question)
		return "answer to " + question, nil
	}), t.Errorf)
	defer server.Close()
	limit := deadline.New(t.Context(), time.Minute)
	defer limit.Stop()
	flags, err := sshconfig.ParseFlags("-o", "ProxyCommand ssh -W %h:%p gate")
	require.NoError(t, err)
	resolved, err := new(sshconfig.Resolver).Resolve(destination.Target{User: "ops", Host: "db"}, flags)
	require.NoError(t, err)
	for _, variable := range server.Env(limit, &sshhop.Hop{Settings: resolved}) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}

	for question, want := range map[string]string{
		"ops@db's password: ":   "SSH password for ops: ",
		"(ops@db) Password: ":   "SSH password for ops: ",
		"ops@gate's password: ": "ops@gate's password: ",
	} {
		var answer bytes.Buffer
		status, _ := Answer([]string{question}, &answer)
		assert.Zero(t, status)
		assert.Equal(t, "answer to "+want+"\n", answer.String())
	}
	assert.Len(t, asked, 2)

	Answer([]string{"ops@gate's password: "}, io.Discard)
	assert.Len(t, asked, 3, "what the gate refused is not sent again")
}

func TestWithoutAProgramOnlyAnUnattendedLoginIsSilenced(t *testing.T) {
	server := NewServer("", prompt.New(nil), t.Errorf)
	defer server.Close()
	limit := deadline.New(t.Context(), time.Minute)
	defer limit.Stop()
	assert.Empty(t, server.Env(limit, &sshhop.Hop{}))
	assert.Contains(t, server.Env(limit, &sshhop.Hop{Unattended: true}), "SSH_ASKPASS=false")
}
