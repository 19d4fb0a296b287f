// Package jsonvalue decodes JSON of no fixed shape without losing digits.
package jsonvalue

import (
	"bytes"
	"encoding/json"
	"errors"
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

// ParseLike decodes a text that is to replace a var that is a list or a table.
func ParseLike(model any, text string) (any, error) {
	value, _ := Parse([]byte(text)) // the decoder's words would quote the text, which may be secret
	_, wantsList := model.([]any)
	if _, isList := value.([]any); wantsList && !isList {
		return nil, errors.New(`the var is a list, so its value must be one in JSON, such as ["a", "b"]`)
	} else if _, isTable := value.(map[string]any); !wantsList && !isTable {
		return nil, errors.New(`the var is a table, so its value must be one in JSON, such as {"a": 1}`)
	}
	return value, nil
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
