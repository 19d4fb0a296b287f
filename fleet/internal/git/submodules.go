package git

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// anyName stands for whatever a folder may hold. Only a pattern that matches every name matches it.
const anyName = "\x01"

// checkWayTo looks at each submodule that a real path is, or lies in.
func (s *Sources) checkWayTo(ctx context.Context, path string) error {
	repositories := s.repositoriesAround(filepath.Dir(path))
	if info, err := os.Stat(path); err == nil && !info.IsDir() && len(repositories) > 0 {
		repositories = repositories[1:] // a file that is there is in no submodule of the innermost
	}
	for _, r := range slices.Backward(repositories) {
		recorded, err := r.readIndex(ctx)
		if err != nil {
			return err
		}
		for name, _ := below(r.top, path); name != "."; name = filepath.Dir(name) {
			if commit, isSubmodule := recorded.submodules[name]; isSubmodule {
				if err := s.checkSubmodule(ctx, r, name, commit); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// checkWithin looks for what a folder should hold and the source does not exclude: submodules, and files that are not checked out.
func (s *Sources) checkWithin(ctx context.Context, dir part, sent *provision.Sent) error {
	for _, r := range s.repositoriesAround(dir.path) {
		recorded, err := r.readIndex(ctx)
		if err != nil {
			return err
		}
		isSent := func(file string) bool {
			name, inside := below(dir.path, filepath.Join(r.top, file))
			return inside && !sent.Excludes(filepath.Join(dir.name, name))
		}
		if i := slices.IndexFunc(recorded.sparse, isSent); i >= 0 {
			return fmt.Errorf("a sparse checkout has left out %s; run: %s sparse-checkout disable", recorded.sparse[i], r.command())
		}
		for _, name := range slices.Sorted(maps.Keys(recorded.submodules)) {
			if isSent(filepath.Join(name, anyName)) {
				if err := s.checkSubmodule(ctx, r, name, recorded.submodules[name]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Sources) checkSubmodule(ctx context.Context, parent *repository, name, commit string) error {
	path := filepath.Join(parent.top, name)
	if _, holdsFile := below(path, s.dir); holdsFile {
		return nil
	}
	verdict, known := s.verdicts[path]
	if !known {
		verdict = parent.checkSubmodule(ctx, name, commit)
		s.verdicts[path] = verdict
	}
	return verdict
}

func (r *repository) checkSubmodule(ctx context.Context, name, commit string) error {
	module := &repository{top: filepath.Join(r.top, name)}
	entries, _ := os.ReadDir(module.top) // it may be gone
	isEmpty := !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() != ".git" })
	update := func(flags string) string {
		return fmt.Sprintf("%s submodule update --init --recursive %s -- %s", r.command(), flags, remote.Quote(name))
	}
	switch {
	case commit == "" && isEmpty:
		return fmt.Errorf("the submodule %s is empty; use a checkout from: git clone --recurse-submodules", name)
	case commit == "":
		return nil
	case !exists(r.top, ".gitmodules") && !isTop(module.top):
		return fmt.Errorf("%s is recorded as a submodule, and no .gitmodules says where to fetch it; add it with git submodule add, or commit its files", name)
	case !isTop(module.top) && isEmpty:
		return fmt.Errorf("the submodule %s is not checked out; run: %s", name, update("--checkout"))
	case !isTop(module.top):
		return fmt.Errorf("the submodule %s has files of no known commit; move them away, and run: %s", name, update("--checkout"))
	}
	head, _, err := module.ask(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	if err != nil {
		return err
	} else if head != commit {
		return fmt.Errorf("the submodule %s is at commit %.12s, and the checkout records %.12s; run: %s\nor, to record the commit that it is at: %s add -- %s",
			name, head, commit, update("--checkout"), r.command(), remote.Quote(name))
	} else if !isEmpty {
		return nil
	}
	files, err := module.git(ctx, "ls-tree", "HEAD")
	if files != "" {
		return fmt.Errorf("the submodule %s has none of its files; run: %s", name, update("--checkout --force"))
	}
	return err
}

// command starts one that an operator can run from any folder.
func (r *repository) command() string { return "git -C " + remote.Quote(r.top) }
