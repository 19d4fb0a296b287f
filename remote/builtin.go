package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/hostkeys"
	"github.com/sub/sub/remote/internal/sshconfig"
)

// builtin speaks SSH through x/crypto.
type builtin struct {
	*shared
	pool     jumpPool
	keyring  *keyring
	hostKeys *hostkeys.Store
}

func newBuiltin(common *shared) (*builtin, error) {
	given, err := parseKeys(common.options.Keys)
	if err != nil {
		return nil, err
	}
	hostKeys, err := hostkeys.NewStore(hostkeys.Options{
		AcceptNew: common.options.AcceptNew, KnownHosts: common.options.KnownHosts, Pinned: common.options.HostKeys,
		Accepted: common.options.AcceptedKeys, OnNewKey: common.options.OnNewKey, Warn: common.warnOnce,
	})
	if err != nil {
		return nil, err
	}
	return &builtin{shared: common, hostKeys: hostKeys, keyring: &keyring{given: given, prompter: common.prompter, timeout: common.silence()}}, nil
}

func (c *builtin) jumps() *jumpPool { return &c.pool }
func (c *builtin) close()           { c.keyring.close() }

func (c *builtin) jumpTo(limit *deadline.Deadline, route []*settings, through jump) (jump, error) {
	hop := route[len(route)-1]
	conn, err := c.connect(limit, hop, through, hop.Target.String())
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// connect dials one hop and logs in.
func (c *builtin) connect(limit *deadline.Deadline, hop *settings, through jump, jumpName string) (*connection, error) {
	c.warnOfIgnored(hop)
	algorithms, err := hop.algorithms()
	if err != nil {
		return nil, err
	}
	auth := &login{settings: hop, jump: jumpName, prompter: c.prompter.ForLogin(hop.unattended), limit: limit}
	auth.keys, auth.notes = c.keyring.identities(hop)
	check := c.hostKeys.CheckFor(hop.Settings)

	// ConnectTimeout, as in ssh, lasts until the host has shown its key.
	ctx, cancel := context.WithCancel(limit.Context())
	defer cancel()
	within, stopConnectTimer := limit.Length(), func() bool { return true }
	if short := hop.Seconds("connecttimeout"); short > 0 && short < within {
		within, stopConnectTimer = short, time.AfterFunc(short, cancel).Stop
	}
	defer stopConnectTimer()

	link, err := c.dialLink(ctx, askpassCaller{limit, hop, jumpName}, through)
	if err != nil {
		if ctx.Err() != nil {
			err = hop.failed(connecting, hosterr.NoAnswer(within), "")
		}
		return nil, err
	}
	auth.link = link
	conn := &connection{link: link, target: hop.Target}
	defer context.AfterFunc(ctx, conn.close)()

	var identified atomic.Pointer[ssh.PublicKey]
	config := &ssh.ClientConfig{
		Config: algorithms, User: hop.Get("user"), AuthCallback: auth.next, BannerCallback: auth.hear, HostKeyAlgorithms: check.Algorithms(),
		HostKeyCallback: func(_ string, peer net.Addr, key ssh.PublicKey) error {
			if first := identified.Load(); first != nil {
				if hostkeys.SameKey(*first, key) {
					return nil
				}
				return errors.New("the host's key changed in mid-connection")
			}
			stopConnectTimer()
			if err := check.Verify(ctx, peer, key); err != nil {
				return err
			}
			identified.Store(&key)
			return nil
		},
	}
	transport, channels, requests, err := ssh.NewClientConn(link, hop.Address(), config)
	if err == nil {
		conn.client = ssh.NewClient(transport, channels, requests)
		conn.keepAlive(c.silence(), hop.Seconds("serveraliveinterval"))
		return conn, nil
	}
	timedOut := ctx.Err() != nil
	conn.close()
	switch {
	case timedOut && identified.Load() != nil:
		return nil, hop.loginCutShort(hosterr.NoAnswer(limit.Length()), auth.offered)
	case timedOut:
		return nil, hop.failed(handshake, hosterr.NoAnswer(within), link.printed())
	case auth.begun:
		return nil, auth.refusal(err)
	}
	return nil, handshakeFailure(hop, link, err)
}

func handshakeFailure(hop *settings, link *link, err error) *Error {
	if refusal, ok := errors.AsType[*hostkeys.Error](err); ok {
		return hop.untrusted(refusal)
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return hop.noCommonAlgorithm(strings.TrimPrefix(mismatch.What, "client to server "), strings.Join(mismatch.RequestedAlgorithms, ","))
	}
	if status := link.proxyStatus(); status == 126 || status == commandNotFound {
		return noProxyCommand(link.printed())
	} else if status != 0 {
		return &Error{Cause: NoConnection, Message: fmt.Sprintf("ProxyCommand exited with status %d", status), Detail: link.printed()}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe) {
		return hop.dropped(link.printed())
	}
	return hop.failed(handshake, hosterr.ShortReason(err), link.printed())
}

func (c *builtin) warnOfIgnored(hop *settings) {
	for _, name := range hop.ignored() {
		c.warnOnce(`ssh's option %s is set, and the built-in client ignores it; set client = "openssh" in [ssh] to use it`, name)
	}
	if file := hop.Flags.First("-F"); c.resolver.SSH == "" && file != "" && file != "none" && file != "/dev/null" {
		c.warnOnce("%s is not read, because there is no ssh on PATH to read it", file)
	}
	if file := hop.Flags.First("-i"); file != "" && !sshconfig.Exists(hop.Path(file)) {
		c.warnOnce("the identity file %s does not exist", file)
	}
}
