//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestEstate(t *testing.T) {
	hosts := newFleet(t)
	e := hosts.checkOut("estate")
	e.Env = append(e.Env, "PATH="+filepath.Dir(lab.Sub(t))+":"+os.Getenv("PATH")) // the hooks call sub
	balancer := hosts.bootMember("lb", 0)
	web := []member{hosts.bootMember("web", 1), hosts.bootMember("web", 2), hosts.bootMember("web", 3)}
	list := func(file string, members ...member) {
		table := "host,address,listen\n"
		for _, m := range members {
			table += fmt.Sprintf("%s,%s,%[2]s\n", m.name, m.address)
		}
		e.Write(file, table)
	}
	port := lab.FreePort(t)
	e.Edit("roles/balancer.toml", "public_port = 80", fmt.Sprint("public_port = ", port))
	requireServed := func(want ...string) {
		t.Helper()
		harness.Await(t, "pages from "+strings.Join(want, ", "), func() bool {
			var servers []string
			for range 12 {
				page, err := fetch(http.DefaultClient, fmt.Sprintf("http://%s:%d", balancer.address, port))
				require.NoError(t, err)
				servers = append(servers, strings.TrimSpace(strings.TrimPrefix(page, "served by ")))
			}
			return slices.Equal(want, slices.Compact(slices.Sorted(slices.Values(servers))))
		})
	}
	onWeb := func(host, command string) {
		e.Sub(0, "exec", "-f", "roles/web.toml", "--limit", host, "--sudo", "--", command)
	}

	list("roles/balancer.csv", balancer)
	list("roles/web.csv", web[:2]...)
	require.Equal(t, "base.toml: changed changed changed; roles/web.toml: changed changed; roles/balancer.toml: changed", e.Statuses(0, "provision"))
	e.Sub(0, "test")
	requireServed("web1", "web2")

	t.Log("a new web server gets the baseline and its role, and then the balancer learns of it")
	list("roles/web.csv", web...)
	require.Equal(t, "base.toml: ok ok changed ok; roles/web.toml: ok ok changed; roles/balancer.toml: changed", e.Statuses(0, "provision"))
	requireServed("web1", "web2", "web3")

	t.Log("drift shows on the page, and in a role's own status, and is repaired")
	onWeb("web1", "echo mine >/etc/motd")
	onWeb("web2", "service nginx stop")
	require.Equal(t, "base.toml: pending ok ok ok; roles/web.toml: ok pending ok; roles/balancer.toml: ok", e.Statuses(0, "status"))
	require.Contains(t, e.Sub(0, "status", "--format", "html"), "nginx is not running")
	require.Contains(t, e.Sub(0, "status", "-f", "roles/web.toml"), "motd (drifted)")
	e.Sub(0, "provision")
	e.Sub(0, "plan", "--exit-code")
	requireServed("web1", "web2", "web3")

	t.Log("patching stops at a host whose apt is broken, which stays out of the pool")
	patch := []string{"run", "patch", "-f", "roles/web.toml", "--id", "2026-12"}
	onWeb("web1,web3", "touch /run/reboot-required /run/same-boot")
	onWeb("web2", "touch /run/same-boot; echo nonsense >/etc/apt/sources.list.d/broken.list")
	require.Equal(t, "changed failed not-started", e.Statuses(1, patch...))
	requireServed("web1", "web3")
	require.Contains(t, e.Sub(1, "provision"), "sub run patch --id 2026-12")

	t.Log("the same id finishes it, and reboots only the hosts that asked")
	onWeb("web2", "rm /etc/apt/sources.list.d/broken.list")
	require.Equal(t, "ok changed changed", e.Statuses(0, patch...))
	require.Equal(t, "ok ok ok", e.Statuses(0, patch...))
	onWeb("web1,web3", "test ! -e /run/same-boot")
	onWeb("web2", "test -e /run/same-boot")
	require.Equal(t, 3, strings.Count(e.Sub(0, "history", "--format", "csv", "--task", "patch"), ",upgrade,ran,"))
	requireServed("web1", "web2", "web3")
	e.Sub(0, "test")
	e.Sub(0, "plan", "--exit-code")
}
