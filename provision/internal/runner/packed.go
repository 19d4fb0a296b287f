package runner

import (
	"crypto/rand"
	"fmt"
	"io"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/sub/sub/remote"
)

// Packed is a step's files as a part of a start command. The host stages them right before the
// step begins, so no earlier step meets them, and they cost no round trip.
type Packed struct {
	// staging is shell that lets the next command run if the step may begin.
	staging string
	// placement, if set, is the arguments of place_new, which does the installer's work.
	placement string
}

// Pack reads the files. With recheck, steps may run before this one, so the host
// first sees that each destination is still as its File has Found.
func (s Staging) Pack(recheck bool) (*Packed, error) {
	calls := []string{s.noteFolders()}
	add := func(call string) { calls = append(calls, call) }
	packed, err := &Packed{}, error(nil)
	if s.isOneNewFile() {
		packed.placement, err = s.stageNewFile(add)
	} else {
		if recheck {
			calls = append(calls, s.rechecks()...)
		}
		err = s.stageFiles(s.Token+"-"+rand.Text()[:10], add, nil)
	}
	packed.staging = "{ { " + strings.Join(calls, " &&\n") + "; } >/dev/null 2>&1 || unready; } && "
	return packed, err
}

// rechecks returns calls that fail if a destination has changed.
func (s Staging) rechecks() (calls []string) {
	var vacant, plain, statuses, hashes []string
	for _, file := range s.Files {
		if old := file.Found; old.Exists {
			plain, hashes = append(plain, file.Dest), append(hashes, hashLine(old.Hash, file.Dest))
			statuses = append(statuses, fmt.Sprintf("%o %s %s %s %s\n", old.Mode, old.Owner.ID, old.Owner.Name, old.Group.ID, old.Group.Name))
		} else {
			vacant = append(vacant, file.Dest)
		}
	}
	if len(vacant) > 0 {
		calls = append(calls, call("vacant", vacant...))
	}
	if seen := strings.Join(statuses, "") + strings.Join(hashes, ""); len(plain) > 0 {
		calls = append(calls, call("as_seen", append([]string{strings.TrimSuffix(seen, "\n")}, plain...)...))
	}
	return calls
}

// CanRecheck reports whether a host can tell that a path is still so.
func (f FileInfo) CanRecheck() bool {
	return f.WhyUnknown == "" && (!f.Exists || f.Plain && !f.InSetgidFolder)
}

// isOneNewFile reports whether nothing is to be replaced, checked or kept from other
// accounts. Such a file needs no private folder and no installer, which are most of a step's cost.
func (s Staging) isOneNewFile() bool {
	if len(s.Files) != 1 || s.HasRecord || s.HasSecrets || s.Removal != nil {
		return false
	}
	file := s.Files[0]
	return !file.Found.Exists && file.Mode&0o404 == 0o404 && file.Owner+file.KeptOwner+file.Validate == ""
}

// stageNewFile returns its placement.
func (s Staging) stageNewFile(add func(string)) (placement string, err error) {
	file := s.Files[0]
	source, err := file.Open()
	if err != nil {
		return "", err
	}
	defer source.Close()
	content, err := io.ReadAll(source)
	folder, _ := path.Split(file.Dest)
	staged := stagingPrefix(folder, s.Token) + rand.Text()[:10]
	add(call("vacant", file.Dest))
	for _, words := range folderRequests(s.Folders) {
		add(callOf(words))
	}
	add(call("create", staged) + " " + printfFormat(content))
	if !utf8.Valid(content) || strings.Contains(string(content), "\x00") { // text is as safe with printf as the step's script is
		add(call("verify", hashLine(file.Hash, staged)))
	}
	add(call("ready_new", s.Step, fmt.Sprintf("%04o", file.Mode)))
	return remote.Quote(file.Dest, s.record()), err
}
