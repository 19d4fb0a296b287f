package runner

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/remote"
)

// Removal is the files that a step removes, once its others are in place.
type Removal struct {
	// Saved are first kept in the ledger.
	Saved []string
	// Unsaved are as sub wrote them, and must still have these hashes, by path.
	Unsaved map[string]string
	// Search, if set, has the host find them itself.
	Search *Search
}

// Search tells a host that has no operator what to remove.
type Search struct {
	Absent []string
	// Roots are where the step's folders go, the deepest first.
	Roots []Root
	// Kept are the paths that some step still names.
	Kept []string
	// Rivals are those that may be another name for one of Absent, and must not be.
	Rivals []string
}

// Root is where a folder goes. Its Path ends in a slash.
type Root struct {
	Path  string
	Prune bool
}

// prepare writes what comes before the first file is replaced.
func (r *Removal) prepare(script *installScript) {
	if r.Search == nil {
		unsaved := slices.Sorted(maps.Keys(r.Unsaved))
		script.WriteString(removeLibrary.text())
		if len(unsaved) > 0 {
			hashes := lists.Map(unsaved, func(name string) string { return hashLine(r.Unsaved[name], name) })
			script.line("must", "remove a file that has changed during the run", "unchanged", strings.Join(hashes, ""))
		}
		script.WriteString("printf %s " + remote.Quote(pathList(slices.Concat(r.Saved, unsaved))) + ` >"$r_gone"` + "\n")
		script.WriteString("printf %s " + remote.Quote(pathList(r.Saved)) + ` >"$r_save"` + "\n")
	} else {
		script.WriteString(unattendedRemover())
		if len(r.Search.Rivals) > 0 {
			script.each(r.Search.Absent, "unwritten", pathList(r.Search.Rivals))
		}
		script.each(r.Search.Absent, "absent")
		script.line(append([]string{"prune", pathList(r.Search.Kept)}, lists.Map(r.Search.Roots, Root.word)...)...)
	}
	script.line("prepare_removal")
}

func unattendedRemover() string { return removeLibrary.text() + pruneLibrary.text() }

func (r Root) word() string {
	if r.Prune {
		return "+" + r.Path
	}
	return "-" + r.Path
}

// pathList returns a line for each path. Those of a folder are together, so that one command serves them.
func pathList(paths []string) string {
	var list strings.Builder
	for _, name := range slices.SortedFunc(slices.Values(paths), func(a, b string) int {
		folderA, _ := path.Split(a)
		folderB, _ := path.Split(b)
		return cmp.Or(strings.Compare(folderA, folderB), strings.Compare(a, b))
	}) {
		list.WriteString(name + "\n")
	}
	return list.String()
}
