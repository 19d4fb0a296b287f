package builtin

import (
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sub/sub/remote/internal/destination"
)

// connection is a login to a host, or to a jump host.
type connection struct {
	target destination.Target
	link   *link
	client *ssh.Client
	// sessions counts those that keep it open.
	sessions atomic.Int32
	closed   atomic.Bool
	silent   atomic.Bool // whether it was closed because nothing arrived
}

func (c *connection) Alive() bool { return !c.closed.Load() }

func (c *connection) Close() {
	if !c.closed.Swap(true) {
		_ = c.link.Close()
	}
}

// leave is for a session that has ended. It reports whether that was the last, and has closed the connection.
func (c *connection) leave() bool {
	last := c.sessions.Add(-1) <= 0
	if last {
		c.Close()
	}
	return last
}

// keepAlive closes the connection once the server has been silent for too
// long. Any byte counts, since an answer may queue behind a long transfer.
func (c *connection) keepAlive(silence, interval time.Duration) {
	if interval <= 0 || interval > silence/4 {
		interval = silence / 4
	}
	c.link.markActive() // time spent at a prompt is not the server's silence
	ended := make(chan struct{})
	go func() {
		_ = c.client.Wait()
		c.Close()
		close(ended)
	}()
	go func() {
		ticker := time.NewTicker(max(interval, time.Millisecond))
		defer ticker.Stop()
		var asking atomic.Bool
		for {
			select {
			case <-ended:
				return
			case <-ticker.C:
			}
			if c.link.quietFor() >= silence {
				c.silent.Store(true)
				c.Close()
				return
			}
			if !asking.Swap(true) {
				go func() {
					_, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil) // only the answer's arrival matters
					asking.Store(false)
				}()
			}
		}
	}()
}
