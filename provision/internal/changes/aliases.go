package changes

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// One file can have two paths, as /lib/x and /usr/lib/x, or ~/x and /root/x. A link at a
// destination is never followed, so both paths end in the same name.

// place is the same for all the paths to one file. It is zero if the file's folder is missing.
type place struct{ folder, name string }

func folderOf(file string) string { return file[:strings.LastIndexByte(file, '/')] }

func placeOf(file string, folders map[string]runner.FolderInfo) place {
	if folder, exists := folders[folderOf(file)]; exists {
		return place{folder.ID, path.Base(file)}
	}
	return place{}
}

func foldersOf(files []string) []string {
	folders := map[string]bool{}
	for _, file := range files {
		folders[folderOf(file)] = true
	}
	return slices.Sorted(maps.Keys(folders))
}

// withNamesIn returns the files that have the name of one of the others.
func withNamesIn(files, others []string) []string {
	names := map[string]bool{}
	for _, other := range others {
		names[path.Base(other)] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !names[path.Base(file)] })
}

// aliased returns those of the files to which one of the other paths leads too. It asks the host only if two have one name.
func (f Finder) aliased(files, others []string) (map[string]bool, error) {
	if others = withNamesIn(others, files); len(others) == 0 {
		return map[string]bool{}, nil
	}
	files = withNamesIn(files, others)
	folders, err := f.Host.Folders(foldersOf(slices.Concat(files, others)))
	taken, aliased := map[place]bool{}, map[string]bool{}
	for _, other := range others {
		taken[placeOf(other, folders)] = true
	}
	delete(taken, place{})
	for _, file := range files {
		aliased[file] = taken[placeOf(file, folders)]
	}
	return aliased, err
}

// target is a path that a step writes, or keeps absent.
type target struct {
	step *program.Step
	dest string
	// upload is nil if the file is to be absent.
	upload *program.Upload
}

// namesakes are targets that share their file's name with one of a step's.
type namesakes struct {
	// targets are this file's. Those of the step come last.
	targets []target
	// required are those of other layers.
	required []program.ManagedPath
}

func (n namesakes) folders() []string {
	return foldersOf(append(lists.Map(n.targets, func(c target) string { return c.dest }), lists.Map(n.required, func(c program.ManagedPath) string { return c.Dest })...))
}

func (f Finder) targetsOf(s *program.Step) (targets []target) {
	for _, u := range f.Bound.Uploads(s) {
		targets = append(targets, target{s, u.Dest, u})
	}
	for _, dest := range f.Bound.AbsentPaths(s) {
		targets = append(targets, target{s, dest, nil})
	}
	return targets
}

// namesakesOf returns the targets that may undo one of a step's: its own, and if it is repeatable, those of the other such steps.
func (f Finder) namesakesOf(s *program.Step) namesakes {
	var targets []target
	for _, other := range f.Bound.Steps {
		if other != s && other.Repeatable && s.Repeatable && f.Bound.WouldRun(other) {
			targets = append(targets, f.targetsOf(other)...)
		}
	}
	targets = append(targets, f.targetsOf(s)...)
	counts, own := map[string]int{}, map[string]bool{}
	for _, c := range targets {
		counts[path.Base(c.dest)]++
		own[path.Base(c.dest)] = c.step == s
	}
	var required []program.ManagedPath
	for _, c := range f.Bound.Spec.RequiredPaths {
		dests := []string{c.Dest}
		if c.Dest == "" { // a template, which may come to any
			dests = f.Bound.Destinations(s)
		}
		for _, c.Dest = range dests {
			if s.Repeatable && own[path.Base(c.Dest)] {
				required = append(required, c)
				counts[path.Base(c.Dest)]++
			}
		}
	}
	return namesakes{slices.DeleteFunc(targets, func(c target) bool { return counts[path.Base(c.dest)] == 1 || !own[path.Base(c.dest)] }), required}
}

// clash is a path of a step that leads to a file which another path is to leave otherwise.
type clash struct{ dest, why string }

// findClash returns the first, or nil.
func (f Finder) findClash(s *program.Step, all namesakes, found inspection) *clash {
	first := map[place]target{}
	for _, c := range all.targets {
		at := placeOf(c.dest, found.Folders)
		other, taken := first[at]
		if !taken {
			first[at] = c
		} else if c.step == s && at != (place{}) && !f.agree(c, other) {
			verb := map[bool]string{true: "removes", false: "writes"}[other.upload == nil]
			return &clash{c.dest, fmt.Sprintf("it is the same file as %s, which step %s %s; keep one of the two", other.dest, other.step.Name, verb)}
		}
	}
	for _, other := range all.required {
		at := placeOf(other.Dest, found.Folders)
		if c, taken := first[at]; taken && at != (place{}) && c.step == s && f.undoneBy(other, c, found) {
			return &clash{c.dest, fmt.Sprintf("the repeatable step %s of a required file has rewritten it as %s; keep one of the two, or remove the file if that step no longer runs here", other.Step, other.Dest)}
		}
	}
	return nil
}

// undoneBy reports whether another layer's step has replaced what a step wrote. Whether that one runs on this host shows in no other way.
func (f Finder) undoneBy(other program.ManagedPath, c target, found inspection) bool {
	own, hash := found.Installed.Of(c.step.Name, c.dest), found.Files[c.dest].Hash
	return own != nil && !own.Has(hash) && slices.ContainsFunc(found.Installed.At(other.Dest), func(r *runner.Record) bool {
		return r.Elsewhere && r.Step == other.Step && r.Has(hash)
	})
}

// agree reports whether two targets ask for the same.
func (f Finder) agree(a, b target) bool {
	if a.upload == nil || b.upload == nil {
		return a.upload == b.upload
	}
	x, y := a.upload, b.upload
	return f.Bound.Content(x).Hash == f.Bound.Content(y).Hash && x.Mode == y.Mode && x.Owner == y.Owner && x.Group == y.Group &&
		f.Bound.ModeRule(a.step, x) == f.Bound.ModeRule(b.step, y)
}
