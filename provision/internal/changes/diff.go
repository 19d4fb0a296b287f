package changes

import (
	"io"
	"strings"
	"unicode/utf8"
	"unique"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

const (
	diffLimit    = 256 << 10
	diffsPerStep = 20
)

// fileChanges says what a pending step would do to the host's files.
func (f Finder) fileChanges(s *program.Step) ([]outcome.FileChange, error) {
	found, installed, err := f.Host.Inspect(s.Destinations())
	if err != nil {
		return nil, err
	}
	f.warnOfDefaults(s, found)
	var changes []outcome.FileChange
	hasSecrets := f.Bound.HasSecrets(s)
	for _, u := range s.Uploads {
		file := found[u.Dest]
		change := outcome.FileChange{Dest: u.Dest, Summary: f.difference(u, file)}
		switch {
		case change.Summary == "":
			continue
		case file.WhyUnknown != "" || file.Hash == f.Bound.Content(u).Hash || file.Exists && !file.Plain || len(changes) >= diffsPerStep:
		case installed.Secret(u.Dest) || hasSecrets && (u.Template || file.Exists) || f.cannotMask(s, u, file, installed):
			change.Summary += " (" + mayHoldSecrets + ")"
		default:
			if change.Diff, err = f.diffFile(s, u, file.Exists); err != nil {
				return nil, err
			}
		}
		changes = append(changes, change)
	}
	return f.withStaleFiles(s, installed, changes)
}

// diffFile returns "" for what is too large to compare, or is not text.
func (f Finder) diffFile(s *program.Step, u *program.Upload, exists bool) (string, error) {
	if f.Bound.Content(u).Size >= diffLimit {
		return "", nil
	}
	source, err := f.Bound.Open(s, u)
	if err != nil {
		return "", err
	}
	defer source.Close()
	wanted, err := io.ReadAll(source)
	if err != nil {
		return "", err
	}
	present := ""
	if exists {
		var readable bool
		if present, readable, err = f.Host.File(u.Dest, diffLimit); err != nil || !readable {
			return "", err
		}
	}
	if both := present + string(wanted); len(present) >= diffLimit || !utf8.ValidString(both) || strings.Contains(both, "\x00") {
		return "", nil
	}
	return unique.Make(unifiedDiff(present, string(wanted))).Value(), nil // one copy for a fleet
}

// unifiedDiff leaves out the two lines that name the files.
func unifiedDiff(before, after string) string {
	_, hunks, _ := strings.Cut(udiff.Unified("a", "b", before, after), "+++ b\n")
	return strings.TrimSuffix(hunks, "\n")
}
