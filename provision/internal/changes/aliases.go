package changes

import (
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/provision/internal/program"
)

// withoutAliases takes out of a step's dropped paths those that some step still writes
// under another name, as /lib/x for /usr/lib/x, or /root/x for ~/x. The host is asked
// only about destinations that end as a path does below its pruned folder.
func (f Finder) withoutAliases(s *program.Step, dropped []string) ([]string, error) {
	byName := map[string][]string{}
	for dest := range f.Bound.Writers {
		byName[path.Base(dest)] = append(byName[path.Base(dest)], dest)
	}
	var suspects []string
	var folders [][2]string
	for _, name := range dropped {
		r, _ := s.RootOf(name)
		if !r.Prune || f.Bound.Writers[name] != nil {
			continue
		}
		ending := "/" + strings.TrimPrefix(name, r.Path)
		for _, dest := range byName[path.Base(name)] {
			if strings.HasSuffix(dest, ending) {
				suspects, folders = append(suspects, name), append(folders, [2]string{path.Dir(name), path.Dir(dest)})
			}
		}
	}
	if len(suspects) == 0 {
		return dropped, nil
	}
	same, err := f.Host.SameFolders(folders)
	aliased := map[string]bool{}
	for i := range same {
		aliased[suspects[i]] = aliased[suspects[i]] || same[i]
	}
	return slices.DeleteFunc(dropped, func(name string) bool { return aliased[name] }), err
}
