package remote

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/remote/internal/sshconfig"
)

func TestADialerThatWasNotMadeOpensNothing(t *testing.T) {
	target := Target{Host: "127.0.0.1"}
	for _, dialer := range []*Dialer{nil, {}} {
		_, err := dialer.With(Flags{}).Open(t.Context(), target)
		assert.ErrorIs(t, err, errNoDialer)
		_, err = dialer.Locate(target)
		assert.ErrorIs(t, err, errNoDialer)
		assert.Equal(t, DefaultTimeout, dialer.Silence())
		assert.Equal(t, 1, dialer.Descriptors())
		dialer.Close()
	}
}

func TestAShellThatWasNotOpenedFailsEveryRequest(t *testing.T) {
	for _, shell := range []*Shell{nil, {}} {
		_, writeErr := shell.Write(nil)
		_, receiveErr := shell.Receive(io.Discard)
		_, batchErr := shell.Batch([]Command{{}})
		_, runErr := shell.Run("", nil, nil)
		for _, err := range []error{shell.Send(""), shell.Elevate(), writeErr, receiveErr, batchErr, runErr} {
			assert.ErrorIs(t, err, errNotOpened)
		}
		shell.Close()
	}
}

func TestAShellSurvivesOddArguments(t *testing.T) {
	shell := localShell(t, "/bin", "exec sh", patience)
	_, err := shell.Batch([]Command{{Script: "echo text", Limit: -1}})
	assert.ErrorContains(t, err, "cannot be negative")
	status, err := shell.Run("echo text; exit 3", nil, nil)
	require.NoError(t, err)
	assert.Equal(t, 3, status)
}

func TestANilContextIsAnError(t *testing.T) {
	dialer, err := NewDialer(Options{Confined: true})
	require.NoError(t, err)
	defer dialer.Close()
	var none context.Context
	_, err = dialer.Open(none, Target{Host: "127.0.0.1"})
	assert.ErrorIs(t, err, errNoContext)
	_, err = Endpoint{Host: "localhost"}.Addresses(none)
	assert.ErrorIs(t, err, errNoContext)
}

func TestNilErrorsAndMissingWords(t *testing.T) {
	var failure *Error
	assert.Equal(t, "<nil>", failure.Error())
	assert.False(t, failure.SudoFailed())
	assert.False(t, Temporary(errors.Join(failure)))
	assert.Empty(t, Reply{"7"}.Word(-1))
	assert.Equal(t, -1, Reply{"7"}.Number(-1))
}

func TestNoJumpHostInAnyLetterCase(t *testing.T) {
	dialer, err := NewDialer(Options{Confined: true, Flags: flagsOf(t, "-J", "NONE")})
	require.NoError(t, err)
	defer dialer.Close()
	route, err := dialer.route(Target{Host: "127.0.0.1"})
	require.NoError(t, err)
	require.Len(t, route, 1)
	assert.False(t, route[0].endpoint(nil).Proxied)
}

// FuzzRoute makes no connection: without ssh, a route comes from the flags alone.
func FuzzRoute(f *testing.F) {
	f.Add("-J", "a,b", "web")
	f.Add("-o", "ProxyJump=%h", "none")
	f.Add("-o", `UserKnownHostsFile=""`, "[::1]:22")
	f.Fuzz(func(t *testing.T, flag, value, host string) {
		flags, err := ParseFlags(flag, value)
		if err != nil {
			return
		}
		dialer := &Dialer{shared: &shared{resolver: new(sshconfig.Resolver)}, flags: flags.parsed}
		if route, err := dialer.route(Target{Host: host}); err == nil {
			assert.Equal(t, host, route[len(route)-1].Target.Host)
		}
	})
}
