// Package sshtest runs SSH hosts inside this process, on loopback. Their shells
// are real, and run on this machine, so they let in only a key made for them.
package sshtest

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sub/sub/internal/local"
)

// Fleet is a set of hosts, with the key and the known_hosts to reach them.
type Fleet struct {
	Hosts []*Host
	// Identity and KnownHosts are files.
	Identity, KnownHosts string

	config *ssh.ServerConfig
	work   sync.WaitGroup
}

// Host is one server. Its shells start in Home, with $HOSTNAME set to its Name.
type Host struct {
	Name    string
	Address string // on loopback, with the port
	Home    string

	listener    net.Listener
	logins      atomic.Int64
	connections sync.Map
}

// Start makes a host for each name. All their files are under dir. A name that
// is a loopback address and port is where that host listens.
func Start(dir string, names ...string) (*Fleet, error) {
	fleet := &Fleet{Identity: filepath.Join(dir, "id_ed25519"), KnownHosts: filepath.Join(dir, "known_hosts")}
	hostKey, err := fleet.makeKeys()
	if err != nil {
		return nil, err
	}
	var known strings.Builder
	for _, name := range names {
		host := &Host{Name: name, Home: filepath.Join(dir, name)}
		if err = os.Mkdir(host.Home, 0o700); err == nil {
			host.listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", listenAddress(name))
		}
		if err != nil {
			fleet.Close()
			return nil, err
		}
		host.Address = host.listener.Addr().String()
		known.WriteString(knownhosts.Line([]string{host.Address}, hostKey) + "\n")
		fleet.Hosts = append(fleet.Hosts, host)
		fleet.work.Go(func() { fleet.accept(host) })
	}
	if err := os.WriteFile(fleet.KnownHosts, []byte(known.String()), 0o600); err != nil {
		fleet.Close()
		return nil, err
	}
	return fleet, nil
}

func listenAddress(name string) string {
	if address, err := netip.ParseAddrPort(name); err == nil && address.Addr().IsLoopback() {
		return name
	}
	return "127.0.0.1:0"
}

func (f *Fleet) makeKeys() (ssh.PublicKey, error) {
	_, hostKey, err1 := ed25519.GenerateKey(nil)
	_, userKey, err2 := ed25519.GenerateKey(nil)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	host, err1 := ssh.NewSignerFromKey(hostKey)
	user, err2 := ssh.NewSignerFromKey(userKey)
	encoded, err3 := ssh.MarshalPrivateKey(userKey, "")
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	f.config = &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	f.config.AddHostKey(host)
	return host.PublicKey(), os.WriteFile(f.Identity, pem.EncodeToMemory(encoded), 0o600)
}

// Flags returns the ssh flags that reach the fleet, and use nothing of the
// operator's own: no config, no agent and no known_hosts.
func (f *Fleet) Flags() []string {
	return []string{
		"-F", os.DevNull, "-i", f.Identity, "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none",
		"-o", fmt.Sprintf("UserKnownHostsFile=%q", f.KnownHosts), "-o", "GlobalKnownHostsFile=" + os.DevNull,
	}
}

// Close stops the hosts, and waits for their shells to end.
func (f *Fleet) Close() {
	for _, host := range f.Hosts {
		host.Stop()
	}
	f.work.Wait()
}

// Stop makes the host unreachable.
func (h *Host) Stop() {
	_ = h.listener.Close()
	h.Cut()
}

// Cut drops the host's connections. Its processes live on.
func (h *Host) Cut() {
	h.connections.Range(func(conn, _ any) bool {
		_ = conn.(net.Conn).Close() //nolint:forcetypeassert // nothing else is stored
		return true
	})
}

// Logins counts the logins so far.
func (h *Host) Logins() int { return int(h.logins.Load()) }

func (f *Fleet) accept(host *Host) {
	for {
		conn, err := host.listener.Accept()
		if err != nil {
			return
		}
		host.connections.Store(conn, true)
		f.work.Go(func() {
			defer host.connections.Delete(conn)
			defer conn.Close()
			f.serve(host, conn)
		})
	}
}

func (f *Fleet) serve(host *Host, conn net.Conn) {
	_, channels, requests, err := ssh.NewServerConn(conn, f.config)
	if err != nil {
		return
	}
	host.logins.Add(1)
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		if offer.ChannelType() != "session" {
			_ = offer.Reject(ssh.Prohibited, "only sessions")
		} else if channel, requests, err := offer.Accept(); err == nil {
			f.work.Go(func() { host.session(channel, requests) })
		}
	}
}

func (h *Host) session(channel ssh.Channel, requests <-chan *ssh.Request) {
	defer channel.Close()
	for request := range requests {
		var payload struct{ Command string }
		wanted := request.Type == "exec" && ssh.Unmarshal(request.Payload, &payload) == nil
		_ = request.Reply(wanted, nil)
		if !wanted {
			continue
		}
		go ssh.DiscardRequests(requests)
		if status := h.run(payload.Command, channel); status >= 0 {
			_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)})) // not negative
		}
		return
	}
}

// run treats a command as sshd does: a session of its own, and no signal when
// the connection ends.
func (h *Host) run(command string, channel ssh.Channel) int {
	cmd := local.Program(context.Background(), "/bin/sh", "-c", "exec "+command) // the operator's own command, which outlives the connection
	cmd.Dir, cmd.Env = h.Home, []string{"HOME=" + h.Home, "HOSTNAME=" + h.Name, "PATH=" + os.Getenv("PATH")}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = channel, channel.Stderr(), &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return 127
	}
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	_ = cmd.Wait() // the status says it all
	return cmd.ProcessState.ExitCode()
}
