//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestEtcd(t *testing.T) {
	const joined = "changed install configure join running"
	hosts := newFleet(t)
	e := hosts.checkOut("etcd")
	port := e.moveEtcdToFreePorts()
	etcdctl := func(on member, args string) string {
		t.Helper()
		return e.Sub(0, "exec", "--limit", on.name, "--", fmt.Sprintf("etcdctl --endpoints http://%s:%d %s", on.address, port, args))
	}
	first, second, third := hosts.bootMember("etcd", 1), hosts.bootMember("etcd", 2), hosts.bootMember("etcd", 3)
	e.list(first, second, third)

	require.Equal(t, "refused:requires refused:requires refused:requires", e.Statuses(1, "provision"))
	require.Equal(t, []string{"changed install configure init running", joined, joined}, e.provision(0, "--with-required"))
	e.Sub(0, "test")
	etcdctl(third, "put kettle whistling")
	e.requireSettled()

	t.Log("a fourth member joins, and the others are left alone")
	fourth := hosts.bootMember("etcd", 4)
	e.list(first, second, third, fourth)
	require.Equal(t, []string{"ok", "ok", "ok", joined}, e.provision(0, "--with-required"))
	e.Sub(0, "test")
	require.Contains(t, etcdctl(fourth, "get kettle"), "whistling")

	t.Log("the host that started the cluster is rebuilt, and joins it")
	first.destroy()
	first = hosts.bootMember("etcd", 1)
	e.Sub(1, "test")
	require.Equal(t, []string{joined, "ok", "ok", "ok"}, e.provision(0, "--with-required"))
	e.Sub(0, "test")
	require.Contains(t, etcdctl(first, "get kettle"), "whistling")

	t.Log("a member that has stopped is started")
	e.Sub(0, "exec", "--limit", second.name, "--sudo", "--", "service etcd stop")
	require.Equal(t, []string{"ok", "changed running", "ok", "ok"}, e.provision(0))
	e.Sub(0, "test", "--retry", "1m")
	e.requireSettled()
}

// moveEtcdToFreePorts returns the one for clients.
func (e *example) moveEtcdToFreePorts() int {
	e.t.Helper()
	port := lab.FreePort(e.t)
	e.Edit("sub.toml", "client_port = 2379", fmt.Sprint("client_port = ", port))
	e.Edit("sub.toml", "peer_port = 2380", fmt.Sprint("peer_port = ", lab.FreePort(e.t)))
	return port
}
