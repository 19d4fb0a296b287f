package value

import (
	"math"
	"strings"
	"testing"
	"testing/quick"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var broken = Broken{Why: "db holds Jinja", Arrived: "{{ x }}"}

func TestEqual(t *testing.T) {
	for _, test := range []struct {
		a, b  any
		equal bool
		err   string
	}{
		{a: Text("7"), b: 7, equal: true},
		{a: Text("07"), b: 7.0, equal: true},
		{a: Text("7"), b: 8},
		{a: Text("7"), b: "7", equal: true},
		{a: Text("07"), b: Text("7")},
		{a: Text("FALSE"), b: false, equal: true},
		{a: Text("no"), b: true},
		{a: Text("TRUE"), b: "true", equal: true},
		{a: Text("1.10"), b: 1.1, err: "a number or a version"},
		{a: 2, b: 2.0, equal: true},
		{a: int64(2), b: 2, equal: true},
		{a: math.MaxInt64, b: float64(math.MaxInt64)},
		{a: nil, b: nil, equal: true},
		{a: nil, b: 0},
		{a: nil, b: Text("")},
		{a: []any{Text("7"), "a"}, b: []any{7, "a"}, equal: true},
		{a: []any{"a"}, b: []string{"a"}, equal: true},
		{a: []any{1}, b: []any{1, 2}},
		{a: map[string]any{"a": 1}, b: map[string]any{"a": 1.0}, equal: true},
		{a: map[string]any{"a": 1}, b: map[string]any{"b": 1}},
		{a: "7", b: 7, err: "put quotes around both or neither"},
		{a: "true", b: true, err: "cannot compare"},
		{a: 1, b: true, err: "cannot compare"},
		{a: Text("n/a"), b: 7, err: `the text "n/a" is not a number`},
		{a: Text("1e3"), b: 1000, err: "not a number"},
		{a: Text("NaN"), b: 1.5, err: "not a number"},
		{a: Text("maybe"), b: true, err: "neither true nor false"},
		{a: Text("a"), b: []any{"a"}, err: "cannot compare"},
		{a: []any{"7"}, b: []any{7}, err: "cannot compare"},
		{a: broken, b: "x", err: "holds Jinja"},
		{a: broken, b: nil, err: "holds Jinja"},
	} {
		for _, pair := range [][2]any{{test.a, test.b}, {test.b, test.a}} {
			equal, err := Equal(pair[0], pair[1])
			if test.err == "" {
				assert.NoError(t, err, "%#v", pair)
			} else if assert.ErrorIs(t, err, ErrUnfit, "%#v", pair) {
				assert.ErrorContains(t, err, test.err)
			}
			assert.Equal(t, test.equal, equal, "%#v", pair)
		}
	}
}

func TestAListMayMixTypes(t *testing.T) {
	has, err := Contains([]any{"auto", 8, nil}, 7)
	assert.False(t, has)
	assert.NoError(t, err)
	_, err = Contains([]any{"7", nil}, 7)
	assert.ErrorIs(t, err, ErrUnfit)
	_, err = Contains([]any{1, broken}, 7)
	assert.ErrorIs(t, err, ErrUnfit)
}

func TestOrder(t *testing.T) {
	for _, pair := range [][2]any{
		{Text("9"), 12}, {Text("2.50"), 3.5}, {Text("0.50"), 0.9}, {1, 1.5}, {"a", "b"}, {"12", "a"}, {"web10", Text("web9")},
		{"2026-01-09", "2026-11-01T10:00:00Z"}, {"192.0.2.1", "192.0.2.2"},
	} {
		order, err := Compare(pair[0], pair[1])
		assert.NoError(t, err, "%#v", pair)
		assert.Equal(t, -1, order, "%#v", pair)
	}
	for _, pair := range [][2]any{
		{"12", "9"}, {Text("1"), Text("2")}, {"-1", "-2"}, {"22.04", "9.1"}, {"v1.10", "v1.9"}, {"5.15.0-91-generic", "5.4"},
		{"1:9.2p1", "1:10.0"}, {"192.0.2.9", "192.0.2.10"},
	} {
		_, err := Compare(pair[0], pair[1])
		assert.ErrorContains(t, err, "version()", "%#v", pair)
	}
	for want, pair := range map[string][2]any{
		"like amounts": {"512M", "4G"}, "one unit": {"9%", "80%"}, "like dates": {Text("1/5/2026"), "2026-01-01"}, "a number or a version": {Text("1.10"), 1.9},
	} {
		_, err := Compare(pair[0], pair[1])
		assert.ErrorContains(t, err, want)
	}
	for _, pair := range [][2]any{{"1", 2}, {true, false}, {[]any{}, []any{}}, {nil, 1}} {
		_, err := Compare(pair[0], pair[1])
		assert.Error(t, err, "%#v", pair)
	}
}

func TestALongTextIsNotQuotedInPart(t *testing.T) {
	assert.Equal(t, "a text of 201 bytes", Describe(strings.Repeat("s", 201)))
}

func TestVersionsHaveTheOrderOfReleases(t *testing.T) {
	ordered := strings.Fields(`0.9 1.1.1 1.1.1a 1.1.1w 1.9 1.10~beta 1.10-alpha 1.10-rc1 1.10-rc2 1.10-rc10 v1.10 1.10-2~bpo1 1.10-2 1.10-10
		3.13.0a1 3.13 5.4 5.15.0-91-generic 5.15.0-101-generic 9.2 9.2p1 12 99999999999999999999`)
	for i, a := range ordered {
		for j, b := range ordered {
			version, err := ParseVersion(a)
			require.NoError(t, err)
			order, err := Compare(version, Text(b))
			require.NoError(t, err)
			assert.Equal(t, min(max(i-j, -1), 1), min(max(order, -1), 1), "%s %s", a, b)
		}
	}
	version, err := ParseVersion("1.0")
	require.NoError(t, err)
	for _, same := range []any{"1", "v1.0.0", "0:1.00", 1} {
		equal, err := Equal(version, same)
		assert.True(t, equal, "%v %v", same, err)
	}
	for other, want := range map[any]string{"2:0.9": "epoch", 3.10: "in quotes", "bookworm": "not a version", "": "not a version", "512M": "not a version", true: "not a version"} {
		_, err := Compare(version, other)
		assert.ErrorContains(t, err, want)
	}
}

func TestATextIsTheNumberThatItWasPrintedFrom(t *testing.T) {
	require.NoError(t, quick.Check(func(whole int, numerator int32) bool {
		for _, number := range []any{whole, float64(numerator) / 64} {
			if equal, _ := Equal(Text(Format(number)), number); !equal || Format(Like(0, Text(Format(number)))) != Format(number) {
				return false
			}
		}
		return true
	}, nil))
	assert.Equal(t, Text("1.10"), Like(1.5, Text("1.10")))
	assert.Equal(t, []any{80}, Like([]any{}, Text("[80]")))
}

func TestNamesKnowTheKeysOfTables(t *testing.T) {
	var names Names
	names.Add(map[string]any{"db": map[string]any{"port": 1}, "either": map[string]any{}}, []string{"web"})
	names.Add(map[string]any{"db": map[string]any{"user": "a"}, "either": nil}, nil)
	for path, want := range map[string]string{"db.port": "", "db.user": "", "db.prot.x": "db.prot", "bd.port": "bd", "either.any": ""} {
		missing, _ := names.MissingVar(strings.Split(path, "."))
		assert.Equal(t, want, strings.Join(missing, "."))
	}
	assert.NoError(t, names.CheckGroup("web"))
	assert.ErrorContains(t, names.CheckGroup("wbe"), `"wbe"`)
}

func FuzzVersionsAreOrderedBothWays(f *testing.F) {
	f.Add("1.2-rc1", "1:1.2~a")
	f.Add("1.2", "1.2.0+x")
	f.Fuzz(func(t *testing.T, a, b string) {
		x, xErr := ParseVersion(a)
		y, yErr := ParseVersion(b)
		if xErr != nil || yErr != nil {
			return
		}
		forth, _ := Compare(x, y)
		back, _ := Compare(y, x)
		assert.Equal(t, forth, -back)
	})
}
