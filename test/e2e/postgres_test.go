//go:build e2e

package e2e

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
	"github.com/sub/sub/test/internal/harness"
)

func TestPostgres(t *testing.T) {
	const (
		firstPassword, nextPassword = `it's a "long" \ $ecret`, "the-next-password"
		cloned                      = "changed install configure clone follow"
	)
	hosts := newFleet(t)
	e := hosts.checkOut("postgres")
	port := e.movePostgresToLoopback()
	psql := func(on member, password, sql string) *harness.Run {
		return e.Start("exec", "--limit", on.name, "--",
			fmt.Sprintf("PGPASSWORD=%s psql -XAt -h %s -p %d -U shop -c %s", remote.Quote(password), on.address, port, remote.Quote(sql)))
	}
	awaitOrder := func(on member, password, item string) {
		t.Helper()
		harness.Await(t, item+" on "+on.name, func() bool {
			run := psql(on, password, "SELECT item FROM orders")
			return run.Wait().Success() && strings.Contains(run.Stdout(), item)
		})
	}
	whole := e.Read("sub.toml")
	atFirst, _, found := strings.Cut(whole, "# Appended later.")
	require.True(t, found)
	e.Write("sub.toml", atFirst)
	db1, db2, db3 := hosts.bootMember("db", 1), hosts.bootMember("db", 2), hosts.bootMember("db", 3)
	e.list(db1, db2, db3)

	e.Env = append(e.Env, "SHOP_PASSWORD="+firstPassword)
	require.Equal(t, []string{"skipped", "skipped", "skipped"}, e.provision(0))
	require.Equal(t, []string{"changed install configure init create-role create-database password create-orders", cloned, cloned},
		e.provision(0, "--claim", "--with-required"))
	e.Sub(0, "test", "--retry", "1m", "one_primary", "the_rest_stream")
	psql(db1, firstPassword, "INSERT INTO orders (item) VALUES ('teapot')").Exits(0)
	awaitOrder(db2, firstPassword, "teapot")
	awaitOrder(db3, firstPassword, "teapot")
	require.Contains(t, psql(db1, "a-wrong-guess", "SELECT 1").Exits(1), "password authentication failed")
	e.Sub(1, "test", "orders_can_ship")
	e.requireSettled()

	t.Log("the replication password is never shown, and is in no record or log")
	encoded := e.Report(0, "exec", "--limit", db1.name, "--sudo", "--", "cut -d: -f5 ~postgres/replication.pgpass | od -An -v -tx1").Hosts[0].Output
	secret, err := hex.DecodeString(strings.Join(strings.Fields(encoded), ""))
	require.NoError(t, err)
	replicationPassword := strings.TrimSpace(string(secret))
	require.Len(t, replicationPassword, 32)
	require.NotContains(t, e.Sub(0, "query"), replicationPassword)
	e.requireNowhere(replicationPassword)

	t.Log("after a promotion the other replica follows, and no migration runs again")
	db1.destroy()
	e.list(db2, db3)
	e.Sub(0, "exec", "--limit", db3.name, "--sudo", "--", "cd / && runuser -u postgres -- psql -Xc 'SELECT pg_promote()'")
	require.Equal(t, []string{"changed follow", "changed password"}, e.provision(0))

	t.Log("an appended migration runs alone, on the new primary, and the data stays")
	e.Write("sub.toml", whole)
	require.Equal(t, []string{"changed", "changed add-shipped-at"}, e.provision(0)) // the replica only gains the lock
	require.Contains(t, psql(db3, firstPassword, "SELECT item FROM orders WHERE shipped_at IS NULL").Exits(0), "teapot")
	e.Sub(0, "test", "--retry", "1m")

	t.Log("the first primary is rebuilt, as a replica")
	db1 = hosts.bootMember("db", 1)
	e.list(db1, db2, db3)
	require.Equal(t, []string{cloned, "ok", "ok"}, e.provision(0, "--claim", "--with-required"))
	e.Sub(0, "test", "--retry", "1m")

	t.Log("a new password is set, and is in no record or log")
	e.Env = append(e.Env, "SHOP_PASSWORD="+nextPassword)
	require.Equal(t, []string{"ok", "ok", "changed password"}, e.provision(0))
	psql(db3, firstPassword, "SELECT 1").Exits(1)
	awaitOrder(db1, nextPassword, "teapot")
	e.requireNowhere(nextPassword)
	e.requireSettled()
}

// movePostgresToLoopback returns the port that it serves.
func (e *example) movePostgresToLoopback() int {
	e.t.Helper()
	port := lab.FreePort(e.t)
	e.Edit("sub.toml", "db_port = 5432", fmt.Sprint("db_port = ", port))
	e.Edit("sub.toml", "192.0.2.0/24", "127.0.0.0/8")
	return port
}

// requireNowhere looks for a secret in every host's ledger and logs.
func (e *example) requireNowhere(secret string) {
	e.t.Helper()
	e.Sub(0, "exec", "--sudo", "--", "grep -rF -e "+remote.Quote(secret)+" /var/lib/sub /var/log; [ $? = 1 ]")
}
