package mask

import (
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/value"
)

// QuotedValue is to a fact what a Quote is to a text.
type QuotedValue struct{ get func() any } // a function, so that no format prints it

// QuoteValue returns what a host has said, or what was made of that, as a QuotedValue.
func QuoteValue(v any) QuotedValue { return QuotedValue{func() any { return v }} }

// ShowValue returns the value masked, or only Masked if the Masker has a Doubt.
func (m Masker) ShowValue(quoted QuotedValue) any {
	if m.Doubt != "" {
		return Masked
	}
	return m.Value(quoted.get())
}

// Value masks every string, key and number within a fact or a var, in a copy of it.
func (m Masker) Value(v any) any {
	switch v := v.(type) {
	case string:
		return m.Text(v)
	case value.Text:
		return m.Text(string(v))
	case value.Broken:
		return m.Value(v.Arrived)
	case []string:
		return lists.Map(v, m.Text)
	case []any:
		return lists.Map(v, m.Value)
	case map[string]any:
		safe := make(map[string]any, len(v))
		for key, each := range v {
			safe[m.Text(key)] = m.Value(each)
		}
		return safe
	case int, float64:
		if text := plaintext.CompactJSON(v); m.Text(text) != text {
			return m.Text(text)
		}
	}
	return v
}
