package program

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/sub/sub/provision/internal/runner"
)

// isPrivate reports whether others may not read a source, and git does not track it. A mode
// without any permission is that of a source which has none, such as content.
func (s *Step) isPrivate(source string, mode fs.FileMode) (bool, error) {
	if private := mode.Perm() != 0 && mode&0o004 == 0; !private || s.tracked == nil {
		return private, nil
	}
	tracked, err := s.tracked(source)
	if err != nil {
		return false, fmt.Errorf("src %s: %w", source, err)
	}
	return !tracked, nil
}

// sharesByMode reports whether the entry's mode lets others than the owner use its files.
func (f FileSpec) sharesByMode() bool {
	mode, _ := strconv.ParseUint(f.Mode, 8, 12) // 0, if there is none
	return mode&0o077 != 0
}

// ModeRule returns how a file gets its mode on this host.
func (b *Binding) ModeRule(s *Step, u *Upload) runner.ModeRule {
	switch {
	case u.ModeGiven:
		return runner.ModeGiven
	case u.privateSource || b.HoldsSecret(s, u):
		return runner.ModePrivate
	}
	return runner.ModeOpen
}

// Folders returns those that a step's files need. One that holds a secret is private, unless
// the entry's mode shares that. A mere parent also stays open if it would lock anybody out of a file.
func (b *Binding) Folders(s *Step) []runner.Folder {
	secrets := map[string][]*Upload{} // by folder
	for _, u := range b.Uploads(s) {
		if b.HoldsSecret(s, u) && !s.Files[u.entry].sharesByMode() {
			secrets[parentOf(u.Dest)] = append(secrets[parentOf(u.Dest)], u)
		}
	}
	folders := slices.Clone(b.layoutOf(s).folders)
	for i, f := range folders {
		if f.Parent {
			folders[i].Private = len(secrets[f.Path]) > 0 && !b.servesOthers(f.Path)
		} else if len(secrets[f.Path]) > 0 {
			folders[i].Private = true
		}
	}
	return folders
}

// servesOthers reports whether any step puts a file below a folder that another account is to read.
func (b *Binding) servesOthers(folder string) bool {
	for _, s := range b.Steps {
		for _, u := range b.Uploads(s) {
			if !strings.HasPrefix(u.Dest, folder+"/") {
				continue
			}
			if u.Owner != "" && u.Owner != "root" && u.Owner != "0" || s.Files[u.entry].sharesByMode() || b.ModeRule(s, u) == runner.ModeOpen {
				return true
			}
		}
	}
	return false
}
