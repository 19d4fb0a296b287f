// Package lfs recognises the pointer that a checkout holds where Git LFS has not fetched a file.
package lfs

import (
	"errors"
	"regexp"
)

// Longest is the most bytes that a pointer has.
const Longest = 1024

// ErrPointer says what to do about one.
var ErrPointer = errors.New("it is a Git LFS pointer, and not the file itself; in its repository, run: git lfs install && git lfs pull")

var pointer = regexp.MustCompile(`^version https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n(ext-.*\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*$`)

// IsPointer is given a file's content, or more than Longest bytes from its start.
func IsPointer(content []byte) bool { return len(content) <= Longest && pointer.Match(content) }
