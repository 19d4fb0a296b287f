package remote

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sub/sub/internal/backoff"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/transport"
)

// Reboots knows which hosts a Dialer's user is rebooting. Any may be the way to others, under
// another name, so meanwhile the Dialer waits for a jump host or a ProxyCommand that fails.
// It is safe for concurrent use. A nil one knows of none.
type Reboots struct {
	// grace is how long a connection, or a failure to make one, may outlast a reboot.
	grace time.Duration

	mu    sync.Mutex
	until map[Target]time.Time
	ways  map[Target]transport.Way // of the hosts that are not dialled directly
}

func newReboots(grace time.Duration) *Reboots {
	return &Reboots{grace: grace, until: map[Target]time.Time{}, ways: map[Target]transport.Way{}}
}

// Begin says that a host may be away from now until a deadline.
func (r *Reboots) Begin(host Target, deadline time.Time) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.until[host] = deadline
	}
}

// End says that the host is no longer waited for, and whether it is back.
func (r *Reboots) End(host Target, back bool) {
	if r != nil && back {
		r.Begin(host, time.Now().Add(r.grace))
	} else {
		r.Begin(host, time.Time{})
	}
}

func (r *Reboots) noteWay(host Target, way transport.Way) {
	if way != transport.Direct {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ways[host] = way
	}
}

// MayHaveCutOff reports whether another host's reboot could explain a failure to reach this one.
func (r *Reboots) MayHaveCutOff(host Target, err error) bool {
	may, _ := r.explain(host, err)
	return may
}

// explain also reports whether the way there may be at fault. If not, a jump host has passed
// the connection on, and has at most gone down during it.
func (r *Reboots) explain(host Target, err error) (may, wayAtFault bool) {
	failure, ok := errors.AsType[*Error](err)
	if r == nil || !ok {
		return false, false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// pam_nologin refuses logins until a boot is complete.
	if booting := failure.Jump != "" && hosterr.MayBeBooting(failure); !booting && (r.ways[host] == transport.Direct || !Temporary(failure)) {
		return false, false
	}
	for other, until := range r.until {
		if time.Now().After(until) {
			delete(r.until, other)
		} else if other != host {
			return true, failure.Jump != "" || r.ways[host] == transport.ByCommand
		}
	}
	return false, false
}

// triesBehindAJump is how often a host is tried while its jump host seems to be up.
const triesBehindAJump = 3

// open calls open, and again for as long as a reboot may be in the way.
func (r *Reboots) open(ctx context.Context, host Target, open openFunc) (*Shell, error) {
	pauses := backoff.Pauses{First: time.Second / 4, Longest: 2 * time.Second}
	for failures, own := 0, 0; ; failures++ {
		shell, err := open(ctx)
		may, wayAtFault := r.explain(host, err)
		if !wayAtFault {
			own++
		}
		if !may || own == triesBehindAJump {
			return shell, err
		}
		failure, _ := errors.AsType[*Error](err)
		if !parallel.Sleep(ctx, failure.RetryAfter()+backoff.Jittered(pauses.After(failures))) {
			return nil, context.Cause(ctx)
		}
	}
}
