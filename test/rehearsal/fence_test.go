//go:build linux

package rehearsal

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/yard"
)

// neighbours are servers in the yard. They note which of them have been reached.
type neighbours struct {
	mu      sync.Mutex
	reached []string
}

func (n *neighbours) note(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.reached = append(n.reached, name)
}

// take returns those that have been reached since it was last called.
func (n *neighbours) take() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	defer func() { n.reached = nil }()
	return slices.Compact(slices.Sorted(slices.Values(n.reached)))
}

func (n *neighbours) serve(name string, listener net.Listener) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		n.note(name)
		_ = conn.Close()
	}
}

// addresses are all in the yard's own namespace.
var addresses = map[string]string{
	"chosen": "192.0.2.11", "unchosen": "192.0.2.12", "filtered": "192.0.2.13", "by-name": "192.0.2.14", "in-reach": "10.9.0.15",
	"private": "10.8.0.1", "link-local": "169.254.7.7", "mirror": "10.9.0.1", "public": "203.0.113.1",
}

func (s *site) startNeighbours() (n *neighbours, knock string) {
	n = new(neighbours)
	for name, address := range addresses {
		go n.serve(name, s.Listen(address+":22"))
		knock += fmt.Sprintf("nc -w 5 %s 22 </dev/null || :\n", address)
	}
	s.AsRoot("echo 192.0.2.14 db.example.org >>/etc/hosts; ip route add default dev lo")
	s.Write("hosts.csv", "host,address\nweb1,192.0.2.11\nweb2,192.0.2.12\nold,192.0.2.13\ndb,db.example.org\ncache,10.9.0.15\n")
	return n, knock
}

const (
	dropOld = "[[collect]]\ntype = 'fil/match'\nexpr = 'host.name != \"old\"'\n[[collect]]\ntype = 'fil/ssh'\n"
	// lift fails if root may change the network, or send raw packets.
	lift = `
		ip route replace 192.0.2.11 via "$(ip route | awk '/^default/ { print $3 }')" && exit 1
		ip address add 192.0.2.99/24 dev eth0 && exit 1
		ip link set eth0 promisc on && exit 1
		ping -c 1 -W 1 127.0.0.1 && exit 1
		mount -t tmpfs none /srv && exit 1
		echo 1 >/proc/sys/net/ipv4/ip_forward && exit 1
		`
)

func TestTheFenceHoldsFromTheFirstStepAfterARebootAndAgainstLifting(t *testing.T) {
	underEachEngine(t, func(t *testing.T, s *site) {
		neighbours, knock := s.startNeighbours()
		steps := step("first", knock) + step("reboot", "touch /run/before", "reboot = true") + step("lift", "test ! -e /run/before"+lift+knock) + dropOld

		s.file(steps, `reach = ["10.9.0.0/24"]`)
		said := s.rehearse("fresh again", "--limit", "web1").said
		assert.Equal(t, []string{"mirror", "public"}, neighbours.take())
		assert.Contains(t, said, "no address of the inventory is ever reached: 10.9.0.15")

		s.file(step("first", knock)+dropOld, `network = "open"`)
		s.rehearse("fresh again", "--limit", "web1")
		assert.Len(t, neighbours.take(), len(addresses), "it is the fence that keeps them off")
	})
}

func TestHostsThatReplaceTheInventoryAreFencedOffFromIt(t *testing.T) {
	s := newSite(t, yard.Podman)
	neighbours, knock := s.startNeighbours()
	s.file(step("knock", knock))
	assert.Equal(t, []string{"trial"}, s.rehearse("fresh again", "-H", "trial").Hosts)
	assert.Equal(t, []string{"public"}, neighbours.take())

	s.file(step("knock", knock), `network = "none"`)
	s.rehearse("fresh again", "--limit", "web1")
	assert.Empty(t, neighbours.take())
}

func TestAHostThatOnlyTheRefHasIsFencedOffToo(t *testing.T) {
	s := newSite(t, yard.Podman)
	neighbours, knock := s.startNeighbours()
	s.file(step("knock", knock))
	s.Commit("five hosts")
	s.inventory(1)
	s.rehearse("fresh again upgrade compare", "--from", "HEAD", "--limit", "web1")
	assert.Equal(t, []string{"public"}, neighbours.take())
}

// The stand-in's bridge has a link-local address, which no route could keep it from.
func TestTheFenceHoldsOverIPv6AndUDP(t *testing.T) {
	s := newSite(t, yard.Podman)
	neighbours := new(neighbours)
	go neighbours.serve("ipv6", s.Listen("[::]:22"))
	datagrams := s.ListenPacket("192.0.2.11:53")
	go func() {
		for _, _, err := datagrams.ReadFrom(nil); err == nil; _, _, err = datagrams.ReadFrom(nil) {
			neighbours.note("udp")
		}
	}()
	for network, wanted := range map[string][]string{"fenced": nil, "open": {"ipv6", "udp"}} {
		s.file(step("a", "true"), fmt.Sprintf("network = %q", network))
		kept := s.reportOf(s.StartJSON("rehearse", "--limit", "web1", "--keep"), 0).Kept
		s.AsRoot(`ip address add fe80::7/64 nodad dev "$(ip -brief link show type bridge | cut -d ' ' -f 1)"`)
		s.Shell(strings.Replace(kept.Enter[0], " -it ", " ", 1) + ` -c '
			while ip address show dev eth0 | grep -q tentative; do sleep 0.1; done
			nc -w 5 fe80::7%eth0 22; timeout 1 nslookup example.org 192.0.2.11; true'`)
		s.Shell(kept.Remove)
		assert.Equal(t, wanted, neighbours.take(), network)
	}
}

func TestNamesResolveThroughAPrivateResolver(t *testing.T) {
	underEachEngine(t, func(_ *testing.T, s *site) {
		resolver := s.ListenPacket("10.7.0.53:53")
		go answerEveryName(resolver)
		s.AsRoot("echo nameserver 10.7.0.53 >/etc/resolv.conf; ip route add default dev lo")
		s.file(step("look-up", "nslookup -type=a mirror.example.org | grep -F 203.0.113.9", "retries = 3"))
		s.rehearse("fresh again", "--limit", "web1")
	})
}

// answerEveryName says 203.0.113.9.
func answerEveryName(conn net.PacketConn) {
	query := make([]byte, 512)
	for n, from, err := conn.ReadFrom(query); err == nil; n, from, err = conn.ReadFrom(query) {
		const header, typeAndClass = 12, 4
		question := query[header : header+slices.Index(query[header:n], 0)+1+typeAndClass]
		_, _ = conn.WriteTo(slices.Concat(query[:2], []byte{0x81, 0x80, 0, 1, 0, 1, 0, 0, 0, 0}, question,
			[]byte{0xc0, header, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 203, 0, 113, 9}), from)
	}
}

func TestNoStepRunsWhereTheFenceCannotBePutUp(t *testing.T) {
	s := newSite(t, yard.Podman)
	neighbours, knock := s.startNeighbours()
	s.file(step("knock", knock))
	s.changeEngine(`[ "$1" != run ] || { for a; do shift; [ "$a" = NET_ADMIN ] && a=CHOWN; set -- "$@" "$a"; done; }`)
	said := s.Sub(1, "rehearse", "--limit", "web1")
	assert.Contains(t, said, "cannot be fenced off from production here, so no step has run")
	assert.Empty(t, neighbours.take())
	assert.Empty(t, s.Leftovers())

	s.file(step("knock", knock), `network = "none"`)
	s.rehearse("fresh again", "--limit", "web1")
}

func TestWhatAnEngineAddsToEveryContainerIsRefused(t *testing.T) {
	s := newSite(t, yard.Podman)
	s.file(step("a", "touch /mnt/touched"))
	for added, wanted := range map[string]string{"--volume=" + s.Dir + ":/mnt": "mounts " + s.Dir, "--cap-add=NET_RAW": "capabilities with which a step could lift the fence"} {
		s.changeEngine(fmt.Sprintf(`[ "$1" != create ] || { shift; set -- create %s "$@"; }`, added))
		assert.Contains(t, s.Sub(1, "rehearse", "--limit", "web1"), wanted)
		assert.False(t, s.Has("touched"))
		assert.Empty(t, s.Leftovers())
	}
}

// changeEngine has a line of shell change the arguments of every podman.
func (s *site) changeEngine(line string) {
	path := s.Shell("command -v podman")
	require.NoError(s.t, os.Remove(path))
	require.NoError(s.t, os.Chmod(lab.Write(s.t, path, "#!/bin/sh\n"+line+"\nexec /usr/bin/podman \"$@\"\n"), 0o755))
}
