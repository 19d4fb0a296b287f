// Package jsonvalue decodes JSON of no fixed shape without losing digits.
package jsonvalue

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Parse decodes one JSON value. Whole numbers become ints, so that an id is
// not rounded or printed as 1e+06; one too long for that stays a string.
func Parse(text []byte) (any, error) {
	if !json.Valid(text) {
		return nil, json.Unmarshal(text, new(json.RawMessage))
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return settle(value), nil
}

func settle(value any) any {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return int(whole)
		}
		if number, err := value.Float64(); err == nil && strings.ContainsAny(value.String(), ".eE") {
			return number
		}
		return value.String()
	case []any:
		for i := range value {
			value[i] = settle(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = settle(value[key])
		}
	}
	return value
}
