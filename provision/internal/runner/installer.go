package runner

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/remote"
)

// installScript is calls of install.sh.
type installScript struct{ strings.Builder }

func (s *installScript) line(words ...string) { s.WriteString(remote.Quote(words...) + "\n") }

// each gives the paths to a command, in as few calls as will hold them.
func (s *installScript) each(paths []string, command ...string) {
	for some := range slices.Chunk(paths, pathsPerCall) {
		s.line(slices.Concat(command, some)...)
	}
}

// grouped serves together the files for which a command's next argument is the
// same. Those for which it is empty are left out.
func (s *installScript) grouped(files []stagedFile, argument func(stagedFile) string, command ...string) {
	groups := map[string][]string{}
	for _, file := range files {
		groups[argument(file)] = append(groups[argument(file)], file.path)
	}
	delete(groups, "")
	for _, shared := range slices.Sorted(maps.Keys(groups)) {
		s.each(groups[shared], append(slices.Clip(command), shared)...)
	}
}

// installer returns the script that puts staged files in place. It checks every
// file before it replaces any.
func (s Staging) installer(batches []batch, files []stagedFile) string {
	var script installScript
	script.WriteString(installLibrary.text())
	script.each(lists.Map(files, stagedFile.dest), "replaceable")
	script.validate(batches, files)
	script.finish(files)
	if s.Removal != nil {
		s.Removal.prepare(&script)
	}
	for _, b := range batches {
		var names []string
		for _, file := range b.files {
			if file.SaveOld {
				names = append(names, path.Base(file.Dest))
			}
		}
		script.each(names, "must", "save the old files of "+b.folder+" in the ledger", "keep", b.folder)
	}
	script.line("must", "write to the ledger", "prepare_record", s.record())
	for _, b := range batches {
		script.each(lists.Map(b.files, stagedFile.staged), "put", b.folder)
	}
	script.each(lists.Map(batches, batch.private), "tidy")
	if s.Removal != nil {
		script.WriteString(`by_folder "$r_gone" remove` + "\n")
	}
	script.line("written")
	return script.String()
}

// validate lets each file out of its private folder in turn, under a hidden name
// that keeps its extension, which some validators go by.
func (s *installScript) validate(batches []batch, files []stagedFile) {
	s.grouped(files, func(f stagedFile) string {
		if f.Validate == "" {
			return ""
		}
		return fmt.Sprintf("%04o", 0o600|f.Mode&0o100)
	}, "must", "make the new files private", "chmod")
	for _, b := range batches {
		for _, file := range b.files {
			extension := path.Ext(file.Dest)
			if len(extension) > 16 {
				extension = ""
			}
			if file.Validate != "" {
				s.line("validate", file.path, b.prefix+"check"+extension, file.Dest, file.Validate)
			}
		}
	}
}

// finish gives the files their owners and modes, and puts them on disk.
func (s *installScript) finish(files []stagedFile) {
	var readable, unreadable []string
	for _, file := range files {
		if file.Mode&0o400 != 0 {
			readable = append(readable, file.path)
		} else {
			unreadable = append(unreadable, file.path)
		}
	}
	flush := []string{"must", "write the new files to the disk", "write_out"}
	s.each(unreadable, flush...) // while they can still be opened
	s.grouped(files, func(f stagedFile) string { return f.Owner }, "must", "give the new files their owner", "chown", "-h", "--")
	s.grouped(files, func(f stagedFile) string { return fmt.Sprintf("%04o", f.Mode) }, "must", "give the new files their mode", "chmod")
	s.each(readable, flush...)
}
