package query_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
)

func TestGatherWithoutADialerFailsEachHost(t *testing.T) {
	answers := query.Gather(t.Context(), []inventory.Host{{Name: "a"}}, nil, query.Options{})
	require.Len(t, answers, 1)
	assert.ErrorContains(t, answers[0].Err, "needs a dialer")
}

func TestAZeroSuiteAndANilSubjectWork(t *testing.T) {
	var suite query.Suite
	hosts := []query.Answers{{Host: inventory.Host{Name: "a"}}}
	assert.Empty(t, suite.Evaluate(hosts, nil))
	require.NoError(t, suite.Add("named", `host.name == "a"`))
	results := suite.Evaluate(hosts, nil)
	require.Len(t, results, 1)
	assert.True(t, results[0].OK)
}

func TestAnAnswerOfAnotherTypeFailsItsTest(t *testing.T) {
	for _, value := range []any{"four", nil, []int{4}} {
		suite := query.NewSuite([]query.Fact{{Name: "cores", Type: query.Int}, {Name: ""}, {Name: "name", Type: query.Int}, {Name: "a b\"`"}})
		require.NoError(t, suite.Add("one", "host.cores > 1"))
		require.NoError(t, suite.Add("all", "all(hosts, .cores > 1)"))
		results := suite.Evaluate([]query.Answers{{Facts: map[string]any{"cores": value}}}, nil)
		require.Len(t, results, 2)
		assert.False(t, results[0].OK || results[1].OK, "%#v", value)
	}
}
