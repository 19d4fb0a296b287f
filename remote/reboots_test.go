package remote

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/remote/internal/transport"
)

func TestWhatARebootMayExplain(t *testing.T) {
	gate, inner, direct := Target{Host: "gate"}, Target{Host: "inner"}, Target{Host: "direct"}
	lost, refused := &Error{Cause: Lost}, &Error{Cause: LoginRefused}
	reboots := newReboots(time.Hour)
	reboots.noteWay(inner, transport.ByJump)
	reboots.Begin(inner, time.Now().Add(time.Hour))
	assert.False(t, reboots.MayHaveCutOff(inner, lost), "its own")

	reboots.Begin(gate, time.Now().Add(time.Hour))
	assert.True(t, reboots.MayHaveCutOff(inner, lost))
	assert.True(t, reboots.MayHaveCutOff(inner, &Error{Cause: LoginRefused, Jump: "gate"}))
	assert.False(t, reboots.MayHaveCutOff(inner, &Error{Cause: ChangedKey, Jump: "gate"}))
	assert.False(t, reboots.MayHaveCutOff(inner, refused))
	assert.False(t, reboots.MayHaveCutOff(direct, lost))

	reboots.End(gate, true)
	assert.True(t, reboots.MayHaveCutOff(inner, lost), "a connection may outlast it")
	reboots.End(gate, false)
	assert.False(t, reboots.MayHaveCutOff(inner, lost))
}
