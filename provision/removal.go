package provision

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// absence is a File that is Absent.
type absence struct {
	dest  string
	index int // of the File
}

// root is where a folder of a step goes.
type root struct {
	runner.Root
	source string
}

func (s *step) absentPaths() []string {
	return lists.Map(s.absent, func(a absence) string { return a.dest })
}

// removals returns what the checksum covers of them, with the folders whose source counts.
func (s *step) removals(counts func(source string) bool) lockfile.Removals {
	removals := lockfile.Removals{Absent: s.absentPaths()}
	for _, r := range s.roots {
		if r.Prune && counts(r.source) {
			removals.Pruned = append(removals.Pruned, r.Path)
		}
	}
	return removals
}

func (s *step) hasPrune() bool {
	return slices.ContainsFunc(s.roots, func(r root) bool { return r.Prune })
}

// addRoot keeps the deepest first and, of two at one place, that which prunes.
func (s *step) addRoot(added root) {
	at := slices.IndexFunc(s.roots, func(r root) bool {
		return len(r.Path) < len(added.Path) || r.Path == added.Path && added.Prune
	})
	if at < 0 {
		at = len(s.roots)
	}
	s.roots = slices.Insert(s.roots, at, added)
}

// rootOf returns the innermost of the step's folders that holds a path, if any does.
func (s *step) rootOf(path string) (root, bool) {
	for _, r := range s.roots {
		if strings.HasPrefix(path, r.Path) {
			return r, true
		}
	}
	return root{}, false
}

// checkAbsences refuses to remove what is written again on every run, or by the same step.
func (p *Program) checkAbsences() error {
	for _, s := range p.steps {
		for _, a := range s.absent {
			writer := p.writers[a.dest]
			switch {
			case slices.ContainsFunc(s.uploads, func(u *upload) bool { return u.Dest == a.dest }):
				return &SpecError{s.Name, a.index, fmt.Errorf("%s is to be absent, and the step writes it too", a.dest)}
			case writer != nil && writer.Repeatable && s.Repeatable:
				return &SpecError{s.Name, a.index, fmt.Errorf("%s is to be absent, and the repeatable step %s writes it", a.dest, writer.Name)}
			}
		}
	}
	return nil
}

// unattendedRemoval leaves it to the host to find what a step removes, if it removes any.
func (p *Program) unattendedRemoval(s *step) *runner.Removal {
	if len(s.absent) == 0 && !s.hasPrune() {
		return nil
	}
	search := &runner.Search{Absent: s.absentPaths(), Roots: lists.Map(s.roots, func(r root) runner.Root { return r.Root })}
	for _, path := range slices.AppendSeq(s.absentPaths(), maps.Keys(p.writers)) {
		if r, _ := s.rootOf(path); r.Prune {
			search.Kept = append(search.Kept, path)
		}
	}
	return &runner.Removal{Search: search}
}
