package test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The file holds objects as the first release stored them, and is never rewritten.
func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	var stored []*unstructured.Unstructured
	require.NoError(t, json.Unmarshal([]byte(contentOf("testdata/v1alpha1.json")), &stored))
	require.Len(t, stored, 3)
	for _, want := range stored {
		object := want.DeepCopy()
		object.SetNamespace(n.name)
		require.NoError(t, n.client.Create(t.Context(), object))
		object.Object["status"] = want.Object["status"]
		require.NoError(t, n.client.Status().Update(t.Context(), object))

		typed, err := n.client.Scheme().New(object.GroupVersionKind())
		require.NoError(t, err)
		read, _ := typed.(client.Object)
		require.NoError(t, n.client.Get(t.Context(), client.ObjectKeyFromObject(object), read))
		text, err := json.Marshal(read)
		require.NoError(t, err)
		var got struct{ Spec, Status json.RawMessage }
		require.NoError(t, json.Unmarshal(text, &got))
		for part, text := range map[string]json.RawMessage{"spec": got.Spec, "status": got.Status} {
			wanted, err := json.Marshal(want.Object[part])
			require.NoError(t, err)
			assert.JSONEq(t, string(wanted), string(text), "the %s of a %s", part, want.GetKind())
		}
	}
}
