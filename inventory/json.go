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

func readJSON(text string, add func(Host) error) error {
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
	for decoder.More() {
		offset := decoder.InputOffset()
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return at(offset, err)
		}
		if err := addJSON(raw, add); err != nil {
			return &lineError{1 + strings.Count(text[:int(decoder.InputOffset())-len(raw)], "\n"), err}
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

func addJSON(raw json.RawMessage, add func(Host) error) error {
	if len(raw) > longestRow {
		return errors.New("one host's entry is longer than the limit of 1 MiB; the hosts must be the top-level array")
	}
	value, err := jsonvalue.Parse(raw)
	if err != nil {
		return err
	}
	var host Host
	switch value := value.(type) {
	case string:
		host, err = ParseHost(strings.TrimSpace(value))
	case map[string]any:
		host, err = hostOfObject(value)
	default:
		err = fmt.Errorf("a host is a string or an object, not %.40s", raw)
	}
	if err != nil {
		return err
	}
	return add(host)
}

func hostOfObject(object map[string]any) (Host, error) {
	record := Vars{}
	keys := slices.Sorted(maps.Keys(object))
	for _, key := range keys {
		name := varName(key)
		if record[name] != nil {
			return Host{}, fmt.Errorf("two keys come to %q", name)
		}
		if object[key] != nil && name != "" {
			record[name] = object[key]
		}
	}
	host, err := hostOf(record)
	if errors.Is(err, errNoName) {
		return host, fmt.Errorf("%w among the keys (%.200s); the hosts must be the top-level array", err, strings.Join(keys, ", "))
	}
	return host, err
}
