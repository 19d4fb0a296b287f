package runner

import (
	"strconv"
	"strings"

	"github.com/sub/sub/internal/lists"
)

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
	got, err := r.read(r.patiently(callsOver("list_kinds", paths)) + "say listed")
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

// FolderInfo is what a path to a folder leads to.
type FolderInfo struct {
	// ID is the same for all the paths to one folder.
	ID   string
	Mode uint32
}

// Folders looks at the paths in one round trip. It leaves out those that lead to no folder.
func (r *Runner) Folders(paths []string) (map[string]FolderInfo, error) {
	if err := r.send(r.patiently(foldersRequest(paths)), readLibrary); err != nil {
		return nil, err
	}
	return r.receiveFolders()
}

func foldersRequest(paths []string) string {
	return callsOver("list_folders", lists.Map(paths, func(path string) string { return path + "/." })) + "say listed\n"
}

func (r *Runner) receiveFolders() (map[string]FolderInfo, error) {
	got, err := r.receiveWhole()
	if err != nil {
		return nil, err
	}
	folders := map[string]FolderInfo{}
	for line := range strings.Lines(got.body) {
		id, rest, _ := strings.Cut(line, " ")
		digits, name, _ := strings.Cut(rest, " ")
		mode, err := strconv.ParseUint(digits, 8, 32)
		if err != nil {
			return nil, &Error{Message: "cannot look at the folders of the step's files with stat", Detail: strings.TrimSpace(line)}
		}
		folders[strings.TrimSuffix(name, "/.\n")] = FolderInfo{id, uint32(mode)}
	}
	return folders, nil
}

// AccountIDs returns the number of each user, and of each group, whose name follows a colon.
// That of one which the host does not know is empty.
func (r *Runner) AccountIDs(names []string) (map[string]string, error) {
	got, err := r.read(r.patiently(call("list_ids", names...) + "\n"))
	if err != nil {
		return nil, err
	}
	lines := strings.Split(got.body, "\n")
	if len(lines) < len(names) {
		return nil, got.unexpected()
	}
	ids := map[string]string{}
	for i, name := range names {
		ids[name] = lines[i]
	}
	return ids, nil
}
