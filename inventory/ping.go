package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	probing "github.com/prometheus-community/pro-bing"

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

// A pingProbe is one address of a host, and what came of pinging it.
type pingProbe struct {
	address  netip.Addr
	answered bool
	err      error // why no ping could be sent
}

func (f IfPing) probe(ctx context.Context, options Options, hosts []Host) ([]probeResult, error) {
	byHost, err := mapHosts(ctx, options.Parallel, hosts, func(ctx context.Context, host Host) (probes []*pingProbe, err error) {
		addresses, _, err := addressesOf(ctx, options.Dialer, host)
		for _, address := range addresses {
			probes = append(probes, &pingProbe{address: address})
		}
		return probes, err
	})
	if err != nil {
		return nil, err
	}
	sweep := &pingSweep{timeout: cmp.Or(f.Timeout, time.Second), tries: cmp.Or(f.Count, 2)}
	parallel.Each(probesAtOnce, slices.Concat(byHost...), func(probe *pingProbe) {
		if probe.err = ctx.Err(); probe.err == nil {
			probe.answered, probe.err = sweep.ping(ctx, probe.address)
		}
	})

	results := make([]probeResult, len(hosts))
	for i, probes := range byHost {
		switch {
		case slices.ContainsFunc(probes, func(probe *pingProbe) bool { return probe.answered }):
		case slices.ContainsFunc(probes, func(probe *pingProbe) bool { return probe.err == nil }):
			results[i].why = fmt.Sprintf("no answer to %d pings", sweep.tries)
		default:
			return nil, fmt.Errorf("could not probe %s: %w", hosts[i].Name, probes[0].err)
		}
	}
	return results, nil
}

var errNoPingSocket = errors.New("cannot open an ICMP socket")

// A pingSweep pings many addresses at once, each from a socket of its own.
type pingSweep struct {
	timeout time.Duration // for each try
	tries   int
	// starting is held from opening a socket to its first request. A new raw socket
	// gets every reply to this machine until its filter is set, so in a burst it
	// would fill up with those of the others, and lose its own.
	starting sync.Mutex
}

// ping reports whether an address answers. It uses an unprivileged socket, which
// some systems turn off even for root, else a raw one, else the system's ping.
func (s *pingSweep) ping(ctx context.Context, address netip.Addr) (answered bool, err error) {
	for _, raw := range []bool{false, true} {
		if answered, err := s.socketPing(ctx, address, raw); !errors.Is(err, errNoPingSocket) {
			return answered, err
		}
	}
	for try := 0; try < s.tries && !answered && err == nil; try++ {
		answered, err = systemPing(ctx, address, s.timeout)
	}
	return answered, err
}

func (s *pingSweep) socketPing(ctx context.Context, address netip.Addr, raw bool) (answered bool, err error) {
	destination := &net.IPAddr{IP: address.AsSlice(), Zone: address.Zone()}
	pinger := probing.New("")
	pinger.SetIPAddr(destination)
	pinger.SetPrivileged(raw)
	pinger.SetLogger(stopWhenDenied{})
	pinger.Count, pinger.Interval = s.tries, s.timeout
	if total := s.timeout * time.Duration(s.tries); total > 0 && total/s.timeout == time.Duration(s.tries) { // else it overflowed
		pinger.Timeout = total
	}
	opened := false
	pinger.OnSetup = func() { opened = true }
	// pro-bing matches a reply by its payload, which another machine may echo.
	pinger.OnRecv = func(reply *probing.Packet) {
		if reply.IPAddr.IP.Equal(destination.IP) {
			answered = true
			pinger.Stop()
		}
	}
	pinger.OnDuplicateRecv = pinger.OnRecv
	var sendErr error // Run returns only the first request's
	pinger.OnSendError = func(_ *probing.Packet, err error) { sendErr = err }

	s.starting.Lock()
	started := sync.OnceFunc(s.starting.Unlock)
	defer started()
	pinger.OnSend = func(*probing.Packet) { started() }
	err = pinger.RunWithContext(ctx)
	err = cmp.Or(err, sendErr)
	switch {
	case !opened:
		return false, errNoPingSocket
	case answered:
		return true, nil
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.EHOSTDOWN), errors.Is(err, syscall.EACCES):
		return false, nil // the kernel knows that no host can answer there
	}
	return false, err
}

// stopWhenDenied is a silent logger that ends the pinger when Linux denies a
// request. pro-bing would turn on broadcasts and send again: to a whole subnet,
// or for ever if the route is prohibited. Its call of Infof is the only hook in
// that loop, which heeds neither Stop nor the context.
type stopWhenDenied struct{ probing.NoopLogger }

func (stopWhenDenied) Infof(string, ...any) { runtime.Goexit() }

// systemPing runs the ping program, which may have a privilege that this process lacks.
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
