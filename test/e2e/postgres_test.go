//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
)

func TestPostgres(t *testing.T) {
	const password, nextPassword = `it's a "long" \ $ecret`, "the-next-password"
	hosts := newFleet(t)
	hosts.boot("db1.example.org")
	e, port := hosts.checkOut("postgres"), lab.FreePort(t)
	e.Edit("sub.toml", "db_port = 5432", fmt.Sprint("db_port = ", port))
	query := func(code int, password, sql string) string {
		t.Helper()
		return e.Sub(code, "exec", "--", fmt.Sprintf("PGPASSWORD=%s psql -XAt -h 127.0.0.1 -p %d -U shop -c %s", remote.Quote(password), port, remote.Quote(sql)))
	}
	whole := e.Read("sub.toml")
	atFirst, _, found := strings.Cut(whole, "# Appended later.")
	require.True(t, found)
	e.Write("sub.toml", atFirst)

	e.Env = append(e.Env, "SHOP_PASSWORD="+password)
	require.Equal(t, []string{"skipped"}, e.provision(0))
	require.Equal(t, []string{"changed install listen running create-role create-database password create-orders"}, e.provision(0, "--claim"))
	query(0, password, "INSERT INTO orders (item) VALUES ('teapot')")
	require.Contains(t, query(1, "a-wrong-guess", "SELECT 1"), "password authentication failed")
	e.Sub(1, "test", "orders_can_ship")
	e.requireSettled()

	t.Log("an appended step runs alone, and the data stays")
	e.Write("sub.toml", whole)
	require.Equal(t, []string{"changed add-shipped-at"}, e.provision(0))
	require.Contains(t, query(0, password, "SELECT item FROM orders WHERE shipped_at IS NULL"), "teapot")
	e.Sub(0, "query")
	e.Sub(0, "test")

	t.Log("a new password is set, and is in no record or log")
	e.Env = append(e.Env, "SHOP_PASSWORD="+nextPassword)
	require.Equal(t, []string{"changed password"}, e.provision(0))
	query(1, password, "SELECT 1")
	query(0, nextPassword, "SELECT 1")
	e.Sub(0, "exec", "--sudo", "--", "grep -rF "+nextPassword+" /var/lib/sub /var/log; [ $? = 1 ]")
	e.requireSettled()
}
