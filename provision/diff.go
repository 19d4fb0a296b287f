package provision

import (
	"io"
	"strings"
	"unicode/utf8"
	"unique"

	"github.com/aymanbagabas/go-udiff"

	"github.com/sub/sub/remote"
)

// fileChanges says what a pending step would do to the host's files.
func (j *job) fileChanges(s *step) ([]FileChange, error) {
	if len(s.uploads) == 0 {
		return nil, nil
	}
	if err := j.send(lookLibrary, describeRequest(s.uploads)+"list_written"); err != nil {
		return nil, err
	}
	found, err := j.hearDescriptions(s.uploads)
	if err != nil {
		return nil, err
	}
	ours, err := j.hearWritten()
	if err != nil {
		return nil, err
	}
	var changes []FileChange
	for _, u := range s.uploads {
		file := found[u.Dest]
		change := FileChange{Dest: u.Dest, Summary: j.difference(u, file)}
		switch {
		case change.Summary == "":
			continue
		case file.hash == j.content(u).hash || file.exists && !file.plain || len(changes) >= diffsPerStep:
		case ours.secret(u.Dest) || len(s.Secrets) > 0 && (u.Template || file.exists):
			change.Summary += " (not shown: it may hold secrets)"
		default:
			if change.Diff, err = j.diffFile(s, u, file.exists); err != nil {
				return nil, err
			}
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// diffFile returns "" for what is too large to compare, or is not text.
func (j *job) diffFile(s *step, u *upload, exists bool) (string, error) {
	if j.content(u).size >= diffLimit {
		return "", nil
	}
	source, err := j.open(s, u)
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
		if err := j.send(lookLibrary, call("show", u.Dest, diffLimit)); err != nil {
			return "", err
		}
		var reply remote.Reply
		if reply, present, err = j.hearAll(); err != nil || reply.Word(1) != "0" {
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
