package git

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sub/sub/remote"
)

// repository is a working tree that holds sources. Its paths start at its top.
type repository struct {
	top string
	// holdsFile is whether the file that names the sources is in it, so that git's variables, such as a hook's, are about it.
	holdsFile bool
	index     *index
}

// index is what a repository records, and a working tree may lack.
type index struct {
	// submodules holds the commit of each, or "" where that is not known.
	submodules map[string]string
	// sparse holds the files that a sparse checkout has left out.
	sparse []string
	// tracked holds the files, and the folders that hold any.
	tracked map[string]bool
}

func installed() bool {
	_, err := exec.LookPath("git")
	return err == nil
}

// isTop reports whether a folder has a .git that leads to a repository. That of a copied submodule does not.
func isTop(dir string) bool {
	data := dataOf(dir)
	return exists(data, "HEAD") && (exists(data, "objects") || exists(data, "commondir"))
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

func (r *repository) git(ctx context.Context, args ...string) (string, error) {
	var unset []string
	if !r.holdsFile {
		unset = []string{"-u", "GIT_DIR", "-u", "GIT_WORK_TREE", "-u", "GIT_INDEX_FILE", "-u", "GIT_OBJECT_DIRECTORY", "-u", "GIT_COMMON_DIR"}
	}
	output, err := runWithout(ctx, r.top, unset, nil, args)
	if err != nil {
		return "", fmt.Errorf("in %s, %w\n%s", r.top, err, r.cureFor(err))
	}
	return output, nil
}

// cureFor says what to type after git has failed.
func (r *repository) cureFor(err error) string {
	if strings.Contains(err.Error(), "safe.directory") { // which no language translates
		return "if you trust its owner, run: git config --global --add safe.directory " + remote.Quote(r.top)
	}
	return fmt.Sprintf("use a new clone, or to see what is wrong with this one, run: %s fsck", r.command())
}

// ask runs a command that exits 1 for no.
func (r *repository) ask(ctx context.Context, args ...string) (output string, yes bool, err error) {
	output, err = r.git(ctx, args...)
	if saysNo(err) {
		return "", false, nil
	}
	return output, err == nil, err
}

// readIndex asks git once. Without git, or in an archive of a repository, .gitmodules tells a part.
func (r *repository) readIndex(ctx context.Context) (*index, error) {
	if r.index != nil {
		return r.index, nil
	}
	found := &index{submodules: map[string]string{}, tracked: map[string]bool{}}
	if !isTop(r.top) || !installed() {
		declared, _ := os.ReadFile(filepath.Join(r.top, ".gitmodules")) // there may be none
		for line := range strings.Lines(string(declared)) {
			if key, path, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "path" && exists(r.top, strings.TrimSpace(path)) {
				found.submodules[strings.TrimSpace(path)] = ""
			}
		}
		r.index = found
		return found, nil
	}
	listing, err := r.git(ctx, "ls-files", "-z", "-t", "--stage")
	if err != nil {
		return nil, err
	}
	for entry := range strings.SplitSeq(listing, "\x00") { // TAG MODE OBJECT STAGE, a tab, and the path
		about, path, _ := strings.Cut(entry, "\t")
		addWithFolders(found.tracked, path)
		if tag, rest, _ := strings.Cut(about, " "); tag == "S" && !exists(r.top, path) {
			found.sparse = append(found.sparse, path)
		} else if rest, isSubmodule := strings.CutPrefix(rest, "160000 "); isSubmodule {
			found.submodules[path], _, _ = strings.Cut(rest, " ")
		}
	}
	r.index = found
	return found, nil
}

// ignoredIn lists the untracked files below a folder that git ignores, from that folder.
func (r *repository) ignoredIn(ctx context.Context, dir string) (names []string, err error) {
	listing, err := r.git(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ":(literal)"+dir)
	for path := range strings.SplitSeq(listing, "\x00") {
		if name, inside := below(dir, filepath.Clean(path)); inside && name != "." {
			names = append(names, name)
		}
	}
	return names, err
}

// ignores reports whether a rule covers a path, be it tracked or not there.
func (r *repository) ignores(ctx context.Context, path string) (bool, error) {
	_, ignored, err := r.ask(ctx, "check-ignore", "--quiet", "--no-index", "./"+path)
	return ignored, err
}

// below returns a path as seen from a folder, if it is that folder or lies in it.
func below(dir, path string) (string, bool) {
	name, err := filepath.Rel(dir, path)
	return name, err == nil && filepath.IsLocal(name)
}

// realPath follows links, as far as the path exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

// addWithFolders adds a path to a set, and each folder that holds it.
func addWithFolders(set map[string]bool, path string) {
	for ; path != "" && !set[path]; path = filepath.Dir(path) {
		set[path] = true
	}
}
