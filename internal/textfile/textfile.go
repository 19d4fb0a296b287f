// Package textfile turns files that people have saved into text.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sub/sub/internal/folder"
)

// EncodingError is a file that is not in an encoding that can be told for sure.
type EncodingError struct{ Line int }

func (e *EncodingError) Error() string {
	return "the text is not UTF-8, nor UTF-16 with a byte order mark; save it as UTF-8"
}

// Read decodes a file of at most limit bytes. Its errors leave out the path.
func Read(from folder.Folder, name string, limit int) (string, error) {
	raw, err := ReadBytes(from, name, limit)
	if err != nil {
		return "", err
	}
	return Decode(raw)
}

// ReadBytes is Read without the decoding.
func ReadBytes(from folder.Folder, name string, limit int) ([]byte, error) {
	raw, err := readBytes(from, name, limit)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return raw, err
}

func readBytes(from folder.Folder, name string, limit int) ([]byte, error) {
	file, err := from.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(raw) > limit {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", limit>>20)
	}
	return raw, err
}

// Decode follows and drops a byte order mark, and turns CRLF into LF.
func Decode(raw []byte) (string, error) {
	text := raw
	if len(raw) > 0 && raw[0] >= 0xef { // as every mark starts
		var err error
		if text, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), raw); err != nil {
			return "", err
		}
	}
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		bad := bytes.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || r == 0 })
		return "", &EncodingError{Line: 1 + bytes.Count(text[:bad], []byte("\n"))}
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n"), nil
}
