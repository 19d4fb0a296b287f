package choose

import (
	"errors"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
)

func TestAnEmptyLimitNeverMeansEveryHost(t *testing.T) {
	from := folder.Folder{FS: fstest.MapFS{"none": {Data: []byte("# nobody\n")}, "two": {Data: []byte("a # first\r\nb\n")}}}
	for limit, want := range map[string][]string{
		"web{1,2},db": {"web{1,2}", "db"}, "!@two": {"!a", "!b"}, "@none,a": {"a"},
		"": nil, ",!a": nil, "@none,!a": nil,
	} {
		patterns, err := Patterns([]string{limit}, from, func(string) {})
		assert.Equal(t, want, patterns, limit)
		assert.Equal(t, want == nil, errors.Is(err, ErrNoMatch), limit)
	}
}

func TestOnlyUndecidedHostsAreAsked(t *testing.T) {
	all := []inventory.Host{{Name: "web", Groups: []string{"web"}}, {Name: "db1", Groups: []string{"db"}}, {Name: "db2", Groups: []string{"db"}}}
	facts := []query.Fact{{Name: "primary", Type: query.OK}}
	c, err := Compile(expr.FactSchema(map[string]string{"primary": "ok"}), facts, `"db" in host.groups && host.primary`, true)
	require.NoError(t, err)
	assert.Equal(t, all[1:], c.ToAsk(all, all))

	said := map[string]query.Answers{"db1": {Facts: map[string]any{"primary": true}}, "db2": {Err: errors.New("down")}}
	_, err = c.Narrow(all, all, said)
	assert.ErrorContains(t, err, "cannot tell whether it holds for db2")
	kept, err := c.Narrow(all, all[:2], said)
	require.NoError(t, err)
	assert.Equal(t, all[1:2], kept)
}
