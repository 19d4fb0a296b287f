package program

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// exclusion is one pattern of a File's Exclude.
type exclusion struct {
	parts       []string // between its slashes
	foldersOnly bool
}

func parseExclusions(patterns string) (exclusions []exclusion, err error) {
	for pattern := range strings.FieldsFuncSeq(patterns, func(r rune) bool { return r == '\n' }) {
		trimmed, foldersOnly := strings.CutSuffix(pattern, "/")
		if !strings.Contains(trimmed, "/") {
			trimmed = "**/" + trimmed
		}
		parts := strings.Split(strings.TrimPrefix(strings.TrimPrefix(trimmed, "./"), "/"), "/")
		for i, part := range parts {
			parts[i] = strings.ReplaceAll(part, "[!", "[^")
			if _, err := path.Match(parts[i], ""); err != nil || part == "" || part == "." || part == ".." {
				return nil, fmt.Errorf(`exclude %q is not a pattern such as "*.swp" or "docs/drafts"`, pattern)
			}
		}
		if strings.HasPrefix(pattern, "!") {
			return nil, fmt.Errorf(`exclude %q cannot bring a file back; for a name that starts with !, write '\%s'`, pattern, pattern)
		}
		exclusions = append(exclusions, exclusion{parts, foldersOnly})
	}
	return exclusions, nil
}

// excluded is given the names that lead from the source to one of its files or folders.
func excluded(exclusions []exclusion, names []string, isFolder bool) bool {
	return slices.ContainsFunc(exclusions, func(e exclusion) bool { return (isFolder || !e.foldersOnly) && matchParts(e.parts, names) })
}

func matchParts(parts, names []string) bool {
	switch {
	case len(parts) == 0 || len(names) == 0:
		return len(parts) == len(names)
	case parts[0] == "**":
		return matchParts(parts[1:], names) || matchParts(parts, names[1:]) || len(parts) == 1
	}
	matches, _ := path.Match(parts[0], names[0]) // checked already
	return matches && matchParts(parts[1:], names[1:])
}
