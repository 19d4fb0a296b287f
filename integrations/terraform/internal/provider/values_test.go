package provider

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// anyValue makes a value of a type, with nulls and unknowns at any depth.
func anyValue(random *rand.Rand, kind tftypes.Type, depth int) tftypes.Value {
	switch roll := random.IntN(10); {
	case depth > 0 && roll < 5:
		return tftypes.NewValue(kind, nil)
	case depth > 0 && roll == 5:
		return tftypes.NewValue(kind, tftypes.UnknownValue)
	}
	switch kind := kind.(type) {
	case tftypes.Object:
		fields := map[string]tftypes.Value{}
		for _, name := range slices.Sorted(maps.Keys(kind.AttributeTypes)) {
			fields[name] = anyValue(random, kind.AttributeTypes[name], depth+1)
		}
		return tftypes.NewValue(kind, fields)
	case tftypes.List:
		return tftypes.NewValue(kind, []tftypes.Value{anyValue(random, kind.ElementType, depth+1), anyValue(random, kind.ElementType, depth+1)})
	case tftypes.Map:
		return tftypes.NewValue(kind, map[string]tftypes.Value{"a": anyValue(random, kind.ElementType, depth+1)})
	}
	switch {
	case kind.Is(tftypes.DynamicPseudoType):
		entry := tftypes.Object{AttributeTypes: map[string]tftypes.Type{
			"address": tftypes.String, "port": tftypes.Number, "groups": tftypes.List{ElementType: tftypes.String}, "vars": tftypes.Map{ElementType: tftypes.Bool},
		}}
		object := func(fields map[string]tftypes.Type) tftypes.Type { return tftypes.Object{AttributeTypes: fields} }
		files := tftypes.List{ElementType: object(map[string]tftypes.Type{"src": tftypes.String, "dest": tftypes.String})}
		steps := object(map[string]tftypes.Type{
			"gen": tftypes.String, "rollout": entry, "cmds": tftypes.List{ElementType: object(map[string]tftypes.Type{"name": tftypes.String, "cmd": tftypes.String, "files": files})},
		})
		kinds := []tftypes.Type{tftypes.Map{ElementType: entry}, entry, tftypes.Bool, files, steps, tftypes.Map{ElementType: steps}}
		return anyValue(random, kinds[random.IntN(len(kinds))], depth+1)
	case kind.Is(tftypes.Bool):
		return tftypes.NewValue(kind, random.IntN(2) == 0)
	case kind.Is(tftypes.Number):
		return tftypes.NewValue(kind, []float64{-1, 1, 0.5, 1e30}[random.IntN(4)])
	}
	return tftypes.NewValue(kind, []string{"", "a", "1", "1s"}[random.IntN(4)])
}

// The provider is never configured here, so it opens no fleet.
func TestNullsAndUnknownsAtAnyDepthPanicNothing(t *testing.T) {
	server, schemas := newServer(t)
	wire := func(kind tftypes.Type, value tftypes.Value) *tfprotov6.DynamicValue {
		encoded, err := tfprotov6.NewDynamicValue(kind, value)
		require.NoError(t, err)
		return &encoded
	}
	fleet, facts := schemas.ResourceSchemas["sub_fleet"].ValueType(), schemas.DataSourceSchemas["sub_facts"].ValueType()
	seeds := 200
	if lab.InCI() {
		seeds = 2000
	}
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		config := wire(fleet, anyValue(random, fleet, 0))
		_, err := server.ValidateResourceConfig(t.Context(), &tfprotov6.ValidateResourceConfigRequest{TypeName: "sub_fleet", Config: config})
		require.NoError(t, err)
		_, err = server.PlanResourceChange(t.Context(), &tfprotov6.PlanResourceChangeRequest{
			TypeName: "sub_fleet", Config: config, ProposedNewState: config, PriorState: wire(fleet, tftypes.NewValue(fleet, nil)),
		})
		require.NoError(t, err)
		_, err = server.ValidateDataResourceConfig(t.Context(), &tfprotov6.ValidateDataResourceConfigRequest{TypeName: "sub_facts", Config: wire(facts, anyValue(random, facts, 0))})
		require.NoError(t, err)
	}
}

func TestATaskMayBeUnknownBothInAKeyAndInAStep(t *testing.T) {
	task := place{{Key: "task", Index: -1}, {Key: "patch", Index: -1}}
	var s settings
	s.credentials.canLogIn = true
	s.values = map[string]any{"task": map[string]any{"patch": map[string]any{"cmds": []any{map[string]any{"name": "a"}}}}}
	s.unknown = []place{
		slices.Concat(task, place{{Key: "order", Index: -1}}),
		slices.Concat(task, place{{Key: "cmds", Index: -1}, {Index: 0}, {Key: "cmd", Index: -1}}),
	}
	p := s.withStandIns()
	require.True(t, p.canAsk)
	require.Empty(t, p.table("task"))
}
