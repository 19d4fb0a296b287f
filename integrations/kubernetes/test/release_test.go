package test

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	apps "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sub/sub/internal/lab"
)

// release is a folder such as dist/kubernetes, but for this machine's CPU only.
type release string

const releaseVersion = "1.2.3"

func (r release) image() string { return r.file(".oci.tar") }
func (r release) chart() string { return r.file(".tgz") }

func (r release) file(suffix string) string {
	return filepath.Join(string(r), "sub-controller-"+releaseVersion+suffix)
}

// buildRelease has the flags of make build, and so finds its packages compiled.
func buildRelease(t testing.TB, dir string) release {
	script := exec.CommandContext(t.Context(), "packaging/dist-controller.sh", "v"+releaseVersion, "-s -w", dir, runtime.GOARCH)
	script.Dir = "../../.."
	output, err := script.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return release(dir)
}

var buildingRelease sync.Mutex

// needRelease builds one for all the tests, which lasts as long as the cluster.
func needRelease(t testing.TB) release {
	dir := filepath.Join(needCluster(t).dir, "release")
	buildingRelease.Lock()
	defer buildingRelease.Unlock()
	if built, _ := filepath.Glob(filepath.Join(dir, "SHA256SUMS")); built != nil {
		return release(dir)
	}
	return buildRelease(t, dir)
}

// requiredValues allow only loopback. No node is there to pull the image.
const requiredValues = "allowHosts={127.0.0.0/9,::1},image.repository=localhost:5000/sub-controller"

// installChart installs the packaged one, and returns its Deployment as the server has it.
func (n *namespace) installChart(values string) *apps.Deployment {
	n.t.Helper()
	const name = "packaged"
	_, err := n.run(n.t, "", tool(n.t, "helm"), "upgrade", "--install", name, needRelease(n.t).chart(), "--namespace", n.name, "--set", requiredValues, "--set", values)
	require.NoError(n.t, err)
	var deployment apps.Deployment
	require.NoError(n.t, n.client.Get(n.t.Context(), client.ObjectKey{Namespace: n.name, Name: name}, &deployment))
	return &deployment
}

func TestReleaseIsReproducible(t *testing.T) {
	lab.OnlyInCI(t)
	t.Parallel()
	first, second := needRelease(t), buildRelease(t, t.TempDir())
	// The first's sums, of the second's files.
	check := exec.CommandContext(t.Context(), lab.Need(t, "sha256sum"), "--check", filepath.Join(string(first), "SHA256SUMS"))
	check.Dir, check.Env = string(second), []string{"LC_ALL=C"}
	output, err := check.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Equal(t, "sub-controller-1.2.3.oci.tar: OK\nsub-controller-1.2.3.tgz: OK\n", string(output))
}
