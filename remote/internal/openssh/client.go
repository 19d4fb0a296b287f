// Package openssh is the client that runs the system's ssh for each host.
package openssh

import (
	"os"
	"sync/atomic"
	"time"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/prompt"
	"github.com/sub/sub/remote/internal/route"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
	"github.com/sub/sub/remote/internal/transport"
)

// Options is what a Client works with.
type Options struct {
	// Resolver also names the ssh to run.
	Resolver *sshconfig.Resolver
	// Timeout is the deadline for each hop, or zero to go by ssh's config.
	Timeout time.Duration
	// Silence is how long a connection may receive nothing before it counts as lost.
	Silence time.Duration
	// AcceptNew lets unknown hosts in, whatever ssh's config says.
	AcceptNew bool
	// MayWriteKnownHosts must be set for any unknown host to be let in, since ssh
	// has no other place to record its key.
	MayWriteKnownHosts bool
	Prompter           *prompt.Prompter
	Askpass            Askpass
}

// Askpass takes the questions that ssh has for the operator.
type Askpass interface {
	// Enabled is false if ssh is left to ask on the terminal itself.
	Enabled() bool
	// Env returns the variables to add to ssh's environment.
	Env(limit *deadline.Deadline, hop *sshhop.Hop) []string
}

// Client is safe for concurrent use, and shares jump hosts among its logins.
type Client struct {
	options Options
	router  *route.Router[*master]
	scratch string       // a private folder for logs and sockets
	lastRun atomic.Int64 // numbers the files in it
}

// New makes a temporary folder, which Close removes.
func New(options Options) (*Client, error) {
	scratch, err := sshconfig.SocketFolder()
	if err != nil {
		return nil, err
	}
	c := &Client{options: options, scratch: scratch}
	c.router = route.New(route.Options[*master]{
		Resolver: options.Resolver, Timeout: options.Timeout, ConnectJump: c.connectMaster, StartShell: c.startShell,
	})
	return c, nil
}

// WithFlags returns the way to hosts that ssh takes with those flags.
func (c *Client) WithFlags(flags sshconfig.Flags) transport.Client { return c.router.WithFlags(flags) }

// Close ends the connections to jump hosts.
func (c *Client) Close() {
	c.router.Close()
	_ = os.RemoveAll(c.scratch)
}
