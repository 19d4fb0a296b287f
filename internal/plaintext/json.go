package plaintext

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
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

// CopyJSONString writes a stream as the inside of one JSON string. It returns an error of reading; Flush has those of writing.
func CopyJSONString(to *bufio.Writer, from io.Reader) error {
	text := &jsonStringWriter{to: to}
	if _, err := io.Copy(text, from); err != nil {
		return err
	}
	text.pass(len(text.partial))
	return nil
}

type jsonStringWriter struct {
	to      *bufio.Writer
	partial []byte // a character that may not be whole yet
}

func (w *jsonStringWriter) Write(p []byte) (int, error) {
	w.partial = append(w.partial, p...)
	w.pass(CharacterStart(w.partial, len(w.partial)-1))
	return len(p), nil
}

func (w *jsonStringWriter) pass(count int) {
	quoted := CompactJSON(string(w.partial[:count]))
	fmt.Fprint(w.to, quoted[1:len(quoted)-1])
	w.partial = append(w.partial[:0], w.partial[count:]...)
}
