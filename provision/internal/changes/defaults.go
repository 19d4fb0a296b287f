package changes

import (
	"fmt"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// warnOfDefaults names the owners and modes that a step changes only because its
// files give none. Files with the same changes share a warning.
func (f Finder) warnOfDefaults(s *program.Step, found map[string]runner.FileInfo) {
	changes := func(u *program.Upload) string {
		old := found[u.Dest]
		if !old.Plain || old.WhyUnknown != "" || f.difference(u, old) == "" {
			return ""
		}
		return changesByDefault(u, old)
	}
	for _, group := range lists.GroupBy(s.Uploads, changes) {
		files := group.Items[0].Dest
		if more := len(group.Items) - 1; more > 0 {
			files += fmt.Sprintf(" and %d more", more)
		}
		if group.Key != "" {
			f.Warn(fmt.Sprintf("step %s changes %s: %s", s.Name, files, group.Key))
		}
	}
}

// changesByDefault says what a replaced file loses, and how to keep it, or "".
func changesByDefault(u *program.Upload, old runner.FileInfo) string {
	var changes, keys []string
	note := func(key, before, after string) {
		changes, keys = append(changes, key+" "+before+" to "+after), append(keys, fmt.Sprintf("%s = %q", key, before))
	}
	if u.Owner == "" && old.NewOwner.ID != "" && old.Owner.ID != old.NewOwner.ID {
		note("owner", old.Owner.String(), old.NewOwner.String())
	}
	if u.Group == "" && old.NewGroup.ID != "" && old.Group.ID != old.NewGroup.ID {
		note("group", old.Group.String(), old.NewGroup.String())
	}
	if !u.ModeGiven && old.Mode != u.Mode {
		note("mode", fmt.Sprintf("%04o", old.Mode), fmt.Sprintf("%04o", u.Mode))
	}
	if len(changes) == 0 {
		return ""
	}
	return strings.Join(changes, ", ") + "; to keep what the host had, give " + strings.Join(keys, ", ")
}
