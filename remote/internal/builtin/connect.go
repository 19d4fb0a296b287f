package builtin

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

	"github.com/sub/sub/internal/shellstatus"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/hostkeys"
	"github.com/sub/sub/remote/internal/sshhop"
)

// connect dials one hop and logs in.
func (c *Client) connect(limit *deadline.Deadline, hop *sshhop.Hop, through *connection) (*connection, error) {
	c.warnOfIgnored(hop)
	algorithms, err := chooseAlgorithms(hop)
	if err != nil {
		return nil, err
	}
	auth := &login{hop: hop, prompter: c.options.Prompter.ForLogin(hop.Unattended), limit: limit}
	auth.keys, auth.notes = c.keyring.identities(hop)
	check := c.hostKeys.CheckFor(hop.Settings)

	// ConnectTimeout, as in ssh, lasts until the host has shown its key.
	ctx, cancel := context.WithCancel(limit.Context())
	defer cancel()
	connectTimeout, stopConnectTimer := limit.Length(), func() bool { return true }
	if configured := hop.Seconds("connecttimeout"); configured > 0 && configured < connectTimeout {
		connectTimeout, stopConnectTimer = configured, time.AfterFunc(configured, cancel).Stop
	}
	defer stopConnectTimer()

	link, err := c.dialLink(ctx, limit, hop, through)
	if err != nil {
		if ctx.Err() != nil {
			err = hop.Failed(sshhop.Connecting, hosterr.NoAnswer(connectTimeout), "")
		}
		return nil, err
	}
	auth.link = link
	conn := &connection{link: link, target: hop.Target}
	defer context.AfterFunc(ctx, conn.Close)()

	var verifiedKey atomic.Pointer[ssh.PublicKey]
	config := &ssh.ClientConfig{
		Config: algorithms, User: hop.User(), AuthCallback: auth.nextMethod, BannerCallback: auth.keepMessage, HostKeyAlgorithms: check.Algorithms(),
		HostKeyCallback: func(_ string, peer net.Addr, key ssh.PublicKey) error {
			if first := verifiedKey.Load(); first != nil {
				if hostkeys.SameKey(*first, key) {
					return nil
				}
				return errors.New("the host's key changed in mid-connection")
			}
			stopConnectTimer()
			if err := check.Verify(ctx, peer, key); err != nil {
				return err
			}
			verifiedKey.Store(&key)
			return nil
		},
	}
	sshConn, channels, requests, err := ssh.NewClientConn(link, hop.Address(), config)
	if err == nil {
		conn.client = ssh.NewClient(sshConn, channels, requests)
		conn.keepAlive(c.options.Silence, hop.Seconds("serveraliveinterval"))
		return conn, nil
	}
	timedOut := ctx.Err() != nil
	conn.Close()
	switch {
	case timedOut && verifiedKey.Load() != nil:
		return nil, hop.LoginCutShort(hosterr.NoAnswer(limit.Length()), auth.offered)
	case timedOut:
		return nil, hop.Failed(sshhop.Handshake, hosterr.NoAnswer(connectTimeout), link.printed())
	case auth.begun:
		return nil, auth.refusal(err)
	}
	return nil, handshakeFailure(hop, link, err)
}

func handshakeFailure(hop *sshhop.Hop, link *link, err error) *hosterr.Error {
	if refusal, ok := errors.AsType[*hostkeys.Error](err); ok {
		return untrusted(hop, refusal)
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return hop.NoCommonAlgorithm(strings.TrimPrefix(mismatch.What, "client to server "), strings.Join(mismatch.RequestedAlgorithms, ","))
	}
	if status := link.proxyStatus(); shellstatus.NotStarted(status) {
		return sshhop.NoProxyCommand(link.printed())
	} else if status != 0 {
		return &hosterr.Error{Cause: hosterr.NoConnection, Message: fmt.Sprintf("ProxyCommand exited with status %d", status), Detail: link.printed()}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe) {
		return hop.Dropped(link.printed())
	}
	return hop.Failed(sshhop.Handshake, hosterr.ShortReason(err), link.printed())
}

// untrusted turns a refusal of the hop's key into a hosterr.Error.
func untrusted(hop *sshhop.Hop, refusal *hostkeys.Error) *hosterr.Error {
	causes := map[hostkeys.Reason]hosterr.Cause{
		hostkeys.Unknown: hosterr.UnknownKey, hostkeys.Changed: hosterr.ChangedKey, hostkeys.Rejected: hosterr.RejectedKey, hostkeys.NotRecorded: hosterr.BadConfig,
	}
	failure := &hosterr.Error{Cause: causes[refusal.Reason], Message: refusal.Message, Detail: refusal.Detail, KnownAs: refusal.KnownAs}
	if refusal.OldKeyAt != "" {
		hop.AddOldKey(failure, refusal.OldKeyAt)
	}
	return failure
}
