package changes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// action is what a step does with a stale file, the gravest first.
type action int

const (
	cannotRemove     action = iota + 1 // though it has to go, which fails the step
	spare                              // it, though its folder is pruned, since it is not what the step wrote, or not where
	saveAndRemove                      // since sub did not write it as it is
	remove                             // since it is as sub wrote it
	leave                              // since nothing asks for its removal
	leaveToOtherStep                   // which is to write it, and has not yet
)

// staleFile is a file on the host that is to be absent, or that a step wrote and no longer has.
type staleFile struct {
	path   string
	action action
	why    string // it is spared, or cannot be removed
	// hash is of what the step wrote there. It is empty if the record may forget the file.
	hash string
}

func (file staleFile) summary(s *program.Step) string {
	switch _, inFolder := s.RootOf(file.path); {
	case file.action == remove:
		return "removed"
	case file.action == saveAndRemove:
		return "saved in the ledger's originals/, then removed"
	case file.action == spare:
		return "not pruned: " + file.why
	case file.action == cannotRemove:
		return "cannot be removed: " + file.why
	case inFolder:
		return "no longer in the step; stays without prune = true"
	}
	return "no longer in the step; stays without absent = true"
}

// addRemovals adds to a staging what its step removes, and what it leaves behind.
func (f Finder) addRemovals(s *program.Step, installed runner.Installed, staging *runner.Staging) error {
	files, err := f.staleFiles(s, installed)
	if err != nil {
		return err
	}
	removal := &runner.Removal{Unsaved: map[string]string{}}
	var untouched []staleFile
	for _, file := range files {
		switch file.action {
		case cannotRemove:
			return &outcome.Problem{Fault: outcome.HostFault, Step: s.Name, Message: fmt.Sprintf("step %s cannot remove %s: %s", s.Name, file.path, file.why)}
		case saveAndRemove:
			removal.Saved = append(removal.Saved, file.path)
		case remove:
			removal.Unsaved[file.path] = file.hash
		case spare:
			untouched = append(untouched, file)
			fallthrough
		case leave, leaveToOtherStep:
			if file.hash != "" {
				own := installed.Of(s.Name, file.path)
				staging.Leftovers = append(staging.Leftovers, runner.Leftover{Path: file.path, Hash: file.hash, Secret: installed.Secret(file.path), Kept: own.Kept})
			}
		}
	}
	for _, same := range lists.GroupBy(untouched, func(file staleFile) string { return file.why }) {
		paths := lists.Map(same.Items, func(file staleFile) string { return file.path })
		f.Warn(fmt.Sprintf("step %s does not prune %s: %s", s.Name, outcome.SomeNames(paths), same.Key))
	}
	if len(removal.Saved)+len(removal.Unsaved) > 0 || s.HasPrune() { // even with nothing to remove, the record is then flushed in time
		staging.Removal = removal
	}
	return nil
}

// withStaleFiles adds a step's stale files to its other changes, for a plan. Only the start of a
// long list is shown, so removals go first, and files that stay go last.
func (f Finder) withStaleFiles(s *program.Step, installed runner.Installed, changes []outcome.FileChange) ([]outcome.FileChange, error) {
	files, err := f.staleFiles(s, installed)
	slices.SortStableFunc(files, func(a, b staleFile) int { return cmp.Compare(a.action, b.action) })
	var first []outcome.FileChange
	for _, file := range files {
		if change := (outcome.FileChange{Dest: file.path, Summary: file.summary(s)}); file.action == leave {
			changes = append(changes, change)
		} else if file.action != leaveToOtherStep {
			first = append(first, change)
		}
	}
	return append(first, changes...), err
}

// staleFiles asks the host nothing unless the step has files that are absent, or has lost some.
func (f Finder) staleFiles(s *program.Step, installed runner.Installed) (files []staleFile, err error) {
	dropped, err := f.droppedPaths(s, installed)
	absent := f.Bound.AbsentPaths(s)
	paths := slices.Concat(absent, dropped)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	view := hostView{installed: installed}
	if view.kinds, err = f.Host.Kinds(append(foldersAbove(paths), paths...)); err != nil {
		return nil, err
	}
	// Only a hash tells whether a file has to be saved, or whether a cut install got to it.
	toHash := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		r, _ := s.RootOf(path)
		return view.kinds[path] != runner.PlainFile || !r.Prune && !installed.Began(s.Name, path) && !slices.Contains(paths[:len(absent)], path)
	})
	if view.files, err = f.Host.Describe(toHash); err != nil {
		return nil, err
	}
	for i, path := range paths {
		var file staleFile
		if i < len(absent) {
			file = view.judgeAbsent(path)
		} else {
			file = view.judgeDropped(s, path, f.Bound.Writer(path) != nil)
		}
		file.path = path
		if file.action != 0 {
			files = append(files, file)
		}
	}
	return files, nil
}

// droppedPaths returns where the step wrote files that it no longer has, and
// that no other step or layer has taken over.
func (f Finder) droppedPaths(s *program.Step, installed runner.Installed) ([]string, error) {
	named := map[string]bool{}
	for _, path := range slices.Concat(f.Bound.Destinations(s), f.Bound.AbsentPaths(s)) {
		named[path] = true
	}
	paths := slices.DeleteFunc(installed.Paths(s.Name), func(path string) bool {
		writer := f.Bound.Writer(path)
		return named[path] || installed.Elsewhere(path) || writer != nil && installed.Wrote(writer.Name, path) != ""
	})
	pruned := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		r, _ := s.RootOf(path)
		return !r.Prune || f.Bound.Writer(path) != nil
	})
	if len(pruned) == 0 {
		return paths, nil
	}
	elsewhere := slices.DeleteFunc(installed.All(), func(path string) bool { return !installed.Elsewhere(path) })
	aliased, err := f.aliased(pruned, append(elsewhere, f.Bound.WrittenPaths()...))
	return slices.DeleteFunc(paths, func(path string) bool { return aliased[path] }), err
}

// parents returns the folders that a path names, the outermost first.
func parents(path string) (folders []string) {
	for i := 1; i < len(path); i++ {
		if path[i] == '/' {
			folders = append(folders, path[:i])
		}
	}
	return folders
}

// hostView is what is known of a host's stale files. Its methods return no action for one that is not there.
type hostView struct {
	installed runner.Installed
	kinds     map[string]runner.Kind
	files     map[string]runner.FileInfo
}

// above returns the first folder of a kind on the way to a path, or "".
func (v hostView) above(path string, kind runner.Kind) string {
	for _, folder := range parents(path) {
		if v.kinds[folder] == kind {
			return folder
		}
	}
	return ""
}

func behindLink(link string) string {
	return link + " is a link, which no removal follows; if that is meant, give dest as its real path"
}

func (v hostView) judgeAbsent(path string) staleFile {
	file, kind := v.files[path], v.kinds[path]
	switch closed, link := v.above(path, runner.ClosedFolder), v.above(path, runner.Link); {
	case closed != "":
		return staleFile{action: cannotRemove, why: "the account may not enter " + closed}
	case kind == runner.Nothing:
		return staleFile{}
	case link != "":
		return staleFile{action: cannotRemove, why: behindLink(link)}
	case kind == runner.OpenFolder || kind == runner.ClosedFolder:
		return staleFile{action: cannotRemove, why: "it is a folder; to remove one, use rm -r in cmd"}
	case kind != runner.PlainFile && kind != runner.Link:
		return staleFile{action: cannotRemove, why: "it is a device, a FIFO or a socket; to remove one, use rm in cmd"}
	case file.WhyUnknown != "":
		return staleFile{action: cannotRemove, why: fmt.Sprintf("it cannot be read, and so not saved (%s)", file.WhyUnknown)}
	case file.Plain && v.installed.Has(path, file.Hash):
		return staleFile{action: remove, hash: file.Hash}
	case file.Plain && v.installed.Secret(path):
		return staleFile{action: cannotRemove, why: "it was edited, and may hold secrets, which the ledger never saves; move or remove it by hand"}
	}
	return staleFile{action: saveAndRemove}
}

func (v hostView) judgeDropped(s *program.Step, path string, hasWriter bool) staleFile {
	hash := v.installed.Wrote(s.Name, path)
	if file := v.files[path]; file.Plain && v.installed.Has(path, file.Hash) {
		hash = file.Hash
	}
	r, _ := s.RootOf(path)
	switch kind, link := v.kinds[path], v.above(path, runner.Link); {
	case hash == "", kind == runner.Nothing && v.above(path, runner.ClosedFolder) == "":
		return staleFile{}
	case hasWriter:
		return staleFile{action: leaveToOtherStep, hash: hash}
	case kind != runner.PlainFile && kind != runner.Nothing && r.Prune:
		return staleFile{action: spare, why: "something that is not a plain file has taken its place"}
	case kind != runner.PlainFile && kind != runner.Nothing:
		return staleFile{}
	case !r.Prune:
		return staleFile{action: leave, hash: hash}
	case link != "":
		return staleFile{action: spare, why: behindLink(link), hash: hash}
	}
	return v.judgeAbsent(path)
}
