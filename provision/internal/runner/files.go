package runner

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/lists"
)

// pathsPerCall keeps a command line well within the kernel's limit.
const pathsPerCall = 200

// FileInfo is what a host has at a path.
type FileInfo struct {
	Exists bool
	// Obstacle, if set, names what is there and can never be replaced, such as "a folder".
	Obstacle string
	// Plain is whether it is a file, and no link. Only then is the rest known.
	Plain bool
	Hash  string
	// Heritable is whether a file that replaces it keeps its Mode, Owner and Group: if it is Plain, or is a link to a file that others may not read.
	Heritable    bool
	Mode         uint32
	Owner, Group Account
	// NewOwner and NewGroup are whose a file that the account made there would be.
	NewOwner, NewGroup Account
	InSetgidFolder     bool
	// WhyUnknown, if set, is why the host could not tell what it has.
	WhyUnknown string
}

// Account is a user or a group.
type Account struct{ ID, Name string }

// Is reports whether the text is the account's number, or the name that the host gives that.
func (a Account) Is(text string) bool {
	number, err := strconv.ParseUint(text, 10, 32)
	return text == a.Name || err == nil && strconv.FormatUint(number, 10) == a.ID
}

// String is the name, or the number of an account that has none.
func (a Account) String() string {
	if a.Name == "UNKNOWN" {
		return a.ID
	}
	return a.Name
}

// ReadFiles takes one round trip. It calls each with the index, and up to limit bytes, of every file that can be read.
func (r *Runner) ReadFiles(paths []string, limit int, each func(n int, text string)) (err error) {
	if len(paths) > 0 {
		err = r.send(strings.Join(lists.Map(paths, func(path string) string { return call("show", path, strconv.Itoa(limit)) }), "\n"), readLibrary)
	}
	for n := 0; n < len(paths) && err == nil; n++ {
		var got reply
		if got, err = r.receiveWhole(); err == nil && got.kind == "shown" {
			each(n, got.body)
		}
	}
	return err
}

// Describe looks at the paths, in one round trip.
func (r *Runner) Describe(paths []string) (map[string]FileInfo, error) {
	if len(paths) > 0 {
		if err := r.send(r.patiently(callsOver("describe", paths)), readLibrary); err != nil {
			return nil, err
		}
	}
	return r.receiveDescriptions(paths)
}

// Inspection is what a host has at some paths, and what its ledgers say of them.
type Inspection struct {
	Files     map[string]FileInfo
	Folders   map[string]FolderInfo
	Installed Installed
}

// Inspect is Describe and Folders, and in the same round trip what steps have installed.
func (r *Runner) Inspect(paths, folders []string) (found Inspection, err error) {
	listing, err := r.read(r.patiently("list_written\n" + callsOver("describe", paths) + foldersRequest(folders)))
	if err != nil {
		return found, err
	}
	if found.Files, err = r.receiveDescriptions(paths); err != nil {
		return found, err
	}
	found.Folders, err = r.receiveFolders()
	if err == nil && listing.kind != "listed" { // it would pass for a record without secrets
		err = unreadableRecord(r.stateDir, listing.body)
	}
	found.Installed = parseInstalled(listing.body)
	return found, err
}

// patiently wraps whole lines of a request: to hash a large file is no silence of the operator's.
func (r *Runner) patiently(lines string) string {
	if !r.shell.Defined()[turnLibrary.name] {
		return lines
	}
	return "busy; " + lines + "idle\n"
}

func unreadableRecord(where, said string) error {
	lines := strings.Split(strings.TrimSpace(said), "\n")
	return &Error{Message: "cannot read the record of installed files in " + where, Detail: lines[len(lines)-1]}
}

// callsOver returns lines that give all the paths to a function.
func callsOver(function string, paths []string) string {
	var request strings.Builder
	for chunk := range slices.Chunk(paths, pathsPerCall) {
		request.WriteString(call(function, chunk...) + "\n")
	}
	return request.String()
}

func (r *Runner) receiveDescriptions(paths []string) (map[string]FileInfo, error) {
	found := make(map[string]FileInfo, len(paths))
	for chunk := range slices.Chunk(paths, pathsPerCall) {
		got, err := r.receiveWhole()
		if err != nil {
			return nil, err
		}
		kinds := got.text("kinds")
		if len(kinds) != len(chunk) {
			return nil, got.unexpected()
		}
		parseDescriptions(chunk, kinds, got.body, found)
	}
	return found, nil
}

// parseDescriptions reads the lines of sha256sum and stat.
func parseDescriptions(paths []string, kinds, body string, found map[string]FileInfo) {
	hashes, statuses, complaint := map[string]string{}, map[string]FileInfo{}, ""
	for line := range strings.SplitSeq(body, "\n") {
		if said, failed := strings.CutPrefix(line, "failed\t"); failed {
			complaint = cmp.Or(complaint, said)
		} else if fields := strings.SplitN(line, "\t", 7); len(fields) == 7 && fields[0] == "stat" {
			if mode, err := strconv.ParseUint(fields[1], 8, 32); err == nil {
				statuses[fields[6]] = FileInfo{Mode: uint32(mode), Owner: Account{fields[2], fields[3]}, Group: Account{fields[4], fields[5]}}
			}
		} else if hash, name, ok := strings.Cut(line, "  "); ok {
			if plain, escaped := strings.CutPrefix(hash, `\`); escaped {
				hash, name = plain, strings.ReplaceAll(name, `\\`, `\`)
			}
			hashes[name] = hash
		}
	}
	self := statuses["/proc/self/."]
	for i, name := range paths {
		file, stated := statuses[name]
		folder, _ := path.Split(name)
		file.Exists, file.Plain, file.Hash = kinds[i] != '-' && kinds[i] != 'x', kinds[i] == 'f', hashes[name]
		file.Heritable = file.Plain || stated && file.Mode&0o004 == 0
		if !file.Plain {
			file.Hash, file.Mode = "", file.Mode&0o660
		}
		file.NewOwner, file.NewGroup = self.Owner, cmp.Or(statuses[folder+"."].Group, self.Group)
		_, file.InSetgidFolder = statuses[folder+"."]
		switch {
		case kinds[i] == 'd':
			file.Obstacle = "a folder"
		case kinds[i] == 'o':
			file.Obstacle = "a device, a FIFO or a socket"
		case kinds[i] == 'x':
			file.WhyUnknown = "the account may not enter a folder above it"
		case file.Plain && file.Hash == "":
			file.WhyUnknown = cmp.Or(complaint, "sha256sum gave no answer")
		case file.Plain && !stated:
			file.WhyUnknown = cmp.Or(complaint, "stat gave no answer")
		}
		found[name] = file
	}
}
