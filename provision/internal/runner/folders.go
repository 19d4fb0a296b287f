package runner

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Folder is one that a step's files need.
type Folder struct {
	Path string
	// Owner is that of the files, as chown takes it, or empty.
	Owner string
	// Parent is whether it only holds a destination. Like the folders above it, it
	// is then given to Owner only if it is made inside a folder of Owner's.
	Parent bool
	// Private is whether it is made with mode 0700.
	Private bool
}

// folderRequests returns calls of make_folders and make_parent. Parents come
// first, so that none is made in passing, without its owner.
func folderRequests(folders []Folder) (requests [][]string) {
	needed, owners, heirs := map[string]bool{}, map[string]string{}, map[string][]string{}
	modes := map[string]string{}
	for _, f := range folders {
		needed[f.Path] = true
		if f.Private {
			modes[f.Path] = "700"
		}
		if !f.Parent {
			owners[f.Path] = cmp.Or(owners[f.Path], f.Owner)
		}
		if f.Owner == "" || f.Owner[0] == ':' {
			continue
		}
		for dir := f.Path; strings.Contains(dir, "/") && !slices.Contains(heirs[dir], f.Owner); {
			needed[dir], heirs[dir] = true, append(heirs[dir], f.Owner)
			dir = dir[:strings.LastIndexByte(dir, '/')]
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(needed)) {
		owner, last := owners[dir], len(requests)-1
		switch {
		case owner == "" && len(heirs[dir]) > 0:
			requests = append(requests, append([]string{"make_parent", modes[dir], dir}, heirs[dir]...))
		case last >= 0 && slices.Equal(requests[last][:3], []string{"make_folders", modes[dir], owner}) && len(requests[last]) <= pathsPerCall:
			requests[last] = append(requests[last], dir)
		default:
			requests = append(requests, []string{"make_folders", modes[dir], owner, dir})
		}
	}
	return requests
}
