package program

import (
	"fmt"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/shortsum"
	"github.com/sub/sub/lockfile"
)

// Version is all of a step that can cure a failure of it. A step that has failed is
// the same, and not worth trying again, for as long as its version is.
//
// It is stored in two forms, which both must stay as they are: in fields of a lock, and as a Digest.
type Version struct {
	step *Step
	// inputs is the digest of those, or "" where they are not known.
	inputs string
}

// Version returns a step's, given the digest of its inputs, or "" to compare it without them.
func (s *Step) Version(inputs string) Version { return Version{s, inputs} }

// Settings returns the digest, for a lock, of what is in neither the checksum nor the inputs.
func (v Version) Settings() string {
	text := fmt.Appendf(nil, "%d %d", v.step.Timeout, v.step.Retries)
	for _, file := range v.step.Files {
		if file.Validate != "" {
			text = fmt.Appendf(text, " %q %q", file.Dest, file.Validate)
		}
	}
	return shortsum.Of(v.addTolerance(text), 16)
}

// addTolerance adds nothing for a strict step, whose stored digests must keep their meaning.
func (v Version) addTolerance(text []byte) []byte {
	if v.step.Tolerant {
		return append(text, " tolerant"...)
	}
	return text
}

// Is reports whether an attempt with this lock was of this version. Settings count only if the lock has them.
func (v Version) Is(attempt lockfile.Lock) bool {
	return attempt.Checksum == v.step.Checksum && (attempt.Settings == "" || attempt.Settings == v.Settings()) && (v.inputs == "" || attempt.Inputs == v.inputs)
}

// Digest returns the version as one word, for a program that remembers failures itself.
func (v Version) Digest() string {
	files := lists.Map(v.step.Files, func(f FileSpec) string {
		return fmt.Sprintf("{%s %s %s %s %s %t %s %t %s %s %t %t}",
			f.Source, f.Dest, f.Mode, f.Owner, f.Group, f.Template, f.Validate, f.Inline, f.Content, f.Exclude, f.Prune, f.Absent)
	})
	text := fmt.Appendf(nil, "%s%s%s %d [%s]", v.step.Checksum, v.inputs, v.step.Timeout, v.step.Retries, strings.Join(files, " "))
	return shortsum.Of(v.addTolerance(text), 32)
}
