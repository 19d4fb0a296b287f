//go:build e2e && linux

package e2e

import (
	"cmp"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/debian"
	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/internal/yard"
)

// rehearsing returns an example, in a yard that has Debian with systemd, and a private mirror that its file may reach.
func rehearsing(t *testing.T, name string) (*example, *yard.Yard) {
	t.Helper()
	const image, mirror = "localhost/debian-systemd", "10.9.0.1"
	y := yard.New(t, yard.Podman)
	y.Import(image, debian.Root(t, "systemd", "systemd", "systemd-sysv", "dbus", "procps"), map[string]string{
		"/etc/apt/sources.list": "deb http://" + mirror + "/ bookworm main\n",
	})
	upstream, err := url.Parse(cmp.Or(os.Getenv("SUB_E2E_MIRROR"), "http://deb.debian.org/debian"))
	require.NoError(t, err)
	proxy := &httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(upstream) }}
	go (&http.Server{Handler: proxy, ReadHeaderTimeout: time.Minute}).Serve(y.Listen(mirror + ":80")) //nolint:errcheck // it ends with the listener

	top := lab.Dir(t)
	e := copyExample(t, top, name)
	harness.OperatorAt(t, top).Git("init")
	y.Admit(e.Operator)
	if !strings.Contains(e.Read("sub.toml"), "[rehearse]") {
		e.Write("sub.toml", e.Read("sub.toml")+"\n[rehearse]\n")
	}
	e.Edit("sub.toml", "[rehearse]\n", "[rehearse]\nimage = '"+image+"'\nreach = ['"+mirror+"']\n")
	return e, y
}

func (e *example) commitAll() {
	e.t.Helper()
	e.Git("add", "--all", ":/")
	e.Git("commit", "--message", "as it is in production")
}

func TestNginxIsRehearsed(t *testing.T) {
	e, y := rehearsing(t, "nginx")
	e.newCertificate()
	const banner = "[[provision.cmds]]\nname = 'banner'\nrepeatable = true\nfiles = [{ content = 'old', dest = '/etc/nginx/banner.txt' }]\n"
	e.Edit("sub.toml", "[query]", banner+"[query]")
	require.Contains(t, e.Sub(1, "rehearse"), "the key does not belong to the certificate", "the real key is not read")
	e.Write("sub.toml", e.Read("sub.toml")+"secrets = { tls_key = { file = 'tls/key.pem' } }\n")
	e.commitAll()

	t.Log("a step that is removed leaves its file behind")
	e.Edit("sub.toml", banner, "")
	said := e.Sub(1, "rehearse", "--from", "HEAD")
	require.Contains(t, said, "www1.example.org:\n  file  /etc/nginx/banner.txt  only on grown\n\n", "and nothing else differs")
	require.Contains(t, said, "compare  FAIL")

	e.Edit("sub.toml", "[query]", "[[provision.cmds]]\nname = 'no-banner'\nfiles = [{ dest = '/etc/nginx/banner.txt', absent = true }]\ncmd = 'true'\nreboot = true\n[query]")
	require.Contains(t, e.Sub(0, "rehearse", "--from", "HEAD"), "from HEAD (cached), ran no-banner; 3 checks passed")
	require.Empty(t, y.Leftovers())
}

func TestEtcdIsRehearsed(t *testing.T) {
	e, y := rehearsing(t, "etcd")
	e.Edit("hosts.csv", "etcd3,192.0.2.13\n", "")
	e.commitAll()
	e.Write("hosts.csv", e.Read("hosts.csv")+"etcd3,192.0.2.13\n")
	said := e.Sub(0, "rehearse", "--from", "HEAD", "--retry", "1m")
	require.Regexp(t, `fresh +ok +built 3 hosts in .*; 10 checks passed`, said)
	require.Contains(t, said, "the grown hosts equal the fresh ones")
	require.Empty(t, y.Leftovers())
}

func TestABrokenChangeToTheEstateIsCaught(t *testing.T) {
	e, _ := rehearsing(t, "estate")
	e.commitAll()
	require.Contains(t, e.Sub(0, "rehearse", "--from", "HEAD", "--limit", "web1,lb1"), "the grown hosts equal the fresh ones")
	e.Edit("roles/haproxy.cfg.tmpl", "{{ .vars.http_port }} check", "80 check")
	said := e.Sub(1, "rehearse", "--from", "HEAD", "--limit", "web1,lb1")
	require.Contains(t, said, "FAIL  passes_requests_on")
	require.Contains(t, said, "fresh    FAIL")
}
