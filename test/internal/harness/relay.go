package harness

import (
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sub/sub/internal/lab"
)

// Serve listens on "tcp" and "127.0.0.1:0", or on "unix" and a path, and returns
// the address. It closes each connection when handle returns.
func Serve(t testing.TB, network, address string, handle func(net.Conn)) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// Link says how a relay differs from a perfect network.
type Link struct {
	// Delay is added in each direction.
	Delay time.Duration
	// Silent is asked whenever the host sends something. Once it is true, that
	// connection stays open and passes nothing more to the operator.
	Silent func() bool
}

// Relay carries connections to a host, so that they can be slowed, counted or cut.
type Relay struct {
	Address string

	connections sync.Map
	sent        atomic.Int64
}

// NewRelay starts a relay to an address.
func NewRelay(t testing.TB, to string, link Link) *Relay {
	t.Helper()
	r, ctx := &Relay{}, t.Context()
	r.Address = Serve(t, "tcp", "127.0.0.1:0", func(operator net.Conn) {
		host, err := new(net.Dialer).DialContext(ctx, "tcp", to)
		if err != nil {
			return
		}
		defer host.Close()
		r.connections.Store(operator, true)
		defer r.connections.Delete(operator)
		go func() {
			defer host.Close()
			carry(host, operator, link.Delay, func(size int) { r.sent.Add(int64(size)) })
		}()
		carry(operator, host, link.Delay, func(int) {
			if link.Silent != nil && link.Silent() {
				<-ctx.Done()
			}
		})
	})
	return r
}

// Relay starts a relay to one of the operator's hosts, and adds it to known_hosts
// with that host's key. To use it, put its Address in Hosts or after -H.
func (o *Operator) Relay(to string, link Link) *Relay {
	o.t.Helper()
	r := NewRelay(o.t, to, link)
	known, err := os.ReadFile(o.knownHosts)
	require.NoError(o.t, err)
	_, rest, found := strings.Cut(string(known), knownhosts.Normalize(to)+" ")
	require.True(o.t, found, "%s is none of the operator's hosts", to)
	key, _, _ := strings.Cut(rest, "\n")
	lab.Write(o.t, o.knownHosts, string(known)+knownhosts.Normalize(r.Address)+" "+key+"\n")
	return r
}

// Cut drops the open connections, and reports whether there were any. New ones are still carried.
func (r *Relay) Cut() (hit bool) {
	for conn := range r.connections.Range {
		hit = conn.(net.Conn).Close() == nil || hit //nolint:forcetypeassert // nothing else is stored
	}
	return hit
}

// Sent counts the bytes that have gone to the host.
func (r *Relay) Sent() int64 { return r.sent.Load() }

// carry copies until either side ends. It goes on reading during a delay, so
// that the delay does not limit the rate.
func carry(to, from net.Conn, delay time.Duration, afterRead func(size int)) {
	type packet struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan packet, 1<<14)
	go func() {
		defer close(underWay)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			afterRead(n)
			if err != nil {
				return
			}
			underWay <- packet{append([]byte{}, buffer[:n]...), time.Now().Add(delay)}
		}
	}()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close() // which ends the reader
		}
	}
}
