package program

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// absence is a FileSpec that is Absent.
type absence struct {
	dest  string
	entry int // of the File
}

// Root is where a folder of a step goes.
type Root struct {
	runner.Root
	source string
}

// AbsentPaths returns the files that the step keeps off the host.
func (s *Step) AbsentPaths() []string {
	return lists.Map(s.absent, func(a absence) string { return a.dest })
}

// removals returns the absent files and the pruned folders, for the checksum. A folder is left
// out unless its source counts.
func (s *Step) removals(counts func(source string) bool) lockfile.Removals {
	removals := lockfile.Removals{Absent: s.AbsentPaths()}
	for _, r := range s.roots {
		if r.Prune && counts(r.source) {
			removals.Pruned = append(removals.Pruned, r.Path)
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
		return len(r.Path) < len(added.Path) || r.Path == added.Path && added.Prune
	})
	if at < 0 {
		at = len(s.roots)
	}
	s.roots = slices.Insert(s.roots, at, added)
}

// RootOf returns the innermost of the step's folders that holds a path, if any does.
func (s *Step) RootOf(path string) (Root, bool) {
	for _, r := range s.roots {
		if strings.HasPrefix(path, r.Path) {
			return r, true
		}
	}
	return Root{}, false
}

// checkAbsences refuses to remove what is written again on every run, or by the same step.
func (p *Program) checkAbsences() error {
	for _, s := range p.Steps {
		for _, a := range s.absent {
			writer := p.Writers[a.dest]
			switch {
			case slices.ContainsFunc(s.Uploads, func(u *Upload) bool { return u.Dest == a.dest }):
				return &SpecError{s.Name, a.entry, fmt.Errorf("%s is to be absent, and the step writes it too", a.dest)}
			case writer != nil && writer.Repeatable && s.Repeatable:
				return &SpecError{s.Name, a.entry, fmt.Errorf("%s is to be absent, and the repeatable step %s writes it", a.dest, writer.Name)}
			}
		}
	}
	return nil
}

// unattendedRemoval leaves it to the host to find what a step removes, if it removes any.
func (p *Program) unattendedRemoval(s *Step) *runner.Removal {
	if len(s.absent) == 0 && !s.HasPrune() {
		return nil
	}
	search := &runner.Search{Absent: s.AbsentPaths(), Roots: lists.Map(s.roots, func(r Root) runner.Root { return r.Root })}
	if s.HasPrune() {
		search.Kept = slices.AppendSeq(s.AbsentPaths(), maps.Keys(p.Writers))
	}
	for dest, writer := range p.Writers {
		namesake := func(a absence) bool { return path.Base(a.dest) == path.Base(dest) }
		if (writer == s || writer.Repeatable && s.Repeatable) && slices.ContainsFunc(s.absent, namesake) {
			search.Rivals = append(search.Rivals, dest)
		}
	}
	return &runner.Removal{Search: search}
}
