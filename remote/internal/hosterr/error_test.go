package hosterr

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCausesAreClassified(t *testing.T) {
	for cause, want := range map[Cause]struct{ temporary, sudoFailed bool }{
		NoConnection: {temporary: true}, Lost: {temporary: true}, LoginRefused: {}, ChangedKey: {},
		SudoPasswordNeeded: {sudoFailed: true}, SudoRefused: {sudoFailed: true},
	} {
		failure := &Error{Cause: cause}
		assert.Equal(t, want.temporary, Temporary(fmt.Errorf("web1: %w", failure)), cause)
		assert.Equal(t, want.sudoFailed, failure.SudoFailed(), cause)
	}
}

func TestWhenToTryAgain(t *testing.T) {
	marked := func(cause Cause, mark func(*Error)) *Error {
		failure := &Error{Cause: cause}
		mark(failure)
		return failure
	}
	for name, test := range map[string]struct {
		failure *Error
		booting bool
		after   time.Duration
	}{
		"closed port":      {&Error{Cause: NoConnection}, true, 0},
		"key refused":      {&Error{Cause: LoginRefused}, true, refusalPenalty},
		"password refused": {marked(LoginRefused, MarkPasswordSent), false, refusalPenalty},
		"login cut off":    {marked(NoConnection, MarkCutOff), true, refusalPenalty},
		"changed host key": {&Error{Cause: ChangedKey}, false, 0},
	} {
		assert.Equal(t, test.booting, MayBeBooting(test.failure), name)
		assert.Equal(t, test.after, test.failure.RetryAfter(), name)
	}
}

func TestTheFirstJumpHostToFailIsNamed(t *testing.T) {
	failure := &Error{Message: "handshake", Detail: "more"}
	MarkDropped(failure)
	var atFault *Error
	require.ErrorAs(t, AtJump(AtJump(failure, "outer"), "inner"), &atFault)
	assert.EqualError(t, atFault, "jump host outer: handshake\nmore")
	assert.False(t, Dropped(atFault), "the hosts behind it do not try it again")
	assert.Empty(t, failure.Jump, "other hosts may share the original")
	assert.NoError(t, AtJump(nil, "outer"))
}

func TestShortReason(t *testing.T) {
	for want, err := range map[string]error{
		"connection refused":        &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED},
		"the name does not resolve": &net.DNSError{IsNotFound: true},
		"the name lookup failed":    &net.DNSError{IsTimeout: true},
		"bad packet":                errors.New("ssh: handshake failed: ssh: bad packet"),
	} {
		assert.Equal(t, want, ShortReason(err))
	}
}
