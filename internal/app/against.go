package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/internal/config"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/provision"
)

func (a *App) checkAgainst(ctx context.Context, file *config.File, program *provision.Program, ref string) error {
	scratch, err := os.MkdirTemp("", "sub")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	past, err := checkOut(ctx, file.Dir, ref, scratch)
	if err != nil {
		return fmt.Errorf("--against %s: %w", ref, err)
	}
	overrides, _ := a.overrides() // Load has accepted them
	path := filepath.Join(past.root, past.prefix, filepath.Base(file.Path))
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if path, err = formerName(ctx, past, file, overrides); err != nil {
			return fmt.Errorf("--against %s: %w", ref, err)
		} else if path == "" {
			a.Printer.Note(fmt.Sprintf("%s has no such file, so there is no history to keep", ref))
			return nil
		}
	}
	unreadable := func(err error) error {
		return fmt.Errorf("the file as it was at %s cannot be read; compare with a ref where it can:\n%s", ref, strings.ReplaceAll(err.Error(), filepath.Dir(path)+"/", ""))
	}
	earlier, err := config.Load(path, overrides)
	switch {
	case err != nil:
		return unreadable(err)
	case earlier.Provision == nil || program == nil || earlier.Provision.Generation != file.Provision.Generation:
		a.Printer.Note(fmt.Sprintf("the generation is not that of %s, so there is no history to keep", ref))
		return nil
	}
	borrowUntracked(earlier, file.Dir)
	history, err := earlier.Compile()
	if err != nil {
		return unreadable(err)
	}
	return file.CheckAppended(history.Steps(), program.Steps())
}

// formerName finds a file that has been renamed, by its generation.
func formerName(ctx context.Context, past checkout, file *config.File, overrides []config.Override) (string, error) {
	removed, err := past.removedSince(ctx)
	for _, name := range removed {
		path := filepath.Join(past.root, name)
		if extension := filepath.Ext(name); file.Provision == nil || extension != ".toml" && extension != ".cue" {
			continue
		}
		if earlier, _ := config.Load(path, overrides); earlier != nil && earlier.Provision != nil && earlier.Provision.Generation == file.Provision.Generation {
			return path, nil
		}
	}
	return "", err
}

// borrowUntracked takes from the working tree the sources that git does not
// have, or has only as a submodule's empty folder. Those of repeatable steps do not matter.
func borrowUntracked(earlier *config.File, dir string) {
	for i := range earlier.Provision.Steps {
		step := &earlier.Provision.Steps[i]
		step.Files = slices.DeleteFunc(step.Files, func(provision.File) bool { return step.Repeatable })
		for j, upload := range step.Files {
			entries, err := os.ReadDir(local.Path(earlier.Dir, upload.Source))
			if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
				step.Files[j].Source = local.Path(dir, upload.Source)
			}
		}
	}
}
