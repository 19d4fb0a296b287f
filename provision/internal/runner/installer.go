package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/remote"
)

// installer returns the script that puts staged files in place, and then becomes
// the step's own. It checks every file before it replaces any.
func (s Staging) installer(files []stagedFile) string {
	var script strings.Builder
	script.WriteString(installLibrary.text())
	line := func(words ...string) { script.WriteString(remote.Quote(words...) + "\n") }
	// One command serves all the files for which its first argument is the same.
	batched := func(command string, argument func(stagedFile) string) {
		groups := map[string][]string{}
		for _, file := range files {
			groups[argument(file)] = append(groups[argument(file)], file.path)
		}
		delete(groups, "")
		for _, shared := range slices.Sorted(maps.Keys(groups)) {
			for paths := range slices.Chunk(groups[shared], pathsPerCall) {
				line(slices.Concat(strings.Fields(command), []string{shared}, paths)...)
			}
		}
	}
	for _, file := range files {
		line("replaceable", file.Dest)
		if file.Validate != "" && file.Mode&0o100 != 0 {
			line("chmod", "700", file.path)
		}
		if file.Validate != "" {
			line("validate", file.path, file.Dest, file.Validate)
		}
	}
	batched("chown -h --", func(f stagedFile) string { return f.Owner })
	batched("chmod", func(f stagedFile) string { return fmt.Sprintf("%04o", f.Mode) })
	for _, file := range files {
		if file.SaveOld {
			line("keep", file.Dest)
		}
	}
	if len(files) > 0 {
		line("sync") // or a power cut could leave an empty file under the old name
	}
	for _, file := range files {
		line("mv", "-f", file.path, file.Dest)
	}
	line("written", s.Step, s.record())
	return script.String()
}

// record returns the step's part of Installed.
func (s Staging) record() string {
	var lines strings.Builder
	for _, file := range s.Files {
		lines.WriteString(hashLine(file.Hash, file.Dest))
		if s.HasSecrets {
			lines.WriteString(hashLine(holdsSecrets, file.Dest))
		}
	}
	return lines.String()
}
