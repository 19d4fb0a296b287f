package plaintext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// CompactJSON is JSON on one line.
func CompactJSON(value any) string { return strings.TrimSpace(JSON(value, "")) }

// JSON encodes a value. It also escapes the control characters that JSON allows and a terminal obeys.
func JSON(value any, indentation string) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indentation)
	if err := encoder.Encode(value); err != nil {
		return JSON(map[string]string{"error": err.Error()}, indentation)
	}
	if !bytes.ContainsFunc(text.Bytes(), Steers) {
		return text.String()
	}
	var safe strings.Builder
	for _, r := range text.String() {
		if Steers(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
