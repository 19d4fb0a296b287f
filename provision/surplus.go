package provision

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision/internal/runner"
)

// fate is what a step does with a file that it does not want, the gravest first.
type fate int

const (
	obstacle  fate = iota + 1 // it has to go and cannot, which fails the step
	spared                    // by prune, since it is not what the step wrote, or not where
	saved                     // and then removed
	removed                   // as sub wrote it
	left                      // since nothing asks for its removal
	handedOff                 // another step is to write it, and has not yet
)

// surplus is a file on the host that is to be absent, or that a step wrote and no longer has.
type surplus struct {
	path string
	fate fate
	why  string // it is spared, or an obstacle
	// hash is of what the step wrote there. It is empty if the record may forget the file.
	hash string
}

func (f surplus) summary(s *step) string {
	switch _, inFolder := s.rootOf(f.path); {
	case f.fate == removed:
		return "removed"
	case f.fate == saved:
		return "saved in the ledger's originals/, then removed"
	case f.fate == spared:
		return "not pruned: " + f.why
	case f.fate == obstacle:
		return "cannot be removed: " + f.why
	case inFolder:
		return "no longer in the step; stays without prune = true"
	}
	return "no longer in the step; stays without absent = true"
}

// removeSurplus adds to a staging what its step removes, and what it leaves behind.
func removeSurplus(h *hostRun, s *step, installed runner.Installed, staging *runner.Staging) error {
	files, err := findSurplus(h, s, installed)
	if err != nil {
		return err
	}
	removal := &runner.Removal{Unsaved: map[string]string{}}
	var untouched []surplus
	for _, f := range files {
		switch f.fate {
		case obstacle:
			h.report.setStep(s.Name, StepFailed)
			return &Problem{Fault: HostFault, Step: s.Name, Message: fmt.Sprintf("step %s cannot remove %s: %s", s.Name, f.path, f.why)}
		case saved:
			removal.Saved = append(removal.Saved, f.path)
		case removed:
			removal.Unsaved[f.path] = f.hash
		case spared:
			untouched = append(untouched, f)
			fallthrough
		case left, handedOff:
			if f.hash != "" {
				staging.Leftovers = append(staging.Leftovers, runner.Leftover{Path: f.path, Hash: f.hash, Secret: installed.Secret(f.path)})
			}
		}
	}
	for _, same := range lists.GroupBy(untouched, func(f surplus) string { return f.why }) {
		paths := lists.Map(same.Items, func(f surplus) string { return f.path })
		h.report.warn(fmt.Sprintf("step %s does not prune %s: %s", s.Name, nameSome(paths), same.Key))
	}
	if len(removal.Saved)+len(removal.Unsaved) > 0 || s.hasPrune() { // even with nothing to remove, the record is then flushed in time
		staging.Removal = removal
	}
	return nil
}

// withSurplus is removeSurplus for a plan. Only the start of a long list is shown, so
// removals go before the step's other changes, and what only stays goes after.
func withSurplus(h *hostRun, s *step, installed runner.Installed, changes []FileChange) ([]FileChange, error) {
	files, err := findSurplus(h, s, installed)
	slices.SortStableFunc(files, func(a, b surplus) int { return cmp.Compare(a.fate, b.fate) })
	var first []FileChange
	for _, f := range files {
		if change := (FileChange{Dest: f.path, Summary: f.summary(s)}); f.fate == left {
			changes = append(changes, change)
		} else if f.fate != handedOff {
			first = append(first, change)
		}
	}
	return append(first, changes...), err
}

// findSurplus asks the host nothing unless the step has files that are absent, or has lost some.
func findSurplus(h *hostRun, s *step, installed runner.Installed) (files []surplus, err error) {
	dropped, err := droppedPaths(h, s, installed)
	paths := slices.Concat(s.absentPaths(), dropped)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	view := hostView{installed: installed}
	if view.kinds, err = h.conn.runner.Kinds(withParents(paths)); err != nil {
		return nil, err
	}
	// Only a hash tells whether a file has to be saved, or whether a cut install got to it.
	toHash := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		r, _ := s.rootOf(path)
		return view.kinds[path] != runner.PlainFile || !r.Prune && !installed.Began(s.Name, path) && !slices.Contains(paths[:len(s.absent)], path)
	})
	if view.files, err = h.conn.runner.Describe(toHash); err != nil {
		return nil, err
	}
	for i, path := range paths {
		var f surplus
		if i < len(s.absent) {
			f = view.judgeAbsent(path)
		} else {
			f = view.judgeDropped(s, path, h.bound.writers[path] != nil)
		}
		if f.path = path; f.fate != 0 {
			files = append(files, f)
		}
	}
	return files, nil
}

// droppedPaths returns where the step wrote files that it no longer has, and
// that no other step or layer has taken over.
func droppedPaths(h *hostRun, s *step, installed runner.Installed) ([]string, error) {
	named := map[string]bool{}
	for _, path := range slices.Concat(destinations(s.uploads), s.absentPaths()) {
		named[path] = true
	}
	paths := slices.DeleteFunc(installed.Paths(s.Name), func(path string) bool {
		writer := h.bound.writers[path]
		return named[path] || writer != nil && installed.Wrote(writer.Name, path) != ""
	})
	if len(paths) == 0 {
		return nil, nil
	}
	elsewhere, err := h.conn.runner.OtherLayersFiles()
	if err != nil {
		return nil, err
	}
	return withoutAliases(h, s, slices.DeleteFunc(paths, func(path string) bool { return elsewhere[path] }))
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

func withParents(paths []string) []string {
	all := map[string]bool{}
	for _, path := range paths {
		for _, each := range append(parents(path), path) {
			all[each] = true
		}
	}
	return slices.Collect(maps.Keys(all))
}

// hostView is what is known of a host's surplus. Its methods return no fate for what is not there.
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

func (v hostView) judgeAbsent(path string) surplus {
	file, kind := v.files[path], v.kinds[path]
	switch closed, link := v.above(path, runner.ClosedFolder), v.above(path, runner.Link); {
	case closed != "":
		return surplus{fate: obstacle, why: "the account may not enter " + closed}
	case kind == runner.Nothing:
		return surplus{}
	case link != "":
		return surplus{fate: obstacle, why: behindLink(link)}
	case kind == runner.OpenFolder || kind == runner.ClosedFolder:
		return surplus{fate: obstacle, why: "it is a folder; to remove one, use rm -r in cmd"}
	case file.Doubt != "":
		return surplus{fate: obstacle, why: fmt.Sprintf("it cannot be read, and so not saved (%s)", file.Doubt)}
	case file.Plain && v.installed.Has(path, file.Hash):
		return surplus{fate: removed, hash: file.Hash}
	case file.Plain && v.installed.Secret(path):
		return surplus{fate: obstacle, why: "it was edited, and may hold secrets, which the ledger never saves; move or remove it by hand"}
	}
	return surplus{fate: saved}
}

func (v hostView) judgeDropped(s *step, path string, hasWriter bool) surplus {
	hash := v.installed.Wrote(s.Name, path)
	if file := v.files[path]; file.Plain && v.installed.Has(path, file.Hash) {
		hash = file.Hash
	}
	r, _ := s.rootOf(path)
	switch kind, link := v.kinds[path], v.above(path, runner.Link); {
	case hash == "", kind == runner.Nothing && v.above(path, runner.ClosedFolder) == "":
		return surplus{}
	case hasWriter:
		return surplus{fate: handedOff, hash: hash}
	case kind != runner.PlainFile && kind != runner.Nothing && r.Prune:
		return surplus{fate: spared, why: "something that is not a plain file has taken its place"}
	case kind != runner.PlainFile && kind != runner.Nothing:
		return surplus{}
	case !r.Prune:
		return surplus{fate: left, hash: hash}
	case link != "":
		return surplus{fate: spared, why: behindLink(link), hash: hash}
	}
	return v.judgeAbsent(path)
}
