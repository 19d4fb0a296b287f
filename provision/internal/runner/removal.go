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
	// Kept are the paths in them that some step still names.
	Kept []string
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

// Kind is what a host has at a path, which is not followed if it is a link.
type Kind byte

// The kinds, as the shell's list_kinds spells them. Any other is a special file.
const (
	Nothing      Kind = '-'
	PlainFile    Kind = 'f'
	Link         Kind = 'l'
	OpenFolder   Kind = 'd'
	ClosedFolder Kind = 'x' // the account may not enter it
)

// Kinds looks at the paths in one round trip, and reads no file.
func (r *Runner) Kinds(paths []string) (map[string]Kind, error) {
	var request strings.Builder
	for chunk := range slices.Chunk(paths, pathsPerCall) {
		request.WriteString(call("list_kinds", chunk...) + "\n")
	}
	got, err := r.read(r.patiently(request.String()) + "say listed")
	if err != nil {
		return nil, err
	} else if len(got.body) != len(paths) {
		return nil, got.unexpected()
	}
	kinds := make(map[string]Kind, len(paths))
	for i, name := range paths {
		kinds[name] = Kind(got.body[i])
	}
	return kinds, nil
}

// SameFolders reports of each pair of paths whether both lead to one folder.
func (r *Runner) SameFolders(pairs [][2]string) ([]bool, error) {
	var request strings.Builder
	for _, pair := range pairs {
		request.WriteString(call("test", pair[0]+"/.", "-ef", pair[1]+"/.") + " && printf y || printf n\n")
	}
	got, err := r.read(r.patiently(request.String()) + "say listed")
	if err != nil {
		return nil, err
	} else if len(got.body) != len(pairs) {
		return nil, got.unexpected()
	}
	return lists.Map([]byte(got.body), func(answer byte) bool { return answer == 'y' }), nil
}

// OtherLayersFiles returns the paths that the host's other layers have installed.
func (r *Runner) OtherLayersFiles() (map[string]bool, error) {
	got, err := r.read(r.patiently("list_written_elsewhere\n"))
	if err != nil {
		return nil, err
	} else if got.kind != "listed" {
		return nil, unreadableRecord("the other layers of "+r.stateDir, got.body)
	}
	paths := map[string]bool{}
	for line := range strings.SplitSeq(got.body, "\n") {
		_, name, _ := strings.Cut(line, "  ")
		paths[name] = true
	}
	return paths, nil
}
