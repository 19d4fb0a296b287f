package remote

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/prompt"
	"github.com/sub/sub/remote/internal/sshconfig"
)

func TestAProxyCommandIsNotGivenTheFleetsPassword(t *testing.T) {
	var asked []string
	server, err := listenForAskpass(prompt.New(func(question string) (string, error) {
		asked = append(asked, question)
		return "answer to " + question, nil
	}))
	require.NoError(t, err)
	defer server.close()
	limit := deadline.New(t.Context(), patience)
	defer limit.Stop()
	resolved, err := new(sshconfig.Resolver).Resolve(Target{User: "ops", Host: "db"}, flagsOf(t, "-o", "ProxyCommand ssh -W %h:%p gate").parsed)
	require.NoError(t, err)
	hop := &settings{Settings: resolved}
	for _, variable := range server.expect(askpassCaller{limit: limit, hop: hop}, "sub") {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}

	for question, want := range map[string]string{
		"ops@db's password: ":   "SSH password for ops: ",
		"(ops@db) Password: ":   "SSH password for ops: ",
		"ops@gate's password: ": "ops@gate's password: ",
	} {
		var answer bytes.Buffer
		status, _ := AnswerAskpass([]string{question}, &answer)
		assert.Zero(t, status)
		assert.Equal(t, "answer to "+want+"\n", answer.String())
	}
	assert.Len(t, asked, 2)

	AnswerAskpass([]string{"ops@gate's password: "}, io.Discard)
	assert.Len(t, asked, 3, "what the gate refused is not sent again")
}
