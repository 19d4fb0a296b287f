package git

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
)

// CheckFolders warns of what a folder sends that was hardly meant for a host.
func (c *Checkout) CheckFolders(ctx context.Context, program *provision.Program, report *Findings) {
	file := c.file
	for _, step := range file.Provision.Steps {
		for i, entry := range step.Files {
			warn := func(format string, args ...any) {
				report.Warnings = append(report.Warnings, file.AboutFile(step.Name, i, fmt.Sprintf(format, args...)))
			}
			sent := within(entry.Source, program.Sources(step.Name, i))
			count := len(sent)
			sent = slices.DeleteFunc(sent, func(name string) bool { return strings.Contains("/"+name+"/", "/.git/") })
			if len(sent) < count {
				warn(`src %s holds a .git, which goes to every host; leave it out with exclude = [".git"]`, entry.Source)
			}
			dir := folder.Folder{Dir: file.Dir}.Path(entry.Source)
			if len(sent) == 0 || file.FS != nil || !inWorkingTree(dir) { // a confined file has an FS
				continue
			}
			if ignored, err := ignoredAmong(ctx, dir, sent); err != nil {
				report.Notes = append(report.Notes, fmt.Sprintf("git cannot tell which files of %s it ignores: %v", entry.Source, err))
			} else if len(ignored) > 0 {
				warn("src %s holds %s, which git ignores, so another checkout would send other files; leave out what is not meant with exclude",
					entry.Source, plaintext.Some(ignored, 3))
			}
		}
	}
}

// within returns the paths that lie below a folder, from there.
func within(dir string, paths []string) (names []string) {
	for _, path := range paths {
		if name, err := filepath.Rel(dir, path); err == nil && name != "." {
			names = append(names, name)
		}
	}
	return names
}

// ignoredAmong returns none for a folder that is ignored as a whole, as a build's output is.
func ignoredAmong(ctx context.Context, dir string, names []string) ([]string, error) {
	if _, err := run(ctx, dir, noMonitor, "check-ignore", "--quiet", "--no-index", "."); err == nil {
		return nil, nil
	}
	listing, err := run(ctx, dir, noMonitor, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(listing, "\x00") {
		ignored[name] = true
	}
	return slices.DeleteFunc(names, func(name string) bool { return !ignored[name] }), err
}

// noMonitor keeps git from running a command that a folder's own repository names.
var noMonitor = []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.fsmonitor", "GIT_CONFIG_VALUE_0="}
