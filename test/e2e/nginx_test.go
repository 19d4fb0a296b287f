//go:build e2e

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestNginx(t *testing.T) {
	hosts := newFleet(t)
	hosts.boot("www1.example.org")
	e := hosts.checkOut("nginx")
	port := e.moveNginxToLoopback()
	requireServed := func(certificate string) {
		t.Helper()
		roots := x509.NewCertPool()
		require.True(t, roots.AppendCertsFromPEM([]byte(certificate)))
		client := &http.Client{Transport: &http.Transport{
			TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "www.example.org"}, DisableKeepAlives: true,
		}}
		require.EventuallyWithT(t, func(t *assert.CollectT) { // a reload takes a moment
			page, err := fetch(client, fmt.Sprint("https://127.0.0.1:", port))
			require.NoError(t, err)
			require.Contains(t, page, "Served by www1.example.org.")
		}, harness.Patience, tick)
	}

	first := e.newCertificate()
	require.Equal(t, []string{"changed install site tls config running"}, e.provision(0))
	requireServed(first)
	e.Sub(0, "test")
	e.requireSettled()

	t.Log("a config that nginx rejects never replaces the good one")
	e.Edit("nginx.conf.tmpl", "server_tokens", "server_tokes")
	require.Contains(t, e.Sub(0, "plan"), "server_tokes")
	require.Contains(t, e.Sub(1, "provision"), `unknown directive "server_tokes"`)
	e.Sub(0, "exec", "--sudo", "--", "nginx -t")
	e.Edit("nginx.conf.tmpl", "server_tokes", "server_tokens")
	require.Equal(t, []string{"changed config"}, e.provision(0))

	t.Log("a new certificate is taken only with its own key, which is never shown")
	oldKey := e.Read("tls/key.pem")
	second := e.newCertificate()
	newKey := e.Read("tls/key.pem")
	e.Write("tls/key.pem", oldKey)
	require.Equal(t, []string{"failed tls"}, e.provision(1))
	requireServed(first)
	e.Write("tls/key.pem", newKey)
	require.NotContains(t, e.Sub(0, "plan"), strings.Split(newKey, "\n")[1])
	require.Equal(t, []string{"changed tls"}, e.provision(0))
	requireServed(second)

	t.Log("drift is found and fixed")
	e.Sub(0, "exec", "--sudo", "--", "service nginx stop; echo scribble >/srv/www/index.html")
	e.Sub(1, "test")
	require.Equal(t, []string{"changed site running"}, e.provision(0))
	requireServed(second)
	e.requireSettled()
}

// moveNginxToLoopback returns the port that it serves.
func (e *example) moveNginxToLoopback() int {
	e.t.Helper()
	port := lab.FreePort(e.t)
	e.Edit("sub.toml", `"0.0.0.0"`, `"127.0.0.1"`)
	e.Edit("sub.toml", "https_port = 443", fmt.Sprint("https_port = ", port))
	return port
}

// newCertificate does as the example's README says.
func (e *example) newCertificate() string {
	e.t.Helper()
	e.Write("tls/cert.pem", "")
	e.StartProgram(lab.Need(e.t, "openssl"), strings.Fields(`req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 90
		-subj /CN=www.example.org -addext subjectAltName=DNS:www.example.org -keyout tls/key.pem -out tls/cert.pem`)...).Exits(0)
	return e.Read("tls/cert.pem")
}

// fetch takes any status but 200 for an error.
func fetch(client *http.Client, url string) (string, error) {
	response, err := client.Get(url) //nolint:noctx // the end of a test must not fail a request in flight
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("status %s", response.Status)
	}
	page, err := io.ReadAll(response.Body)
	return string(page), err
}
