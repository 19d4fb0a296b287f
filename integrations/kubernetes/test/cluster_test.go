package test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/integrations/kubernetes/internal/command"
	"github.com/sub/sub/integrations/kubernetes/internal/crds"
	"github.com/sub/sub/internal/benchlab"
	"github.com/sub/sub/internal/lab"
)

// asController makes this binary the controller, so that the race detector covers that too.
const asController = "SUB_TEST_AS_CONTROLLER"

func TestMain(m *testing.M) {
	if os.Getenv(asController) != "" {
		os.Exit(command.Execute("test"))
	}
	benchlab.ServeIfAsked()
	ctrllog.SetLogger(logr.Discard()) // or the client complains that it has none
	status := m.Run()
	shared.stop()
	os.Exit(status)
}

// cluster is an API server, with no node. It is on loopback, unless url and flags say otherwise before it starts.
type cluster struct {
	dir, url string
	flags    []string
	// kubeconfig and client are an administrator's.
	kubeconfig string
	client     client.Client
	// rbac is the chart's ServiceAccount and Role, in anyNamespace.
	rbac string

	starting sync.Once
	daemons  []*exec.Cmd
}

const anyNamespace = "any-namespace"

// shared is started by the first test that needs it. Each test has a namespace of its own.
var shared cluster

func tool(t testing.TB, name string) string {
	release := map[string][2]string{
		"etcd": {"etcd", "3.4.16"}, "kube-apiserver": {"kubernetes-server", "1.34.3"}, "kubectl": {"kubernetes-client", "1.34.3"}, "helm": {"kubernetes-helm", "4.2.0"},
	}[name]
	return filepath.Join(lab.NeedRelease(t, release[0], release[1]), name)
}

func needCluster(t testing.TB) *cluster {
	lab.NeedLinux(t)
	for _, name := range []string{"etcd", "kube-apiserver", "kubectl", "helm"} {
		tool(t, name)
	}
	lab.Need(t, "openssl")
	shared.starting.Do(func() { shared.start(t) })
	require.NotNil(t, shared.client, "the cluster did not start")
	return &shared
}

func (c *cluster) start(t testing.TB) {
	var err error
	c.dir, err = os.MkdirTemp("", "sub") //nolint:usetesting // it outlasts the test
	require.NoError(t, err)
	token, key, port := rand.Text(), filepath.Join(c.dir, "accounts.key"), lab.FreePort(t)
	_, err = c.run(t, "", lab.Need(t, "openssl"), "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", key)
	require.NoError(t, err)
	c.url = cmp.Or(c.url, fmt.Sprint("https://127.0.0.1:", port))
	store, peer := fmt.Sprint("http://127.0.0.1:", lab.FreePort(t)), fmt.Sprint("http://127.0.0.1:", lab.FreePort(t))
	c.daemon(t, "etcd", "--data-dir", "etcd", "--listen-client-urls", store, "--advertise-client-urls", store,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	c.daemon(t, "kube-apiserver", append([]string{"--etcd-servers", store, "--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", fmt.Sprint(port),
		"--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "127.0.1.0/24", "--cert-dir", "certs", "--authorization-mode", "RBAC",
		"--token-auth-file", lab.Write(t, filepath.Join(c.dir, "tokens"), token+",admin,admin,system:masters\n"),
		"--audit-log-path", c.auditLog(), "--audit-log-maxsize", "0", "--audit-policy-file", lab.Write(t, filepath.Join(c.dir, "audit.yaml"), auditPolicy),
		"--service-account-issuer", c.url, "--service-account-key-file", key, "--service-account-signing-key-file", key}, c.flags...)...)
	c.kubeconfig = c.writeKubeconfig(t, "admin", token)
	await(t, "the API server", func() bool {
		time.Sleep(time.Second / 2)
		_, err := c.run(t, "", tool(t, "kubectl"), "get", "namespace", "default")
		return err == nil
	})

	var definitions strings.Builder
	require.NoError(t, crds.Write(&definitions))
	_, err = c.run(t, definitions.String(), tool(t, "kubectl"), "apply", "--server-side", "-f", "-")
	require.NoError(t, err)
	_, err = c.run(t, "", tool(t, "kubectl"), "wait", "--for=condition=Established", "crd", "--all")
	require.NoError(t, err)

	c.rbac, err = c.run(t, "", tool(t, "helm"), "template", "sub", "../chart", "--namespace", anyNamespace, "--show-only", "templates/rbac.yaml", "--set", requiredValues)
	require.NoError(t, err)

	config, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig)
	require.NoError(t, err)
	config.QPS = -1
	scheme := runtime.NewScheme()
	api.AddToScheme(scheme)
	require.NoError(t, clientscheme.AddToScheme(scheme))
	c.client, err = client.New(config, client.Options{Scheme: scheme})
	require.NoError(t, err)
}

// auditPolicy records what the controllers ask for.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, userGroups: ["system:serviceaccounts"]}]`

func (c *cluster) auditLog() string { return filepath.Join(c.dir, "audit.log") }

func (c *cluster) daemon(t testing.TB, name string, args ...string) {
	log, err := os.Create(filepath.Join(c.dir, name+".log"))
	require.NoError(t, err)
	defer log.Close()
	daemon := exec.CommandContext(context.Background(), tool(t, name), args...)
	daemon.Dir, daemon.Stdout, daemon.Stderr = c.dir, log, log
	require.NoError(t, daemon.Start())
	c.daemons = append(c.daemons, daemon)
}

func (c *cluster) stop() {
	for _, daemon := range c.daemons {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	}
	_ = os.RemoveAll(c.dir)
}

func (c *cluster) writeKubeconfig(t testing.TB, name, token string) string {
	path := lab.Write(t, filepath.Join(c.dir, name+".kubeconfig"), fmt.Sprintf(`# YAML, and not JSON
{apiVersion: v1, kind: Config, current-context: test,
clusters: [{name: test, cluster: {server: %q, certificate-authority: certs/apiserver.crt}}],
users: [{name: test, user: {token: %q}}], contexts: [{name: test, context: {cluster: test, user: test}}]}`, c.url, token))
	require.NoError(t, os.Chmod(path, 0o600))
	return path
}

// run runs a program as the administrator. An error has what it printed.
func (c *cluster) run(t testing.TB, input, program string, args ...string) (string, error) {
	var output, complaints bytes.Buffer
	process := exec.CommandContext(t.Context(), program, args...)
	process.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.dir, "KUBECONFIG=" + c.kubeconfig, "GOGC=" + os.Getenv("GOGC")}
	process.Stdin, process.Stdout, process.Stderr = strings.NewReader(input), &output, &complaints
	if err := process.Run(); err != nil {
		return output.String(), errors.Join(err, errors.New(complaints.String()))
	}
	return output.String(), nil
}

// await gives a loaded machine all the time that it may need.
func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(time.Second / 10) {
		require.True(t, time.Now().Before(deadline), "still waiting for %s", what)
	}
}
