package provision

import (
	"path"
	"slices"
	"strings"
)

// withoutAliases takes out of a step's dropped paths those that some step still writes
// under another name, as /lib/x for /usr/lib/x, or /root/x for ~/x. The host is asked
// only about destinations that end as a path does below its pruned folder.
func withoutAliases(h *hostRun, s *step, dropped []string) ([]string, error) {
	byName := map[string][]string{}
	for dest := range h.bound.writers {
		byName[path.Base(dest)] = append(byName[path.Base(dest)], dest)
	}
	var suspects []string
	var folders [][2]string
	for _, name := range dropped {
		r, _ := s.rootOf(name)
		if !r.Prune || h.bound.writers[name] != nil {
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
	same, err := h.conn.runner.SameFolders(folders)
	aliased := map[string]bool{}
	for i := range same {
		aliased[suspects[i]] = aliased[suspects[i]] || same[i]
	}
	return slices.DeleteFunc(dropped, func(name string) bool { return aliased[name] }), err
}
