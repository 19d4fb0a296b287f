package provision

import (
	"io"
	"strings"
	"unicode/utf8"
	"unique"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sub/sub/lockfile"
)

const (
	diffLimit    = 256 << 10
	diffsPerStep = 20
)

// fileChanges says what a pending step would do to the host's files.
func fileChanges(h *hostRun, s *step) ([]FileChange, error) {
	host, bound := h.conn.runner, h.bound
	if len(s.Files) == 0 && h.report.Steps[bound.index(s.Name)].Need != lockfile.Changed { // one that changed may have had files
		return nil, nil
	}
	found, installed, err := host.Inspect(destinations(s.uploads))
	if err != nil {
		return nil, err
	}
	warnOfUnasked(h, s, found)
	var changes []FileChange
	hasSecrets := bound.hasSecrets(s)
	for _, u := range s.uploads {
		file := found[u.Dest]
		change := FileChange{Dest: u.Dest, Summary: bound.difference(u, file)}
		switch {
		case change.Summary == "":
			continue
		case file.Doubt != "" || file.Hash == bound.content(u).hash || file.Exists && !file.Plain || len(changes) >= diffsPerStep:
		case installed.Secret(u.Dest) || hasSecrets && (u.Template || file.Exists) || bound.cannotMask(s, u, file, installed):
			change.Summary += " (" + mayHoldSecrets + ")"
		default:
			if change.Diff, err = diffFile(host, bound, s, u, file.Exists); err != nil {
				return nil, err
			}
		}
		changes = append(changes, change)
	}
	return withSurplus(h, s, installed, changes)
}

// diffFile returns "" for what is too large to compare, or is not text.
func diffFile(host fileReader, bound *binding, s *step, u *upload, exists bool) (string, error) {
	if bound.content(u).size >= diffLimit {
		return "", nil
	}
	source, err := bound.open(s, u)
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
		if present, readable, err = host.File(u.Dest, diffLimit); err != nil || !readable {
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
