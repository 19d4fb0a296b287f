package soak

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// relay carries an operator's connections to a host, so that they can be cut.
type relay struct {
	net.Listener
	links sync.Map
}

func newRelay(t *testing.T, host string) *relay {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	r := &relay{Listener: listener}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer near.Close()
				if far, err := new(net.Dialer).DialContext(t.Context(), "tcp", host); err == nil {
					r.carry(near, far)
				}
			}()
		}
	}()
	return r
}

func (r *relay) carry(near, far net.Conn) {
	r.links.Store(near, true)
	defer r.links.Delete(near)
	go func() {
		_, _ = io.Copy(far, near)
		_ = far.Close()
	}()
	_, _ = io.Copy(near, far)
}

// cut reports whether there was a link to cut.
func (r *relay) cut() (hit bool) {
	for link := range r.links.Range {
		hit = link.(net.Conn).Close() == nil || hit //nolint:forcetypeassert // nothing else is stored
	}
	return hit
}
