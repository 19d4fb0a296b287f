package test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admission "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
)

// kstatus is what Helm and Flux make of the Fleet web.
func (n *namespace) kstatus() kstatus.Status {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(api.Version.WithKind("Fleet"))
	require.NoError(n.t, n.client.Get(n.t.Context(), client.ObjectKey{Namespace: n.name, Name: "web"}, object))
	result, err := kstatus.Compute(object)
	require.NoError(n.t, err)
	return result.Status
}

func TestAFleetIsCurrentOnlyWhenItIsReady(t *testing.T) {
	s := newSite(t, 1)
	s.declare(manifest{steps: []string{gated}})
	assert.Equal(t, kstatus.InProgressStatus, s.kstatus(), "no controller has seen it")
	r := s.startReplica()
	status := s.becomes("web", "Applying", func(status api.FleetStatus) bool { return status.Running != nil })
	assert.Equal(t, []api.RunningStep{{Step: "a", Count: 1, Hosts: []string{s.hosts[0].Address}}}, status.Running)
	assert.Equal(t, "1 host: 1 running (a)", meta.FindStatusCondition(status.Conditions, api.Reconciling).Message)
	assert.Equal(t, kstatus.InProgressStatus, s.kstatus())
	s.touch("go")

	for _, c := range []struct {
		m      manifest
		reason string
		want   kstatus.Status
	}{
		{manifest{}, "Done", kstatus.CurrentStatus},
		{manifest{spec: "suspend: true"}, "Suspended", kstatus.InProgressStatus},
		{manifest{spec: "mode: Observe", steps: []string{noting("b", "")}}, "Pending", kstatus.InProgressStatus},
		{manifest{config: "test: {never: 'false'}"}, "TestsFailed", kstatus.InProgressStatus},
		{manifest{steps: []string{noting("r", "false", "repeatable: true")}}, "HostsFailed", kstatus.InProgressStatus},
		{manifest{steps: []string{noting("b", "false")}}, "HostsFailed", kstatus.FailedStatus},
		{manifest{spec: "windows: [{cron: never, duration: 1h}]"}, "NotSynced", kstatus.FailedStatus},
		{manifest{}, "Done", kstatus.CurrentStatus},
	} {
		c.m.steps = append([]string{gated}, c.m.steps...)
		s.declare(c.m)
		s.becomes("web", c.reason)
		assert.Equal(t, c.want, s.kstatus(), c.m)
	}
	r.kill()
	s.declare(manifest{steps: []string{gated, noting("c", "")}})
	assert.Equal(t, kstatus.InProgressStatus, s.kstatus(), "Ready is of the spec before")
}

// deny has a webhook refuse some of the namespace's requests, until the result is called.
func (n *namespace) deny(group, resource string, operation registration.OperationType) (lift func()) {
	hook := httptest.NewTLSServer(http.HandlerFunc(func(to http.ResponseWriter, request *http.Request) {
		var review admission.AdmissionReview
		assert.NoError(n.t, json.NewDecoder(request.Body).Decode(&review))
		review.Response = &admission.AdmissionResponse{UID: review.Request.UID, Allowed: review.Request.UserInfo.Username == "admin", Result: &metav1.Status{Message: "against policy"}}
		assert.NoError(n.t, json.NewEncoder(to).Encode(review))
	}))
	n.t.Cleanup(hook.Close)
	configuration := &registration.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: n.name}, Webhooks: []registration.ValidatingWebhook{{
		Name: "policy.example.org", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registration.SideEffectClassNone),
		ClientConfig:      registration.WebhookClientConfig{URL: &hook.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw})},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{core.LabelMetadataName: n.name}},
		Rules: []registration.RuleWithOperations{{
			Operations: []registration.OperationType{operation}, Rule: registration.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: []string{resource}},
		}, {
			Operations: []registration.OperationType{registration.Create}, Rule: registration.Rule{APIGroups: []string{""}, APIVersions: []string{"*"}, Resources: []string{"configmaps"}},
		}},
	}}}
	require.NoError(n.t, n.client.Create(n.t.Context(), configuration))
	await(n.t, "the webhook to be asked", func() bool {
		_, err := n.tryKubectl("", "create", "configmap", "probe", "--dry-run=server", "--as", "other", "--as-group", "system:masters")
		return err != nil
	})
	return func() { require.NoError(n.t, n.client.Delete(n.t.Context(), configuration)) }
}

func TestAWebhooksDenialIsStalled(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		group, resource string
		operation       registration.OperationType
	}{
		{"coordination.k8s.io", "leases", registration.Create},
		{"coordination.k8s.io", "leases", registration.Update},
		{api.Group, "fleetslices", registration.Create},
		{api.Group, "fleetslices/status", registration.Update},
		{api.Group, "fleets", registration.Update},
	} {
		t.Run(fmt.Sprint(c.operation, " ", c.resource), func(t *testing.T) {
			s := newSite(t, 1)
			lift := s.deny(c.group, c.resource, c.operation)
			s.startReplica("--lease-duration", "6s")
			s.declare(manifest{steps: []string{noting("a", "")}})
			assert.Contains(t, meta.FindStatusCondition(s.becomes("web", "NotSynced").Conditions, api.Stalled).Message, "against policy")
			assert.Equal(t, kstatus.FailedStatus, s.kstatus())
			lift()
			s.becomes("web", "Done")
			assert.Equal(t, kstatus.CurrentStatus, s.kstatus())
		})
	}
}
