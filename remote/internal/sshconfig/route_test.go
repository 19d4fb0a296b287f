package sshconfig

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/remote/internal/destination"
)

func TestNoJumpHostInAnyLetterCase(t *testing.T) {
	route, err := (&Resolver{Confined: true}).Route(destination.Target{Host: "127.0.0.1"}, flagsOf(t, "-J", "NONE"))
	require.NoError(t, err)
	require.Len(t, route, 1)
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
		if route, err := new(Resolver).Route(destination.Target{Host: host}, flags); err == nil {
			assert.Equal(t, host, route[len(route)-1].Target.Host)
		}
	})
}
