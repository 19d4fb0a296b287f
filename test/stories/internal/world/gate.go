package world

import (
	"context"
	"net"
	"os"
	"sync"
	"sync/atomic"
)

// gate carries connections to a host, and can cut them, or refuse them for a time.
type gate struct {
	address, to string
	// signal is the host's CutFile.
	signal string
	// fuse counts down the operator's packets to a cut.
	fuse atomic.Int64
	// cut and orphans are set by each cut, for their readers to clear.
	cut, orphans atomic.Bool

	mu       sync.Mutex
	listener net.Listener // nil while it is closed
}

func (g *gate) open() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listener != nil {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", g.address)
	if err != nil {
		return err
	}
	g.listener, g.address = listener, listener.Addr().String()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go g.serve(conn)
		}
	}()
	return nil
}

func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listener != nil {
		_ = g.listener.Close()
		g.listener = nil
	}
}

func (g *gate) closed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.listener == nil
}

func (g *gate) serve(operator net.Conn) {
	defer operator.Close()
	host, err := new(net.Dialer).DialContext(context.Background(), "tcp", g.to)
	if err != nil {
		return
	}
	defer host.Close()
	var lost atomic.Bool
	go func() {
		defer host.Close()
		carry(host, operator, func() bool {
			if g.fuse.Load() > 0 && g.fuse.Add(-1) == 0 {
				lost.Store(true)
			}
			return true
		})
	}()
	carry(operator, host, func() bool {
		if !lost.Load() && !g.signalled() {
			return true
		}
		g.orphans.Store(true)
		g.cut.Store(true)
		return false
	})
}

// signalled obeys and removes the host's CutFile.
func (g *gate) signalled() bool {
	info, err := os.Stat(g.signal)
	if err != nil || os.Remove(g.signal) != nil {
		return false
	}
	if info.Size() > 0 {
		g.close()
	}
	return true
}

// carry copies until either side ends, or passes refuses a packet.
func carry(to, from net.Conn, passes func() bool) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if err != nil || !passes() {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
