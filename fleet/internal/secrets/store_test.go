package secrets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// countingSources has the secrets SHARED, OWN (for each host) and LOST, which cannot be read.
type countingSources struct{ read []string }

func (*countingSources) PerHost(secret string) bool { return secret == "OWN" }

func (c *countingSources) Secrets(_ context.Context, names []string, _ inventory.Vars, _ map[string]string) (values map[string]value.Secret, err error) {
	c.read = append(c.read, names...)
	if slices.Contains(names, "SHARED") {
		values = map[string]value.Secret{"SHARED": value.TextSecret("hunter")}
	}
	if slices.Contains(names, "LOST") {
		err = errors.New("LOST is not set")
	}
	return values, err
}

func (c *countingSources) HostSecret(_ context.Context, name string, hosts []inventory.Host, _ int) (map[string]value.Secret, error) {
	values := map[string]value.Secret{}
	for _, host := range hosts {
		c.read, values[host.Name] = append(c.read, name+" of "+host.Name), value.TextSecret("key-of-"+host.Name)
	}
	return values, nil
}

func TestASecretIsReadOnceAndThenMasked(t *testing.T) {
	sources, masker := &countingSources{}, NewMasker(nil, func(Masker, error) error { return nil })
	store := NewStore(sources, nil, masker)
	read := func(onlyToMask bool, hosts ...inventory.Host) Reading {
		reading, err := store.Read(t.Context(), Request{Names: []string{"SHARED", "OWN", "LOST"}, Hosts: hosts, OnlyToMask: onlyToMask})
		require.NoError(t, err)
		return reading
	}
	first := read(true, inventory.Host{Name: "a"})
	assert.ErrorContains(t, first.Missing, "LOST")
	assert.Equal(t, "*** *** key-of-b", masker.Text("hunter key-of-a key-of-b"))

	assert.NoError(t, read(true).Missing, "one that is missing is tried once only to be masked")
	assert.ErrorContains(t, read(false).Missing, "LOST", "and again when it is needed")
	assert.Equal(t, []string{"SHARED", "LOST", "OWN of a", "LOST"}, sources.read)
	assert.Equal(t, Values{map[string]value.Secret{"SHARED": value.TextSecret("hunter")}, map[string]map[string]value.Secret{"a": {"OWN": value.TextSecret("key-of-a")}}}, first.Values)
}

func TestAMaskedErrorKeepsItsType(t *testing.T) {
	masker := NewMasker([]string{"hunter"}, func(Masker, error) error { return nil })
	err := masker.Err(fmt.Errorf("on a: %w", &provision.Problem{Fault: provision.StepExited, Detail: "said hunter", Err: io.EOF}))
	problem, ok := errors.AsType[*provision.Problem](err)
	require.True(t, ok)
	assert.Equal(t, "said ***", problem.Detail)
	assert.ErrorIs(t, err, io.EOF)
	assert.NotContains(t, fmt.Sprintf("%v %#v", err, err), "hunter")
}
