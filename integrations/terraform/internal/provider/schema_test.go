package provider

import (
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
)

// canHold reports whether an attribute's type has room for a key, and fails the test where a part has none.
func canHold(t *testing.T, where string, key fleet.Key, kind tftypes.Type) bool {
	t.Helper()
	key = tableForm(key)
	switch kind := kind.(type) {
	case tftypes.Object:
		for _, field := range key.Fields {
			assert.True(t, canHold(t, where+"."+field.Name, field, kind.AttributeTypes[field.Name]), "%s.%s", where, field.Name)
		}
		return len(key.Fields) == len(kind.AttributeTypes)
	case tftypes.List:
		return key.Type == "array" && canHold(t, where, *key.Item, kind.ElementType)
	case tftypes.Map:
		return key.Type == "object" && canHold(t, where, *key.Item, kind.ElementType)
	case nil:
		return false
	}
	isTextual := func(choice fleet.Key) bool { return choice.Type == "string" || choice.Type == "integer" }
	return kind.Is(tftypes.DynamicPseudoType) ||
		kind.Is(tftypes.String) && where == "provision.cmds.with" || // a param reads text as its own type
		kind.Is(tftypes.Bool) && key.Type == "boolean" ||
		kind.Is(tftypes.Number) && (key.Type == "integer" || key.Type == "number") ||
		kind.Is(tftypes.String) && (key.Type == "string" || key.Choices != nil && !slices.ContainsFunc(key.Choices, func(c fleet.Key) bool { return !isTextual(c) }))
}

func TestEveryKeyOfTheFileIsAnAttribute(t *testing.T) {
	require.Empty(t, fleetSchema().ValidateImplementation(t.Context()))
	require.Empty(t, factsSchema().ValidateImplementation(t.Context()))
	block, _ := fleetSchema().Type().TerraformType(t.Context()).(tftypes.Object)
	for _, key := range fleet.Keys() {
		assert.Equal(t, !slices.Contains([]string{"collect", "estate", "rehearse", "task"}, key.Name), canHold(t, key.Name, key, block.AttributeTypes[key.Name]), key.Name)
	}
}
