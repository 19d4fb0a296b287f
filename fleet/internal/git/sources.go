package git

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/lfs"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
)

// Sources checks that a file's sources are all there, and hold nothing more. It runs git a few
// times for each repository and source folder, and never for a file. It is not for concurrent use.
type Sources struct {
	file *config.File
	// dir is the real path of the file's folder.
	dir string
	// around holds, for a folder, the repositories that it is in, innermost first.
	around map[string][]*repository
	// verdicts holds what is wrong with each submodule that was looked at, if anything is.
	verdicts map[string]error
}

// NewSources is for one look at the working tree.
func NewSources(file *config.File) *Sources {
	return &Sources{file: file, dir: realPath(file.Dir), around: map[string][]*repository{}, verdicts: map[string]error{}}
}

// onDisk is false for a confined file too, since that has an FS.
func (s *Sources) onDisk() bool { return s.file.FS == nil }

func (s *Sources) path(name string) string { return folder.Folder{Dir: s.file.Dir}.Path(name) }

// repositoriesAround stops at the file's own. What an outer one records of that is no concern of the file's.
func (s *Sources) repositoriesAround(dir string) []*repository {
	found, known := s.around[dir]
	if known {
		return found
	}
	_, holdsFile := below(dir, s.dir)
	isRepository := isTop(dir)
	if isRepository || exists(dir, ".gitmodules") {
		found = append(found, &repository{top: dir, holdsFile: holdsFile})
	}
	if parent := filepath.Dir(dir); parent != dir && (!isRepository || !holdsFile) {
		found = append(found, s.repositoriesAround(parent)...)
	}
	s.around[dir] = found
	return found
}

// Compile is the file's own, and knows which sources git tracks.
func (s *Sources) Compile(ctx context.Context) (*provision.Program, error) {
	file := *s.file
	if file.Provision != nil {
		file.Provision = new(*file.Provision)
		file.Provision.Tracked = func(source string) (bool, error) { return s.tracked(ctx, source) }
	}
	return file.Compile()
}

// tracked reports whether git tracks the file that a source leads to, or any file in that folder.
func (s *Sources) tracked(ctx context.Context, source string) (bool, error) {
	if !s.onDisk() {
		return false, nil
	}
	path := realPath(s.path(source))
	for _, r := range s.repositoriesAround(path) {
		index, err := r.readIndex(ctx)
		if name, _ := below(r.top, path); err != nil || index.tracked[name] {
			return err == nil, err
		}
	}
	return false, nil
}

// Misplaced returns a mistake for each path that the file names in a submodule that is missing,
// or at another commit. It comes before compiling, which could only say that there is no such file.
func (s *Sources) Misplaced(ctx context.Context) (mistakes config.Error) {
	if !s.onDisk() {
		return nil
	}
	for _, named := range s.file.NamedPaths() {
		path := s.path(named.Path)
		if !named.ForStep && !exists(path, "") {
			continue
		}
		if err := s.checkWayTo(ctx, realPath(path)); err != nil {
			mistakes = append(mistakes, config.Mistake{Position: named.Position, Err: fmt.Errorf("%s %s: %w", named.Key, named.Path, err)})
		}
	}
	return mistakes
}

// Incomplete returns a mistake for each script or source that is, or holds, less than its repository has.
func (s *Sources) Incomplete(ctx context.Context, program *provision.Program) (mistakes config.Error) {
	for _, step := range s.file.Provision.Steps {
		if lfs.IsPointer([]byte(step.Script)) {
			mistakes = append(mistakes, s.file.Place(&provision.SpecError{Step: step.Name, File: -1, Err: fmt.Errorf("script: %w", lfs.ErrPointer)}))
		}
	}
	for _, sent := range program.Sent() {
		if err := s.checkWhole(ctx, sent); err != nil {
			mistakes = append(mistakes, s.file.Place(&provision.SpecError{Step: sent.Step, File: sent.File, Err: err}))
		}
	}
	return mistakes
}

func (s *Sources) checkWhole(ctx context.Context, sent *provision.Sent) error {
	if len(sent.Pointers) > 0 {
		others := ""
		if len(sent.Pointers) > 1 {
			others = ", like " + plaintext.Counted(len(sent.Pointers)-1, "other file")
		}
		return fmt.Errorf("src %s%s: %w", filepath.Join(sent.Source, sent.Pointers[0]), others, lfs.ErrPointer)
	}
	for _, part := range s.partsOf(sent) {
		err := s.checkWayTo(ctx, part.path)
		if err == nil && part.isFolder {
			err = s.checkWithin(ctx, part, sent)
		}
		if err != nil {
			return fmt.Errorf("src %s: %w", sent.Source, err)
		}
	}
	return nil
}

// part is a place in a source where another repository may take over: the source folder itself, a link, or a folder with a .git.
type part struct {
	// name starts at the source, and path is real.
	name, path string
	isFolder   bool
}

func (s *Sources) partsOf(sent *provision.Sent) (parts []part) {
	if !s.onDisk() || len(sent.Folders) == 0 {
		return nil
	}
	root := s.path(sent.Source)
	for _, name := range sent.Folders {
		if path := filepath.Join(root, name); name == "." || sent.Links[name] || exists(path, ".git") || exists(path, ".gitmodules") {
			parts = append(parts, part{name, realPath(path), true})
		}
	}
	for _, name := range sent.Files {
		if sent.Links[name] {
			parts = append(parts, part{name, realPath(filepath.Join(root, name)), false})
		}
	}
	return parts
}
