package remote

import (
	"context"
	"os/exec"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshconfig"
)

// master is a control master on a jump host, through which the system's ssh
// reaches the hosts behind it.
type master struct {
	target Target
	socket string
	run    *sshRun // nil if it is the operator's own
}

func (m *master) alive() bool {
	if m.run == nil {
		return sshconfig.Exists(m.socket)
	}
	return m.run.Alive()
}

func (m *master) close() {
	if m.run != nil {
		m.run.close()
	}
}

func (c *openSSH) jumpTo(limit *deadline.Deadline, route []*settings, through jump) (jump, error) {
	hop := route[len(route)-1]
	if socket := c.openMaster(limit.Context(), hop); socket != "" {
		return &master{target: hop.Target, socket: socket}, nil
	}
	run := c.prepare(limit, hop, through, hop.Target.String())
	err := run.EndWithParent()
	if err == nil {
		err = run.Start()
	}
	if err != nil {
		return nil, &Error{Cause: NoConnection, Message: "cannot start ssh: " + hosterr.ShortReason(err)}
	}
	started := &master{hop.Target, run.base + ".sock", run}
	for !sshconfig.Exists(started.socket) {
		if !run.Alive() || !parallel.Sleep(limit.Context(), 5*time.Millisecond) {
			defer run.close()
			return nil, run.failure(limit)
		}
	}
	return started, nil
}

// openMaster returns the socket of a master that the operator has open, if
// there is one. A new login might need a one-time code.
func (c *openSSH) openMaster(ctx context.Context, hop *settings) string {
	if hop.Get("controlpath") == "" {
		return ""
	}
	socket := c.resolver.ControlPath(hop.Settings)
	check := exec.CommandContext(ctx, c.resolver.SSH, "-F", "/dev/null", "-S", sshconfig.EscapeTokens(socket), "-O", "check", "jump")
	if !sshconfig.Exists(socket) || check.Run() != nil {
		return ""
	}
	return socket
}
