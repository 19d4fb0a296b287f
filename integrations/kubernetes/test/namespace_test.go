package test

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authentication "k8s.io/api/authentication/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
)

// namespace has the chart's ServiceAccount and Role, under which its replicas run.
type namespace struct {
	*cluster
	t    testing.TB
	name string
	// account is the ServiceAccount's kubeconfig.
	account string
	// roleEdited is set by a test that takes a right away.
	roleEdited bool
}

func newNamespace(t testing.TB) *namespace {
	n := &namespace{cluster: needCluster(t), t: t, name: "test-" + strings.ToLower(rand.Text()[:8])}
	require.NoError(t, n.client.Create(t.Context(), &core.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.name}}))
	n.apply(strings.ReplaceAll(n.rbac, anyNamespace, n.name))
	token := &authentication.TokenRequest{Spec: authentication.TokenRequestSpec{ExpirationSeconds: new(int64(6 * 60 * 60))}}
	require.NoError(t, n.client.SubResource("token").Create(t.Context(), &core.ServiceAccount{ObjectMeta: n.meta("sub")}, token))
	n.account = n.writeKubeconfig(t, n.name, token.Status.Token)
	t.Cleanup(func() {
		for _, each := range n.requests() {
			assert.True(t, n.roleEdited || each.ResponseStatus.Code != 403, "the chart's Role does not allow %s %s", each.Verb, each.RequestURI)
		}
	})
	return n
}

func (n *namespace) tryKubectl(input string, args ...string) (string, error) {
	return n.run(n.t, input, tool(n.t, "kubectl"), append([]string{"--namespace", n.name}, args...)...)
}

func (n *namespace) kubectl(args ...string) string {
	n.t.Helper()
	output, err := n.tryKubectl("", args...)
	require.NoError(n.t, err)
	return output
}

func (n *namespace) apply(manifest string) {
	n.t.Helper()
	_, err := n.tryKubectl("# YAML, and not JSON\n"+manifest, "apply", "-f", "-")
	require.NoError(n.t, err, manifest)
}

func (n *namespace) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: n.name, Name: name}
}

// secret makes or replaces one that is usable.
func (n *namespace) secret(name string, data map[string]string) {
	n.t.Helper()
	secret := &core.Secret{ObjectMeta: n.meta(name)}
	_, err := controllerutil.CreateOrUpdate(n.t.Context(), n.client, secret, func() error {
		secret.Labels, secret.Data = map[string]string{api.UsableLabel: "true"}, map[string][]byte{}
		for key, value := range data {
			secret.Data[key] = []byte(value)
		}
		return nil
	})
	require.NoError(n.t, err)
}

// configMap makes or replaces one. The folder may be "".
func (n *namespace) configMap(name, folder string, data map[string]string) {
	n.t.Helper()
	configMap := &core.ConfigMap{ObjectMeta: n.meta(name)}
	_, err := controllerutil.CreateOrUpdate(n.t.Context(), n.client, configMap, func() error {
		configMap.Annotations, configMap.Data = map[string]string{api.FolderAnnotation: folder}, data
		return nil
	})
	require.NoError(n.t, err)
}

func (n *namespace) get(name string) *api.Fleet {
	n.t.Helper()
	var object api.Fleet
	require.NoError(n.t, n.client.Get(n.t.Context(), client.ObjectKey{Namespace: n.name, Name: name}, &object))
	return &object
}

func (n *namespace) slices() []api.FleetSlice {
	var list api.FleetSliceList
	require.NoError(n.t, n.client.List(n.t.Context(), &list, client.InNamespace(n.name)))
	return list.Items
}

// reasonOf is "" until the Fleet's present generation has a Ready condition.
func reasonOf(object *api.Fleet) string {
	if ready := meta.FindStatusCondition(object.Status.Conditions, api.Ready); ready != nil && ready.ObservedGeneration == object.Generation {
		return ready.Reason
	}
	return ""
}

// becomes waits until Ready has this reason, and whatever else is asked holds.
func (n *namespace) becomes(name, reason string, also ...func(api.FleetStatus) bool) api.FleetStatus {
	n.t.Helper()
	var object *api.Fleet
	reached := false
	defer func() {
		if !reached && object != nil {
			status, _ := json.MarshalIndent(object.Status, "", " ")
			n.t.Logf("the status of %s: %s", name, status)
		}
	}()
	await(n.t, name+" to be "+reason, func() bool {
		object = n.get(name)
		reached = reasonOf(object) == reason
		for _, holds := range also {
			reached = reached && holds(object.Status)
		}
		return reached
	})
	return object.Status
}

// request is a line of the API server's audit log.
type request struct {
	Verb, RequestURI string
	User             struct{ Username string }
	ObjectRef        struct{ Resource, Subresource string }
	ResponseStatus   struct{ Code int }
}

func (r request) writes() bool { return r.Verb != "get" && r.Verb != "list" && r.Verb != "watch" }

// requests returns all that the namespace's replicas have made.
func (n *namespace) requests() (all []request) {
	log, err := os.Open(n.auditLog())
	require.NoError(n.t, err)
	defer log.Close()
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var each request
		// The last line may be half written.
		if strings.Contains(lines.Text(), "system:serviceaccount:"+n.name+":") && json.Unmarshal(lines.Bytes(), &each) == nil {
			all = append(all, each)
		}
	}
	return all
}
