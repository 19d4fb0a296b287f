package test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sub/sub/internal/lab"
)

func TestChartPassesLint(t *testing.T) {
	lab.OnlyInCI(t)
	t.Parallel()
	for _, chart := range []string{"../chart", needRelease(t).chart()} {
		output, err := shared.run(t, "", tool(t, "helm"), "lint", "--strict", chart, "--set", requiredValues)
		assert.NoError(t, err, output)
	}
}

func TestChartInstallsIntoARestrictedNamespace(t *testing.T) {
	lab.OnlyInCI(t)
	t.Parallel()
	needRelease(t)
	// The cluster is the test's own, so that it can lack the definitions.
	n := &namespace{cluster: &cluster{}, t: t, name: "servers"}
	t.Cleanup(n.stop)
	n.start(t)
	n.kubectl("delete", "crd", "--all")
	n.kubectl("create", "namespace", n.name)
	n.kubectl("label", "namespace", n.name, "pod-security.kubernetes.io/enforce=restricted")
	admit := func(spec core.PodSpec) error {
		return n.client.Create(t.Context(), &core.Pod{ObjectMeta: n.meta("trial"), Spec: spec}, client.DryRunAll)
	}

	deployment := n.installChart("")
	n.kubectl("get", "fleets,fleetslices,resolutions")
	pod := deployment.Spec.Template.Spec
	container := pod.Containers[0]
	assert.NoError(t, admit(pod))
	assert.EqualValues(t, 2, *deployment.Spec.Replicas)
	assert.Equal(t, "localhost:5000/sub-controller:"+releaseVersion, container.Image)
	assert.Equal(t, []string{"run", "--namespace=servers", "--allow-hosts=127.0.0.0/9,::1", "--health=:8081"}, container.Args)
	assert.Equal(t, []core.EnvVar{{Name: "GOMEMLIMIT", Value: "921MiB"}}, container.Env)
	assert.True(t, *container.SecurityContext.ReadOnlyRootFilesystem)
	assert.Equal(t, new(int64(65532)), container.SecurityContext.RunAsGroup)
	assert.Empty(t, pod.PriorityClassName)
	pod.SecurityContext = nil
	assert.ErrorContains(t, admit(pod), `violates PodSecurity "restricted`)

	n.kubectl("create", "priorityclass", "urgent", "--value", "1000")
	deployment = n.installChart("replicas=3,priorityClassName=urgent,image.tag=next,image.pullSecrets={pull},resources.limits.memory=500Mi," +
		"podAnnotations.team=web,nodeSelector.pool=tools,tolerations[0].key=tools,tolerations[0].operator=Exists")
	pod = deployment.Spec.Template.Spec
	assert.NoError(t, admit(pod))
	assert.EqualValues(t, 3, *deployment.Spec.Replicas)
	assert.Equal(t, "localhost:5000/sub-controller:next", pod.Containers[0].Image)
	assert.Equal(t, []core.EnvVar{{Name: "GOMEMLIMIT", Value: "450MiB"}}, pod.Containers[0].Env)
	assert.Equal(t, []core.LocalObjectReference{{Name: "pull"}}, pod.ImagePullSecrets)
	assert.Equal(t, map[string]string{"team": "web"}, deployment.Spec.Template.Annotations)
	assert.Equal(t, "urgent", pod.PriorityClassName)
	assert.Equal(t, map[string]string{"pool": "tools"}, pod.NodeSelector)
	assert.Equal(t, []core.Toleration{{Key: "tools", Operator: core.TolerationOpExists}}, pod.Tolerations)
}

func TestChartRefusesWrongValues(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	for values, complaint := range map[string]string{
		"image.repository=localhost/sub":                     "allowHosts must list the addresses that Fleets may dial",
		"allowHosts={127.0.0.1}":                             "image.repository must say where you pushed the image",
		requiredValues + " allowHosts=127.0.0.1":             "'/allowHosts': got string, want array",
		requiredValues + " allowHosts={web1.example.org}":    "'/allowHosts/0': 'web1.example.org' does not match",
		requiredValues + " image.repository=localhost/sub:1": "'/image/repository': 'localhost/sub:1' does not match",
		requiredValues + " replicaCount=3":                   "'replicaCount' not allowed",
		requiredValues + " priorityClassName=1000":           "'/priorityClassName': got number, want string",
		requiredValues + " metrics=true":                     "'/metrics': got boolean, want object",
		requiredValues + " resources.limits.memory=1.5G":     "'/resources/limits/memory': '1.5G' does not match",
	} {
		args := []string{"install", "wrong", "../chart", "--namespace", n.name}
		for each := range strings.FieldsSeq(values) {
			args = append(args, "--set", each)
		}
		_, err := n.run(t, "", tool(t, "helm"), args...)
		require.ErrorContains(t, err, complaint, values)
	}
	assert.Empty(t, n.kubectl("get", "deployments", "--output", "name"))
}
