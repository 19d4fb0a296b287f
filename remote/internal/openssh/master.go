package openssh

import (
	"context"
	"time"

	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/destination"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
)

// master is a control master: on a jump host, through which the system's ssh reaches the
// hosts behind it, or on a host that takes each command in a session of its own.
type master struct {
	target destination.Target
	socket string
	run    *sshRun // nil if it is the operator's own
}

func (m *master) Alive() bool {
	if m.run == nil {
		return sshconfig.Exists(m.socket)
	}
	return m.run.Alive()
}

func (m *master) Close() {
	if m.run != nil {
		m.run.close()
	}
}

// connectMaster uses the operator's master if one is open, and otherwise starts one.
func (c *Client) connectMaster(limit *deadline.Deadline, hop *sshhop.Hop, through *master) (*master, error) {
	if socket := c.existingMaster(limit.Context(), hop); socket != "" {
		return &master{target: hop.Target, socket: socket}, nil
	}
	run := c.prepare(limit, hop, through)
	err := run.EndWithParent()
	if err == nil {
		err = run.Start()
	}
	if err != nil {
		return nil, cannotStart(err)
	}
	started := &master{hop.Target, run.socket, run}
	for !sshconfig.Exists(started.socket) {
		if !run.Alive() || !parallel.Sleep(limit.Context(), 5*time.Millisecond) {
			defer run.close()
			return nil, run.failure(limit)
		}
	}
	return started, nil
}

// existingMaster returns the socket of a master that the operator has open, if
// there is one. A new login might need a one-time code.
func (c *Client) existingMaster(ctx context.Context, hop *sshhop.Hop) string {
	if hop.Get("controlpath") == "" {
		return ""
	}
	socket := c.options.Resolver.ControlPath(hop.Settings)
	check := local.Program(ctx, c.options.Resolver.SSH, "-F", "/dev/null", "-S", sshconfig.EscapeTokens(socket), "-O", "check", "jump")
	if !sshconfig.Exists(socket) || check.Run() != nil {
		return ""
	}
	return socket
}
