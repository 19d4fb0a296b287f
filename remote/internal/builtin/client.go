// Package builtin is the client that speaks SSH itself, through x/crypto, and
// starts no process for a host.
package builtin

import (
	"time"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/endpoint"
	"github.com/sub/sub/remote/internal/hostkeys"
	"github.com/sub/sub/remote/internal/prompt"
	"github.com/sub/sub/remote/internal/route"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
	"github.com/sub/sub/remote/internal/transport"
)

// Options is what a Client works with.
type Options struct {
	Resolver *sshconfig.Resolver
	// Timeout is the deadline for each hop, or zero to go by ssh's config.
	Timeout time.Duration
	// Silence is how long a connection may receive nothing before it counts as lost.
	Silence time.Duration
	// Keys are private keys in PEM form, which are offered before any other.
	Keys         [][]byte
	HostKeys     hostkeys.Options
	AddressRules endpoint.Rules
	Prompter     *prompt.Prompter
	Askpass      Askpass
	// Warn is told of settings that are ignored, at each login.
	Warn func(format string, args ...any)
}

// Askpass takes the questions of an ssh that runs in a ProxyCommand.
type Askpass interface {
	// Env returns the variables to add to the command's environment.
	Env(limit *deadline.Deadline, hop *sshhop.Hop) []string
}

// Client is safe for concurrent use, and shares keys and jump hosts among its logins.
type Client struct {
	options  Options
	router   *route.Router[*connection]
	keyring  *keyring
	hostKeys *hostkeys.Store
}

// New fails if a private key or a host key in the options cannot be read.
func New(options Options) (*Client, error) {
	given, err := parseKeys(options.Keys)
	if err != nil {
		return nil, err
	}
	hostKeys, err := hostkeys.NewStore(options.HostKeys)
	if err != nil {
		return nil, err
	}
	c := &Client{options: options, hostKeys: hostKeys, keyring: &keyring{given: given, prompter: options.Prompter, agentTimeout: options.Silence / 3}}
	c.router = route.New(route.Options[*connection]{
		Resolver: options.Resolver, Timeout: options.Timeout, PinnedKeys: options.HostKeys.Pinned, ConnectJump: c.connect, StartShell: c.startShell,
	})
	return c, nil
}

// WithFlags returns the way to hosts that ssh would take with those flags.
func (c *Client) WithFlags(flags sshconfig.Flags) transport.Client { return c.router.WithFlags(flags) }

// Close ends the connections to jump hosts and agents.
func (c *Client) Close() {
	c.router.Close()
	c.keyring.close()
}
