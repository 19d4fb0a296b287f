package program

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision/internal/runner"
)

// layout is what some of a step's Files come to.
type layout struct {
	uploads []*Upload
	folders []runner.Folder
	absent  []absence
}

// absence is a FileSpec that is Absent.
type absence struct {
	dest  string
	entry int // of the File
}

func (l *layout) add(more layout) {
	l.uploads, l.folders, l.absent = append(l.uploads, more.uploads...), append(l.folders, more.folders...), append(l.absent, more.absent...)
}

func (l layout) destinations() []string {
	return lists.Map(l.uploads, func(u *Upload) string { return u.Dest })
}

func (l layout) absentPaths() []string {
	return lists.Map(l.absent, func(a absence) string { return a.dest })
}

// layoutOf leaves out the entries whose dest is a template, until the step is known to run.
func (b *Binding) layoutOf(s *Step) layout {
	if placed, has := b.placed[s]; has {
		return placed
	}
	return s.fixed
}

// Uploads returns the plain files that a step puts on this host.
func (b *Binding) Uploads(s *Step) []*Upload { return b.layoutOf(s).uploads }

// Destinations returns where those go.
func (b *Binding) Destinations(s *Step) []string { return b.layoutOf(s).destinations() }

// AbsentPaths returns the files that a step keeps off this host.
func (b *Binding) AbsentPaths(s *Step) []string { return b.layoutOf(s).absentPaths() }

// HasFiles reports whether the step writes any file, or keeps one absent, on some host.
func (s *Step) HasFiles() bool { return len(s.listed.uploads)+len(s.listed.absent) > 0 }

// Writer returns a step that writes a path on this host, a repeatable one if any does; or nil.
func (b *Binding) Writer(dest string) *Step { return b.writers.of(dest) }

// WrittenPaths returns all that have a Writer.
func (b *Binding) WrittenPaths() []string { return b.writers.paths() }

// writers holds a step for each destination: the repeatable one, if any writes it.
type writers struct {
	own map[string]*Step
	// shared is for the destinations that are the same on every host, if own is for one host's.
	shared map[string]*Step
}

func (w writers) of(dest string) *Step { return cmp.Or(w.own[dest], w.shared[dest]) }

func (w writers) paths() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(w.shared)), maps.Keys(w.own))
}

// add refuses two writers of one file where they would undo each other's work on every run.
func (w writers) add(s *Step, uploads []*Upload) error {
	seen := make(map[string]bool, len(uploads))
	for _, u := range uploads {
		switch other := w.of(u.Dest); {
		case seen[u.Dest]:
			return &SpecError{s.Name, u.entry, fmt.Errorf("two files go to %s", u.Dest)}
		case other != nil && other != s && other.Repeatable && s.Repeatable:
			return &SpecError{s.Name, u.entry, fmt.Errorf("the repeatable step %s writes %s too", other.Name, u.Dest)}
		case other == nil || other != s && !other.Repeatable:
			w.own[u.Dest] = s
		}
		seen[u.Dest] = true
	}
	return nil
}

// checkAbsences refuses to remove what is written again on every run, or by the same step.
func (w writers) checkAbsences(s *Step, files layout) error {
	if len(files.absent) == 0 {
		return nil
	}
	written := slices.Sorted(slices.Values(files.destinations()))
	for _, a := range files.absent {
		if _, itself := slices.BinarySearch(written, a.dest); itself {
			return &SpecError{s.Name, a.entry, fmt.Errorf("%s is to be absent, and the step writes it too", a.dest)}
		} else if writer := w.of(a.dest); writer != nil && writer.Repeatable && s.Repeatable {
			return &SpecError{s.Name, a.entry, fmt.Errorf("%s is to be absent, and the repeatable step %s writes it", a.dest, writer.Name)}
		}
	}
	return nil
}
