package inventory

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/jsonvalue"
)

func readJSON(text string, by naming, to sink) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	at := func(offset int64, err error) error {
		if err == nil {
			return nil
		}
		// The decoder's offsets are of no use once it has read tokens.
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok && text[skipSpace(text, 0)] == '[' {
			offset, err = syntax.Offset-1, syntax
		}
		return &lineError{1 + strings.Count(text[:skipSpace(text, int(offset))], "\n"), err}
	}
	// An array is read one host at a time, so that a huge one is refused early.
	inArray := strings.HasPrefix(strings.TrimSpace(text), "[")
	if inArray {
		if _, err := decoder.Token(); err != nil {
			return at(0, err)
		}
	}
	line, counted := 1, 0
	for decoder.More() {
		offset := decoder.InputOffset()
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return at(offset, err)
		}
		start := int(decoder.InputOffset()) - len(raw)
		line, counted = line+strings.Count(text[counted:start], "\n"), start
		found, err := entryOfJSON(raw, by, to)
		if err == nil {
			found.line = line
			err = to.add(found)
		}
		if err != nil {
			return &lineError{line, err}
		}
	}
	rest := strings.TrimSpace(text[decoder.InputOffset():])
	if inArray && rest != "]" || !inArray && rest != "" {
		return at(decoder.InputOffset(), errors.New("expected one array, or one value a line"))
	}
	return nil
}

func skipSpace(text string, offset int) int {
	return min(len(text)-len(strings.TrimLeft(text[max(offset, 0):], " \t\r\n")), len(text)-1)
}

func entryOfJSON(raw json.RawMessage, by naming, to sink) (entry, error) {
	if len(raw) > longestRow {
		return entry{}, errors.New("one host's entry is longer than the limit of 1 MiB; the hosts must be the top-level array")
	}
	value, err := jsonvalue.Parse(raw)
	if err != nil {
		return entry{}, err
	}
	switch value := value.(type) {
	case string:
		return naming("host").entryOf(Vars{"host": value}), nil
	case map[string]any:
		found, err := entryOfObject(value, by, to)
		spelt, _ := decodeSpellings(string(raw)).(map[string]any)
		for key, field := range spelt {
			found.noteNumber(varName(key), field)
		}
		return found, err
	}
	return entry{}, fmt.Errorf("a host is a string or an object, not %.40s", raw)
}

func entryOfObject(object map[string]any, by naming, to sink) (entry, error) {
	record := Vars{}
	keys := slices.Sorted(maps.Keys(object))
	for _, key := range keys {
		name := varName(key)
		if record[name] != nil {
			return entry{}, fmt.Errorf("two keys come to %q", name)
		}
		if object[key] != nil && name != "" {
			record[name] = object[key]
			if to.replaces(key) {
				record[key] = object[key]
			}
		} else if name != "" && !slices.Contains(reachColumns, name) {
			to.declare(Vars{name: nil}, nil)
		}
	}
	if err := by.checkIsNoGuest(record); err != nil {
		return entry{}, err
	}
	found := by.entryOf(record)
	if errors.Is(found.fault, errNoName) {
		found.fault = fmt.Errorf("there is no %s among the keys (%.200s); the hosts must be the top-level array, and %s", by, strings.Join(keys, ", "), by.cure())
	}
	return found, nil
}
