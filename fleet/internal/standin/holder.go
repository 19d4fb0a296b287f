package standin

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/fleet/internal/fence"
)

//go:embed holder.sh
var holderScript string

// holder is the container that owns a stand-in's network. It alone may change the rules there, and no step runs in it.
// So the fence stands before the stand-in's first process, and through its reboots.
type holder struct {
	*attachment
	name string
	// machine, init and resolvers are what it has found in the image.
	machine   string
	init      initSystem
	resolvers []netip.Addr
}

// initSystem is as holder.sh and standin.sh name it.
type initSystem string

const (
	noInit  initSystem = "none"
	systemd initSystem = "systemd"
)

func (s *Site) startHolder(place *place) (err error) {
	network := []string{"--network", "none"}
	if s.Network != NoNetwork {
		network = []string{"--network", s.id.String(), "--ip", place.address.String()}
	}
	h := &place.holder
	h.attachment, err = s.Engine.attach(slices.Concat(
		[]string{"run", "--interactive", "--sig-proxy=false", "--name", h.name, "--hostname", place.hostname()}, s.containerFlags(), network,
		[]string{"--cap-add", "NET_ADMIN", "--sysctl", "net.ipv4.ping_group_range=0 0", place.Image.ID, "-c", holderScript},
	)...)
	if err != nil {
		return err
	}
	found, err := h.awaitReady()
	if err != nil {
		return fmt.Errorf("%s cannot run sh in a container of %s: %w", s.Engine, place.Image.Name, err)
	} else if len(found) < 2 {
		return fmt.Errorf("the image %s has no uname", place.Image.Name)
	}
	h.machine, h.init, h.resolvers = found[0], initSystem(found[1]), resolversIn(strings.Join(found[2:], "\n"))
	return nil
}

// resolverLine also matches the comment in which Docker names those that its own resolver asks.
var (
	resolverLine = regexp.MustCompile(`(?m)^\s*(?:nameserver\s|# ExtServers:).*`)
	dottedQuad   = regexp.MustCompile(`\d+\.\d+\.\d+\.\d+`)
)

func resolversIn(resolvConf string) (resolvers []netip.Addr) {
	for _, word := range dottedQuad.FindAllString(strings.Join(resolverLine.FindAllString(resolvConf, -1), "\n"), -1) {
		if address, err := netip.ParseAddr(word); err == nil && !address.IsLoopback() {
			resolvers = append(resolvers, address)
		}
	}
	return resolvers
}

// ownResolvers returns this machine's, which Docker asks from within a container's network.
func ownResolvers() []netip.Addr {
	plain, _ := os.ReadFile("/etc/resolv.conf")
	behindStub, _ := os.ReadFile("/run/systemd/resolve/resolv.conf")
	return resolversIn(string(plain) + "\n" + string(behindStub))
}

// FenceError says that stand-ins could not be kept from production.
type FenceError struct{ Err error }

func (e *FenceError) Error() string {
	return fmt.Sprintf("the stand-ins cannot be fenced off from production here, so no step has run: %v\n"+
		`use another engine or machine; or in [rehearse], set network = "none", or "open" if this machine cannot reach production`, e.Err)
}

func (h *holder) putUp(rules fence.Fence) error {
	rules.Resolvers = slices.Concat(h.resolvers, ownResolvers())
	loader, err := rules.Loader(h.machine)
	if err != nil {
		return &FenceError{err}
	}
	var script strings.Builder
	script.WriteString("printf '")
	for _, each := range loader.Program {
		fmt.Fprintf(&script, `\%o`, each)
	}
	script.WriteString("' >fence; chmod +x fence; ./fence\n")
	defer time.AfterFunc(patience, h.detach).Stop()
	_, _ = io.WriteString(h.stdin, script.String()) // a failure shows in the reply
	if err := loader.Check(h.stdout); err != nil {
		return &FenceError{errors.New(strings.TrimSpace(err.Error() + "\n" + h.stderr.String()))}
	}
	return nil
}

// outlive has the holder go on without its input.
func (h *holder) outlive() error {
	_, _ = io.WriteString(h.stdin, "trap exit TERM; echo ready; while :; do sleep 86400 & wait $!; done\n") // a failure shows in the reply
	_, err := h.awaitReady()
	return err
}
