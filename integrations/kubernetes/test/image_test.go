package test

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"github.com/sub/sub/internal/lab"
)

// unpackImage checks the archive, and returns its one image's config and a folder with its files.
func unpackImage(t *testing.T) (config v1.Config, root string) {
	archive, dir, root := needRelease(t).image(), t.TempDir(), lab.Dir(t)
	_, err := shared.run(t, "", lab.Need(t, "tar"), "-C", dir, "-xf", archive)
	require.NoError(t, err)
	only := func(index v1.ImageIndex) v1.Descriptor {
		manifest, err := index.IndexManifest()
		require.NoError(t, err)
		require.Len(t, manifest.Manifests, 1)
		return manifest.Manifests[0]
	}
	top, err := layout.ImageIndexFromPath(dir)
	require.NoError(t, err)
	assert.Equal(t, releaseVersion, only(top).Annotations["org.opencontainers.image.ref.name"])
	platforms, err := top.ImageIndex(only(top).Digest)
	require.NoError(t, err)
	require.NoError(t, validate.Index(platforms))
	image, err := platforms.Image(only(platforms).Digest)
	require.NoError(t, err)
	file, err := image.ConfigFile()
	require.NoError(t, err)
	here := &v1.Platform{OS: "linux", Architecture: runtime.GOARCH}
	assert.Equal(t, here, only(platforms).Platform)
	assert.Equal(t, here, file.Platform())

	layers, err := image.Layers()
	require.NoError(t, err)
	require.Len(t, layers, 1)
	layer, err := layers[0].Compressed()
	require.NoError(t, err)
	defer layer.Close()
	packed, err := io.ReadAll(layer)
	require.NoError(t, err)
	names, err := shared.run(t, string(packed), lab.Need(t, "tar"), "-C", root, "-xvzpf", "-")
	require.NoError(t, err)
	assert.Equal(t, "sub-controller\ntmp/\n", names)
	return file.Config, root
}

// startContainer does a kubelet's work, with a chroot for a container. It returns the URL of each named port.
func (n *namespace) startContainer(pod core.PodSpec, image v1.Config, root string) (*replica, map[string]string) {
	container, account := pod.Containers[0], filepath.Join(root, "var/run/secrets/kubernetes.io/serviceaccount")
	authority, err := os.ReadFile(filepath.Join(n.dir, "certs/apiserver.crt"))
	require.NoError(n.t, err)
	lab.Write(n.t, filepath.Join(account, "ca.crt"), string(authority))
	lab.Write(n.t, filepath.Join(account, "token"), strings.TrimSpace(n.kubectl("create", "token", pod.ServiceAccountName)))

	server, err := url.Parse(n.url)
	require.NoError(n.t, err)
	env := append([]string{"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()}, image.Env...)
	for _, each := range container.Env {
		env = append(env, each.Name+"="+each.Value)
	}

	args, ports := strings.Join(container.Args, "\n"), map[string]string{}
	for _, port := range container.Ports {
		address := fmt.Sprint("127.0.0.1:", lab.FreePort(n.t))
		args, ports[port.Name] = strings.Replace(args, fmt.Sprint("=:", port.ContainerPort), "="+address, 1), "http://"+address
	}
	require.NotContains(n.t, args, "=:", "it would listen beyond loopback")
	require.Empty(n.t, container.Command)
	chroot := []string{lab.Need(n.t, "chroot"), "--userspec", image.User, root}
	return n.startProgram(lab.Need(n.t, "env"), slices.Concat([]string{"-i"}, env, chroot, image.Entrypoint, strings.Split(args, "\n"))...), ports
}

func TestImageHoldsOnlyTheController(t *testing.T) {
	lab.OnlyInCI(t)
	t.Parallel()
	config, _ := unpackImage(t)
	assert.Equal(t, "65532:65532", config.User)
	assert.Equal(t, []string{"/sub-controller"}, config.Entrypoint)
}

func TestImageRunsAsTheChartSays(t *testing.T) {
	lab.OnlyInCI(t)
	t.Parallel()
	lab.NeedNamespaces(t)
	n, hosts := newNamespace(t), lab.New(t)
	host := hosts.Start(lab.Options{})
	config, root := unpackImage(t)
	pod := n.installChart("metrics.enabled=true").Spec.Template.Spec
	r, ports := n.startContainer(pod, config, root)

	for _, probe := range []*core.Probe{pod.Containers[0].LivenessProbe, pod.Containers[0].ReadinessProbe} {
		await(t, probe.HTTPGet.Path, func() bool { return fetch(ports[probe.HTTPGet.Port.StrVal]+probe.HTTPGet.Path) == "ok" })
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Process.Pid))
	require.NoError(t, err)
	assert.Contains(t, string(status), "\nUid:\t65532\t65532\t")

	key, err := os.ReadFile(hosts.Identity)
	require.NoError(t, err)
	account, err := user.Current()
	require.NoError(t, err)
	n.secret("deploy", map[string]string{"ssh-privatekey": string(key), "known_hosts": fmt.Sprintf("[127.0.0.1]:%d %s\n", host.Port, hosts.HostKey)})
	n.apply(fmt.Sprintf(`
apiVersion: sub.sub.github.io/v1alpha1
kind: Fleet
metadata: {name: web}
spec:
  credentials: {secretName: deploy}
  config:
    ssh: {user: %q}
    collect: [{type: gen/list, hosts: [%q]}]
    provision: {gen: web-1, state_dir: ~/.sub, cmds: [{name: greet, files: [{dest: greeting, content: hello}], cmd: cp greeting copy}]}
    query: {copy: cat ~/copy}
    test: {copied: host.copy == "hello"}
`, account.Username, host.Address))
	assert.Equal(t, 1, n.becomes("web", "Done").Hosts.OK)
	assert.FileExists(t, host.Path("/copy"))
	r.metricsURL = ports["metrics"] + "/metrics"
	await(t, "a round to be counted", func() bool { return r.metric(`sub_fleet_rounds_total{fleet="web"}`) > 0 })

	r.signal(syscall.SIGTERM)
	assert.NoError(t, r.Wait())
}
