package remote

import (
	"github.com/sub/sub/remote/internal/builtin"
	"github.com/sub/sub/remote/internal/container"
	"github.com/sub/sub/remote/internal/hostkeys"
	"github.com/sub/sub/remote/internal/openssh"
	"github.com/sub/sub/remote/internal/prompt"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/transport"
)

// sshClient is the built-in client, or the one that runs the system's ssh.
type sshClient interface {
	WithFlags(flags sshconfig.Flags) transport.Client
	Close()
}

// client chooses the way to a shell.
func (d *Dialer) client() transport.Client {
	if d.options.StandIns != nil {
		return container.Enter(d.options.StandIns)
	}
	return d.ssh.WithFlags(d.flags)
}

func (d *Dialer) newSSHClient(prompter *prompt.Prompter, warn func(format string, args ...any)) (sshClient, error) {
	o := d.options
	if o.OpenSSH {
		return openssh.New(openssh.Options{
			Resolver: d.resolver, Timeout: o.Timeout, Silence: o.silence(), Prompter: prompter, Askpass: d.askpass,
			AcceptNew: o.AcceptNew, MayWriteKnownHosts: o.OnNewKey == nil,
		})
	}
	return builtin.New(builtin.Options{
		Resolver: d.resolver, Timeout: o.Timeout, Silence: o.silence(), Prompter: prompter, Askpass: d.askpass,
		Keys: o.Keys, AddressRules: o.addressRules(), Warn: warn,
		HostKeys: hostkeys.Options{
			AcceptNew: o.AcceptNew, KnownHosts: o.KnownHosts, Pinned: o.HostKeys, Accepted: o.AcceptedKeys, OnNewKey: o.OnNewKey, Warn: warn,
		},
	})
}
