package runner

import (
	"fmt"
	"path"
)

// stagingPrefix starts the paths of all that is staged in a folder under a token.
func stagingPrefix(folder, token string) string { return folder + ".sub-" + token + "-" }

// batch is files that go to the same folder. They are staged under their own names
// in a private folder inside it, so that one command can serve them all.
type batch struct {
	folder string // with its last slash
	prefix string // of all that is staged for it
	files  []stagedFile
}

func (b batch) private() string { return b.prefix + "new" }

// stagedFile is a File that is sent.
type stagedFile struct {
	File
	path string
}

func (f stagedFile) dest() string   { return f.Dest }
func (f stagedFile) staged() string { return f.path }
func (f stagedFile) name() string   { return path.Base(f.Dest) }

// names returns those of some of the files.
func (b batch) names(chosen func(stagedFile) bool) (names []string) {
	for _, file := range b.files {
		if chosen(file) {
			names = append(names, file.name())
		}
	}
	return names
}

// batches sorts the files that are to be sent.
func (s Staging) batches(token string) (batches []batch) {
	filling := map[string]int{} // by folder
	for _, file := range s.Files {
		if file.UpToDate {
			continue
		}
		folder, name := path.Split(file.Dest)
		n, begun := filling[folder]
		if !begun || len(batches[n].files) == pathsPerCall {
			n, filling[folder] = len(batches), len(batches)
			batches = append(batches, batch{folder: folder, prefix: fmt.Sprintf("%s%d-", stagingPrefix(folder, token), n)})
		}
		batches[n].files = append(batches[n].files, stagedFile{file, batches[n].private() + "/" + name})
	}
	return batches
}
