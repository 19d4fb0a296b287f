package program

import (
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// Root is where a folder of a step goes, or the files of an entry whose dest is a template.
type Root struct {
	runner.Root
	source, listedAs string
	// With isPattern, Path is any start of a path, and ending is the path's end; or, with a last slash, that of a folder in it.
	isPattern bool
	ending    string
}

func (r Root) holds(path string) bool {
	rest, starts := strings.CutPrefix(path, r.Path)
	return starts && (strings.HasSuffix(rest, r.ending) || strings.HasSuffix(r.ending, "/") && strings.Contains(rest, r.ending))
}

// removals returns the absent files and the pruned folders, for the checksum. A folder is left
// out unless its source counts.
func (s *Step) removals(counts func(source string) bool) lockfile.Removals {
	removals := lockfile.Removals{Absent: s.listed.absentPaths()}
	for _, r := range s.roots {
		if r.Prune && (r.source == "" || counts(r.source)) {
			removals.Pruned = append(removals.Pruned, r.listedAs)
		}
	}
	return removals
}

// HasPrune reports whether the step prunes any folder.
func (s *Step) HasPrune() bool {
	return slices.ContainsFunc(s.roots, func(r Root) bool { return r.Prune })
}

// addRoot keeps the deepest first and, of two at one place, that which prunes.
func (s *Step) addRoot(added Root) {
	at := slices.IndexFunc(s.roots, func(r Root) bool {
		depth, addedDepth := len(r.Path+r.ending), len(added.Path+added.ending)
		return depth < addedDepth || r.Path == added.Path && r.ending == added.ending && added.Prune
	})
	if at < 0 {
		at = len(s.roots)
	}
	s.roots = slices.Insert(s.roots, at, added)
}

// RootOf returns the innermost of the step's folders that holds a path, if any does.
func (s *Step) RootOf(path string) (Root, bool) {
	for _, r := range s.roots {
		if r.holds(path) {
			return r, true
		}
	}
	return Root{}, false
}

// unattendedRemoval leaves it to the host to find what a step removes, if it removes any.
func (b *Binding) unattendedRemoval(s *Step) *runner.Removal {
	absent := b.AbsentPaths(s)
	if len(absent) == 0 && !s.HasPrune() {
		return nil
	}
	search := &runner.Search{Absent: absent}
	for _, r := range s.roots {
		if !r.isPattern {
			search.Roots = append(search.Roots, r.Root)
		}
	}
	written := b.WrittenPaths()
	if s.HasPrune() {
		search.Kept = slices.Concat(absent, written)
	}
	for _, dest := range written {
		namesake := func(other string) bool { return path.Base(other) == path.Base(dest) }
		if writer := b.Writer(dest); (writer == s || writer.Repeatable && s.Repeatable) && slices.ContainsFunc(absent, namesake) {
			search.Rivals = append(search.Rivals, dest)
		}
	}
	return &runner.Removal{Search: search}
}
