package changes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// withoutHidden leaves only the names of what is hidden.
func (f Finder) withoutHidden(s *program.Step, causes []outcome.Cause) []outcome.Cause {
	hidesAll := f.Bound.HidesText()
	for i, cause := range causes {
		if hidesAll || cause.Kind == outcome.CauseVar && f.Bound.HidesValue(s, cause.Name) {
			causes[i].Old, causes[i].New, causes[i].Diff = nil, nil, ""
		}
	}
	return causes
}

// noteHeldHidden finds the files of a step that read a hidden var when it last ran, and whose template has changed since.
func (f Finder) noteHeldHidden(s *program.Step, old program.Manifest) {
	if !slices.ContainsFunc(slices.Collect(maps.Keys(old.Vars)), func(name string) bool { return f.Bound.HidesValue(s, name) }) {
		return
	}
	for _, u := range f.Bound.Uploads(s) {
		was := old.Files[u.ListedAs()]
		f.heldHidden[u] = was.Template && (!u.Template || was.Source != program.Abridge(u.Source))
	}
}

// hidePaths names a step's files as it lists them, where a hidden var may be part of their paths.
func (f Finder) hidePaths(p Pending) {
	if !f.Bound.HidesPaths(p.Step) {
		return
	}
	listed := map[string]string{}
	for _, u := range f.Bound.Uploads(p.Step) {
		listed[u.Dest], listed[u.ListedAs()] = u.ListedAs(), u.ListedAs()
	}
	const other = "a file that it no longer writes"
	for i, file := range p.Planned.Files {
		p.Planned.Files[i].Dest = cmp.Or(listed[file.Dest], other)
	}
	for i, cause := range p.Planned.Causes {
		if cause.Kind == outcome.CauseFile {
			p.Planned.Causes[i].Name = cmp.Or(listed[cause.Name], other)
		}
	}
}
