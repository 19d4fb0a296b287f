package inventory

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/parallel"
)

// IfPing keeps the hosts that answer ICMP at an address that ssh would dial.
type IfPing struct {
	Timeout time.Duration // for each try; a second, if zero
	Count   int           // of tries; two, if zero
}

// Type implements Stage.
func (IfPing) Type() string { return "fil/ping" }

// echoesPerSocket is bounded by the socket's buffer, in which a packet for an
// absent neighbour waits for seconds.
const echoesPerSocket = 64

// An echo is one address being pinged.
type echo struct {
	address  netip.Addr
	answered bool
	err      error // why it could not be sent
}

func (f IfPing) judge(ctx context.Context, options Options, hosts []Host) ([]string, error) {
	byHost, err := mapHosts(ctx, options.Parallel, hosts, func(ctx context.Context, host Host) (echoes []*echo, err error) {
		addresses, _, err := addressesOf(ctx, options.Dialer, host)
		for _, address := range addresses {
			echoes = append(echoes, &echo{address: address})
		}
		return echoes, err
	})
	if err != nil {
		return nil, err
	}
	var groups [][]*echo
	for _, four := range []bool{true, false} {
		family := slices.DeleteFunc(slices.Concat(byHost...), func(e *echo) bool { return e.address.Is4() != four })
		groups = slices.AppendSeq(groups, slices.Chunk(family, echoesPerSocket))
	}
	timeout, tries := cmp.Or(f.Timeout, time.Second), cmp.Or(f.Count, 2)
	parallel.Each(probesAtOnce/echoesPerSocket, groups, func(group []*echo) {
		for try := 0; try < tries && len(group) > 0 && ctx.Err() == nil; try++ {
			ping(ctx, group, timeout)
			group = slices.DeleteFunc(group, func(e *echo) bool { return e.answered || e.err != nil })
		}
	})

	reasons := make([]string, len(hosts))
	for i, echoes := range byHost {
		switch {
		case slices.ContainsFunc(echoes, func(e *echo) bool { return e.answered }):
		case slices.ContainsFunc(echoes, func(e *echo) bool { return e.err == nil }):
			reasons[i] = fmt.Sprintf("no answer to %d pings", tries)
		default:
			return nil, fmt.Errorf("could not probe %s: %w", hosts[i].Name, echoes[0].err)
		}
	}
	return reasons, nil
}

// ping tries each address once. They are all of one family.
func ping(ctx context.Context, echoes []*echo, timeout time.Duration) {
	socket, err := openPingSocket(echoes[0].address.Is4())
	if err != nil {
		parallel.Each(len(echoes), echoes, func(e *echo) { e.answered, e.err = systemPing(ctx, e.address, timeout) })
		return
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()

	// A raw socket hears every reply to this machine, so the token says which are ours.
	token := []byte(rand.Text())
	waiting := map[netip.Addr][]*echo{}
	for _, e := range echoes {
		key := e.address.WithZone("")
		waiting[key] = append(waiting[key], e)
	}
	received := make(chan error, 1)
	go func() { received <- socket.receive(token, waiting) }()
	failed := map[*echo]error{}
	for sequence, e := range echoes {
		// The kernel knows some hosts to be absent, and refuses a broadcast address.
		err := socket.send(e.address, sequence, token)
		if err != nil && !errors.Is(err, syscall.EHOSTUNREACH) && !errors.Is(err, syscall.EHOSTDOWN) && !errors.Is(err, syscall.EACCES) {
			failed[e] = err
		}
	}
	_ = socket.SetReadDeadline(time.Now().Add(timeout)) // fails only if ctx has closed it
	err = <-received
	for _, e := range echoes {
		e.err = cmp.Or(failed[e], err)
	}
}

type pingSocket struct {
	*icmp.PacketConn
	raw            bool
	request, reply icmp.Type
}

// openPingSocket tries the unprivileged kind, which some systems turn off even
// for root, and then the raw kind.
func openPingSocket(four bool) (pingSocket, error) {
	socket, plain, raw := pingSocket{request: ipv4.ICMPTypeEcho, reply: ipv4.ICMPTypeEchoReply}, "udp4", "ip4:icmp"
	if !four {
		socket, plain, raw = pingSocket{request: ipv6.ICMPTypeEchoRequest, reply: ipv6.ICMPTypeEchoReply}, "udp6", "ip6:ipv6-icmp"
	}
	var err error
	if socket.PacketConn, err = icmp.ListenPacket(plain, ""); err != nil {
		socket.raw = true
		socket.PacketConn, err = icmp.ListenPacket(raw, "")
	}
	return socket, err
}

func (s pingSocket) send(address netip.Addr, sequence int, token []byte) error {
	packet, err := (&icmp.Message{Type: s.request, Body: &icmp.Echo{ID: os.Getpid() & 0xffff, Seq: sequence, Data: token}}).Marshal(nil)
	if err != nil {
		return err
	}
	var to net.Addr = &net.UDPAddr{IP: address.AsSlice(), Zone: address.Zone()}
	if s.raw {
		to = &net.IPAddr{IP: address.AsSlice(), Zone: address.Zone()}
	}
	_, err = s.WriteTo(packet, to)
	return err
}

// receive credits each reply to the address that it came from, until all have
// answered or the deadline passes.
func (s pingSocket) receive(token []byte, waiting map[netip.Addr][]*echo) error {
	packet := make([]byte, 1500)
	for len(waiting) > 0 {
		n, from, err := s.ReadFrom(packet)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		} else if err != nil {
			return err
		}
		message, err := icmp.ParseMessage(s.reply.Protocol(), packet[:n])
		if err != nil || message.Type != s.reply || !bytes.HasSuffix(packet[:n], token) {
			continue
		}
		var source netip.Addr
		switch from := from.(type) {
		case *net.UDPAddr:
			source, _ = netip.AddrFromSlice(from.IP)
		case *net.IPAddr:
			source, _ = netip.AddrFromSlice(from.IP)
		}
		for _, e := range waiting[source.Unmap()] {
			e.answered = true
		}
		delete(waiting, source.Unmap())
	}
	return nil
}

// systemPing serves where this process may open no ICMP socket.
func systemPing(ctx context.Context, address netip.Addr, timeout time.Duration) (bool, error) {
	waitFlag, silentStatus := "-W", 1
	if runtime.GOOS != "linux" {
		waitFlag, silentStatus = "-t", 2
	}
	command := local.Command{
		Args:    []string{"ping", "-n", "-c", "1", waitFlag, fmt.Sprint(math.Ceil(timeout.Seconds())), address.String()},
		Timeout: timeout + 5*time.Second,
	}
	_, err := command.Output(ctx)
	if failure, ok := errors.AsType[*local.Error](err); ok && failure.Status == silentStatus && failure.Stderr == "" {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("this account may not send ICMP (fil/port needs no privilege), and ping failed too: %w", err)
	}
	return true, nil
}
