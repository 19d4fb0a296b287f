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

// installer returns the calls that put staged files in place. It checks every
// file before it replaces any.
func (s Staging) installer(token string, batches []batch, files []stagedFile) string {
	var script installScript
	if s.AcceptsLine != "" && (s.Unattended || slices.ContainsFunc(s.Files, func(f File) bool { return f.KeptOwner != "" })) {
		script.WriteString("i_accepts=" + remote.Quote(s.AcceptsLine) + "\n")
	}
	script.each(lists.Map(files, stagedFile.dest), "replaceable")
	script.checkDistinct(token, batches, files)
	script.validate(batches, files)
	script.finish(files, s.Unattended)
	if s.Removal != nil {
		s.Removal.prepare(&script)
	}
	script.save(batches)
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

// checkDistinct looks for two paths to one file, among files that have one name and differ.
func (s *installScript) checkDistinct(token string, batches []batch, files []stagedFile) {
	first, differ := map[string]stagedFile{}, map[string]bool{}
	for _, file := range files {
		if other, seen := first[file.name()]; !seen {
			first[file.name()] = file
		} else if other.Hash != file.Hash || other.Mode != file.Mode || other.Owner != file.Owner {
			differ[file.name()] = true
		}
	}
	for _, b := range batches {
		s.each(b.names(func(f stagedFile) bool { return differ[f.name()] }), "distinct", token, b.folder)
	}
}

// save keeps the old files that sub did not write, and checks that the others are still as it did.
func (s *installScript) save(batches []batch) {
	var hashes strings.Builder
	for _, b := range batches {
		s.each(b.names(func(f stagedFile) bool { return f.SaveOld }), "must", "save the old files of "+b.folder+" in the ledger", "keep", b.folder)
		for _, file := range b.files {
			if file.OldHash != "" {
				hashes.WriteString(hashLine(file.OldHash, file.Dest))
			}
		}
	}
	if hashes.Len() > 0 {
		s.line("must", "replace a file that has changed during the run", "unchanged", hashes.String())
	}
}

// takeOver serves together the files of a folder that are alike.
func (s *installScript) takeOver(files []stagedFile) {
	call := func(f stagedFile) []string {
		return []string{"take_over", string(f.Rule), fmt.Sprintf("%05o", f.Mode), f.Owner, strings.TrimSuffix(f.Dest, f.name())}
	}
	for _, alike := range lists.GroupBy(files, func(f stagedFile) string { return remote.Quote(call(f)...) }) {
		s.each(lists.Map(alike.Items, stagedFile.staged), call(alike.Items[0])...)
	}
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
func (s *installScript) finish(files []stagedFile, unattended bool) {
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
	s.grouped(files, func(f stagedFile) string { return f.KeptOwner }, "keep_owner")
	s.grouped(files, func(f stagedFile) string { return fmt.Sprintf("%04o", f.Mode) }, "must", "give the new files their mode", "chmod")
	if unattended {
		s.takeOver(files)
	}
	s.each(readable, flush...)
}
