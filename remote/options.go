package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/endpoint"
)

// Options says how to reach hosts. The zero value does as plain ssh would.
type Options struct {
	Flags Flags
	// Dir is where relative paths start.
	Dir string
	// Timeout is one deadline for connect, handshake, login and shell start,
	// and the longest silence of a live connection.
	Timeout time.Duration
	// AcceptNew records the keys of unknown hosts. A changed key always fails.
	AcceptNew bool
	// NoShell is for hosts without a POSIX shell, such as routers. They take only a Console.
	NoShell bool
	// Ways, if set, holds those that targets name.
	Ways *Ways
	// OpenSSH drives the system's ssh instead of the built-in client.
	OpenSSH bool
	// StandIns, if set, takes the place of SSH, so that nothing is dialled. It returns the
	// local command that runs sh as root in the container that has an address.
	StandIns func(ctx context.Context, address string) (command []string, err error)
	// Askpass is a program that calls AnswerAskpass first thing. With it, the
	// system's ssh, as the client or in a ProxyCommand, puts its questions to Prompt.
	Askpass string
	// Sudo is the command that gives root: sudo, by default, or doas.
	Sudo         []string
	SudoPassword string
	// Prompt asks the operator for something secret. Without it, nothing is asked.
	Prompt func(question string) (string, error)
	// Warn is told, once each, of the settings that are being ignored.
	Warn func(message string)

	// The rest serve programs that keep their credentials in memory, or that run
	// files they do not trust. None of them can be combined with OpenSSH.

	// Keys are private keys in PEM form, without a passphrase. They are offered
	// before any other, to jump hosts too.
	Keys [][]byte
	// KnownHosts holds known_hosts lines, which count as those in the files do.
	KnownHosts []byte
	// HostKeys pins a host's key, written as in a .pub file: "ssh-ed25519 AAAA...".
	// The Target is the one given to Open, or a jump host as it was written. That
	// key alone is then accepted for it, unless it is revoked.
	HostKeys map[Target]string
	// OnNewKey takes the place of writing to known_hosts. It is called once for
	// each target whose unknown key is accepted, with a line that HostKeys takes.
	// The Dialer remembers the key, and refuses another. Calls do not overlap.
	OnNewKey func(target Target, line string)
	// AcceptedKeys holds what OnNewKey was told in earlier runs. Each counts as
	// pinned, unless known_hosts knows the host.
	AcceptedKeys map[Target]string
	// Confined keeps the Dialer from using anything on this machine: ssh and its
	// config, agents, key files, known_hosts files, the environment and other
	// programs. Flags may set only the user, port, jump hosts and address family.
	// Host keys are always checked, so AcceptNew needs OnNewKey.
	Confined bool
	// AllowAddress, if set, is asked about each IP address before it is dialled,
	// and may be called concurrently. Names are resolved on this machine, even
	// behind a jump host, and the address that was allowed is the one dialled. A
	// host with no allowed address, or with a ProxyCommand, fails with
	// AddressRefused.
	AllowAddress func(netip.Addr) bool
}

// check reports options that cannot be used, or not together.
func (o Options) check() error {
	if err := checkSudoPassword(o.SudoPassword); err != nil {
		return err
	}
	if need := o.needsBuiltin(); need != "" && o.OpenSSH {
		return fmt.Errorf("the openssh client cannot %s; use the built-in client", need)
	}
	if !o.Confined {
		return nil
	}
	if o.AcceptNew && o.OnNewKey == nil {
		return errors.New("a confined run cannot accept new host keys, since it has nowhere to record them")
	}
	return o.Flags.parsed.CheckConfined()
}

// needsBuiltin returns what the options ask for that only the built-in client does.
func (o Options) needsBuiltin() string {
	switch {
	case o.Confined:
		return "be confined"
	case len(o.Keys) > 0:
		return "use private keys from memory"
	case len(o.KnownHosts) > 0:
		return "use known_hosts lines from memory"
	case len(o.HostKeys) > 0:
		return "use pinned host keys"
	case o.OnNewKey != nil && o.AcceptNew, len(o.AcceptedKeys) > 0:
		return "keep new host keys out of known_hosts"
	case o.AllowAddress != nil:
		return "be limited to allowed addresses"
	}
	return ""
}

// silence is how long a connection may receive nothing before it counts as lost.
func (o Options) silence() time.Duration { return cmp.Or(o.Timeout, deadline.Default) }

func (o Options) addressRules() endpoint.Rules {
	return endpoint.Rules{Allow: o.AllowAddress, Confined: o.Confined}
}
