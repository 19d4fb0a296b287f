// Package sshhop is one SSH server on the way to a host, and the words for each
// way in which a login there can fail. Both SSH clients use them, so that their
// messages are the same.
package sshhop

import (
	"strings"

	"github.com/sub/sub/remote/internal/sshconfig"
)

// Hop is a host that was asked for, or a jump host on the way to it.
type Hop struct {
	*sshconfig.Settings
	// IsJump is whether the login is only for reaching other hosts.
	IsJump bool
	// Unattended is whether the login must fail rather than wait for the operator.
	Unattended bool
	// Command, if set, is run in place of sh.
	Command string
}

// User returns whom to log in as.
func (h *Hop) User() string { return h.Get("user") }

// JumpName returns the name of a jump host as it was written, and "" for any other.
func (h *Hop) JumpName() string {
	if !h.IsJump {
		return ""
	}
	return h.Target.String()
}

// NeedsTouch reports whether a type of key, or of signature, is a security key's.
func NeedsTouch(algorithm string) bool {
	return strings.HasPrefix(strings.TrimPrefix(algorithm, "webauthn-"), "sk-")
}
