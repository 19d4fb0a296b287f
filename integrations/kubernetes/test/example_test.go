package test

import (
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/internal/lab"
)

// It follows examples/kubernetes/README.md. The steps touch only the hosts' homes.
func TestExampleWorksAsItsReadmeSays(t *testing.T) {
	t.Parallel()
	n, hosts := newNamespace(t), lab.New(t)
	first, second := hosts.Start(lab.Options{}), hosts.Start(lab.Options{})
	account, err := user.Current()
	require.NoError(t, err)
	read := func(path string) string {
		text, _ := os.ReadFile(path) // a host's file may be yet to come
		return string(text)
	}
	example := func(name string) string {
		text := strings.NewReplacer("web1.example.org", first.Address, "web2.example.org", second.Address, "user: deploy", "user: "+account.Username).
			Replace(read(filepath.Join("../../../examples/kubernetes", name)))
		require.NotContains(t, text, "example.org", "it would be looked up")
		return text
	}
	n.startReplica()
	n.kubectl("create", "secret", "generic", "deploy", "--from-file=ssh-privatekey="+hosts.Identity, "--from-file=known_hosts="+hosts.KnownHosts)
	n.kubectl("create", "secret", "generic", "db", "--from-literal=password=only-an-example")
	n.kubectl("label", "secret", "deploy", "db", api.UsableLabel+"=true")

	n.apply(example("fleet.yaml"))
	assert.Equal(t, 2, n.becomes("web", "Pending").Hosts.Pending)
	assert.NoDirExists(t, first.Path("/.sub"))

	require.NoError(t, os.Mkdir(first.Path("/app"), 0o755))
	applying := strings.Replace(example("fleet.yaml"), "mode: Observe", "mode: Apply", 1)
	n.apply(applying)
	failed := n.becomes("web", "HostsFailed").Problems[0]
	assert.NoDirExists(t, second.Path("/app"), "the rollout went past its canary")

	require.NoError(t, os.Remove(first.Path("/app")))
	n.apply(strings.Replace(example("resolution.yaml"), "3f9c01d27ab4", failed.Attempt, 1))
	assert.Empty(t, n.becomes("web", "Done").Warnings)
	for _, host := range []*lab.Host{first, second} {
		assert.Equal(t, "<h1>Hello from "+host.Address+"</h1>\n", read(host.Path("/app/site/index.html")))
		assert.Equal(t, "DB_PASSWORD=only-an-example\n", read(host.Path("/app/app.env")))
	}

	n.secret("db", map[string]string{"password": "another-example"})
	await(t, "the new password", func() bool { return read(second.Path("/app/app.env")) == "DB_PASSWORD=another-example\n" })

	n.apply(strings.Replace(applying, "interval: 5m", "interval: 1s", 1))
	n.becomes("web", "Done")
	require.NoError(t, os.Remove(first.Path("/app/site/index.html.gz")))
	await(t, "the probe to have the page packed again", func() bool { return read(first.Path("/app/site/index.html.gz")) != "" })
}
