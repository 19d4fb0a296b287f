package changes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// inspection is what a host has at the destinations of some steps.
type inspection struct {
	runner.Inspection
	// ids has the numbers of the owners, and of the ":group"s, that may be a second name of a file's.
	ids map[string]string
}

// inspect takes one round trip, and a second only if a file of sub's own seems to have the wrong owner.
func (f Finder) inspect(steps []*program.Step, morePaths, folders []string) (found inspection, err error) {
	paths := slices.Clone(morePaths)
	for _, s := range steps {
		paths = append(paths, f.Bound.Destinations(s)...)
	}
	if found.Inspection, err = f.Host.Inspect(paths, folders); err != nil {
		return found, err
	}
	var names []string
	for _, s := range steps {
		for _, u := range f.Bound.Uploads(s) {
			file := found.Files[u.Dest]
			if hash := f.Bound.Content(u).Hash; !file.Plain || file.Hash != hash && hash != "" && !found.Installed.Has(u.Dest, file.Hash) {
				continue
			}
			if u.Owner != "" && !file.Owner.Is(u.Owner) {
				names = append(names, u.Owner)
			}
			if u.Group != "" && !file.Group.Is(u.Group) {
				names = append(names, ":"+u.Group)
			}
		}
	}
	if len(names) > 0 {
		found.ids, err = f.Host.AccountIDs(slices.Compact(slices.Sorted(slices.Values(names))))
	}
	return found, err
}

func (i inspection) hasOwner(file runner.FileInfo, name string) bool {
	return name == "" || file.Owner.Is(name) || file.Owner.Is(i.ids[name])
}

func (i inspection) hasGroup(file runner.FileInfo, name string) bool {
	return name == "" || file.Group.Is(name) || file.Group.Is(i.ids[":"+name])
}

// goesByAlias reports whether an entry gives a file's owner or group by a second name.
func (i inspection) goesByAlias(file runner.FileInfo, u *program.Upload) bool {
	return file.Plain && (file.Owner.Is(i.ids[u.Owner]) && !file.Owner.Is(u.Owner) || file.Group.Is(i.ids[":"+u.Group]) && !file.Group.Is(u.Group))
}

// wanted is the mode and the owner that a file is to have on a host.
type wanted struct {
	mode uint32
	// keptOwner and keptGroup are numbers, where the step gives none and a new file would get others.
	keptOwner, keptGroup string
	// record is what the ledger notes, to judge drift by.
	record runner.Kept
}

// settle decides what a file keeps of the one that it replaces. takeover.sh does the same in an exported script.
func (f Finder) settle(s *program.Step, u *program.Upload, found inspection) wanted {
	old, own := found.Files[u.Dest], found.Installed.Of(s.Name, u.Dest)
	w := wanted{record: f.keptSoFar(s, u, found)}
	if old.Heritable && old.Owner.ID != old.NewOwner.ID {
		w.keptOwner = old.Owner.ID
	}
	if old.Heritable && old.Group.ID != old.NewGroup.ID {
		w.keptGroup = old.Group.ID
	}
	// Only an owner that was taken over counts for drift. A later one may be the work of the step's own script.
	if own == nil {
		w.record.Owner, w.record.Group = w.keptOwner, w.keptGroup
	}
	w.keptOwner, w.keptGroup = cmp.Or(w.record.Owner, w.keptOwner), cmp.Or(w.record.Group, w.keptGroup)
	if u.Owner != "" {
		w.keptOwner, w.record.Owner = "", ""
	}
	if u.Group != "" {
		w.keptGroup, w.record.Group = "", ""
	}
	// A file that is given to another account does not run as that one.
	if old.Plain && !found.hasOwner(old, u.Owner) {
		w.record.Mode &^= 0o4000
	}
	if old.Plain && !found.hasGroup(old, u.Group) {
		w.record.Mode &^= 0o2000
	}

	switch rule := f.Bound.ModeRule(s, u); {
	case rule == runner.ModeGiven:
		w.record.Mode, w.record.Released = u.Mode, false
	case rule == runner.ModePrivate && (!w.record.Released || f.gainsSecret(s, u, found)):
		w.record.Mode, w.record.Released = 0o600, false
	}
	if w.mode = w.record.Mode; u.Mode&^w.mode&0o100 != 0 {
		w.mode |= 0o100 | w.mode&0o044>>2
	}
	return w
}

// keptSoFar returns what the ledger has of a file, or else what the host has.
func (f Finder) keptSoFar(s *program.Step, u *program.Upload, found inspection) runner.Kept {
	old, own := found.Files[u.Dest], found.Installed.Of(s.Name, u.Dest)
	switch unedited := f.Locks[s.Name].Checksum == s.Checksum; {
	case own != nil && own.Kept != nil:
		return *own.Kept
	case unedited && (own != nil || old.Plain && old.Mode == u.Mode): // a release installed or adopted it, with the checksum's mode
		return runner.Kept{Mode: u.Mode &^ 0o111, Released: true}
	case old.Heritable:
		return runner.Kept{Mode: old.Mode, Released: found.Installed.Released(u.Dest)}
	}
	return runner.Kept{Mode: 0o644}
}

// gainsSecret reports whether a file that a release installed is to hold a secret, where that release would
// have made it private too, or where it had none.
func (f Finder) gainsSecret(s *program.Step, u *program.Upload, found inspection) bool {
	if !f.Bound.HoldsSecret(s, u) {
		return false
	}
	hash := f.Bound.Content(u).Hash
	return u.Mode == 0o600 || !found.Installed.Secret(u.Dest) && found.Files[u.Dest].Hash != hash && !found.Installed.Has(u.Dest, hash)
}

// difference says how a host's file differs from what it should be, or "".
func (f Finder) difference(s *program.Step, u *program.Upload, found inspection) string {
	file := found.Files[u.Dest]
	switch {
	case file.WhyUnknown != "":
		return "cannot be compared: " + file.WhyUnknown
	case !file.Exists:
		return "new file"
	case file.Obstacle != "":
		return "cannot be replaced: it is " + file.Obstacle
	case !file.Plain:
		return "replaces something that is not a plain file"
	}
	var differences []string
	if file.Hash != f.Bound.Content(u).Hash {
		differences = append(differences, "content")
	}
	w := f.settle(s, u, found)
	if file.Mode != w.mode {
		differences = append(differences, fmt.Sprintf("mode %04o to %04o", file.Mode, w.mode))
	}
	if owner := cmp.Or(u.Owner, w.keptOwner); !found.hasOwner(file, owner) {
		differences = append(differences, fmt.Sprintf("owner %s to %s", file.Owner, owner))
	}
	if group := cmp.Or(u.Group, w.keptGroup); !found.hasGroup(file, group) {
		differences = append(differences, fmt.Sprintf("group %s to %s", file.Group, group))
	}
	return strings.Join(differences, ", ")
}
