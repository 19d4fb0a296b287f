package fence

import (
	"bytes"
	"debug/elf"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func addresses(texts ...string) (all []netip.Addr) {
	for _, text := range texts {
		all = append(all, netip.MustParseAddr(text))
	}
	return all
}

// In a namespace whose only link leads nowhere, sending a datagram succeeds unless the fence refuses it.
func TestTheKernelLetsThroughOnlyWhatTheFenceSays(t *testing.T) {
	lab.NeedNamespaces(t)
	rules := Fence{
		Production: addresses("192.0.2.7", "10.1.0.7", "10.2.0.54", "2001:db8::7"), Peers: addresses("198.18.0.3"),
		Reach: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")}, Resolvers: addresses("10.2.0.53", "10.2.0.54"),
	}
	for next := netip.MustParseAddr("10.1.64.0"); len(rules.Production) < 10_000; next = next.Next() {
		rules.Production = append(rules.Production, next)
	}
	loader, err := rules.Loader(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH])
	require.NoError(t, err)
	program := filepath.Join(t.TempDir(), "fence")
	require.NoError(t, os.WriteFile(program, loader.Program, 0o700))

	open := strings.Fields("192.0.2.8/9 198.18.0.3/9 10.1.0.8/9 10.2.0.53/53 127.0.0.1/9 ::1/9")
	closed := strings.Fields(`192.0.2.7/9 10.1.0.7/9 10.1.100.0/9 10.2.0.53/9 10.2.0.54/53 198.18.0.4/9
		10.3.0.1/9 172.31.0.1/9 192.168.0.1/9 100.64.0.1/9 169.254.0.1/9 224.0.0.1/9 2001:db8::7/9 2001:db8::8/9 ::ffff:192.0.2.7/9`)
	command := exec.CommandContext(t.Context(), "unshare", append([]string{"--net", lab.Need(t, "bash"), "-ec", `
		ip link set lo up; ip link add out type veth peer name nowhere; ip link set out up; ip link set nowhere up
		ip address add 198.18.0.2/27 dev out; ip route add default dev out
		ip address add 2001:db8:1::2/64 dev out nodad; ip -6 route add default dev out
		sent() { for to; do if (echo >"/dev/udp/$to") 2>/dev/null; then echo "$to"; fi; done; }
		sent "$@" | wc -l >&2; "$0"; sent "$@" >&2`, program}, append(open, closed...)...)...)
	var sent strings.Builder
	command.Stderr = &sent
	replies, err := command.Output()
	require.NoError(t, err, sent.String())
	require.NoError(t, loader.Check(bytes.NewReader(replies)))
	assert.Equal(t, append([]string{"21"}, open...), strings.Fields(sent.String()))
}

func TestOnlyTheKernelsRepliesCountAsAFence(t *testing.T) {
	loader, err := Fence{}.Loader("x86_64")
	require.NoError(t, err)
	assert.Error(t, loader.Check(strings.NewReader("")))
	assert.Error(t, loader.Check(bytes.NewReader(make([]byte, 4096))), "as when the socket could not be opened")
}

func TestThereIsAProgramForEachMachine(t *testing.T) {
	for machine, wanted := range map[string]elf.Machine{"x86_64": elf.EM_X86_64, "aarch64": elf.EM_AARCH64} {
		loader, err := Fence{}.Loader(machine)
		require.NoError(t, err)
		file, err := elf.NewFile(bytes.NewReader(loader.Program))
		require.NoError(t, err)
		assert.Equal(t, wanted, file.Machine)
	}
	_, err := Fence{}.Loader("riscv64")
	assert.ErrorContains(t, err, `the image is for "riscv64"`)
}
