package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/provision"
)

// Findings is what a check has to say that is no mistake.
type Findings struct{ Warnings, Notes []string }

// CheckAgainst checks that the once-steps have only been appended to since a git ref, and that the ledger has stayed where it was.
func (c *Checkout) CheckAgainst(ctx context.Context, program *provision.Program, ref string, allowMoved bool, report *Findings) error {
	file, options := c.file, c.options
	scratch, err := os.MkdirTemp("", "sub")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	past, err := writeTree(ctx, file.Dir, ref, scratch)
	if err == nil {
		err = past.borrowIgnored(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", option.Against, ref, err)
	}
	unreadable := func(err error) error {
		return fmt.Errorf("the file as it was at %s cannot be read; compare with a ref where it can:\n%s",
			ref, strings.ReplaceAll(err.Error(), filepath.Join(past.root, past.prefix)+"/", ""))
	}
	var earlier *config.File
	path := filepath.Join(past.root, past.prefix, filepath.Base(file.Path))
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		if earlier, err = config.Load(path, options); err != nil {
			return unreadable(err)
		}
	}
	if !sameGeneration(earlier, file) {
		if earlier, err = formerFile(ctx, past, file, options); err != nil {
			return fmt.Errorf("%s %s: %w", option.Against, ref, err)
		}
	}
	if earlier == nil {
		report.Notes = append(report.Notes, fmt.Sprintf("the generation is new since %s, so there is no history to keep", ref))
		return nil
	}
	if err := file.CheckSameLedger(earlier, ref); err != nil && !allowMoved {
		return err
	}
	borrowUntracked(earlier, file.Dir)
	history, err := earlier.Compile()
	if err != nil {
		return unreadable(err)
	}
	return file.CheckAppended(history.Steps(), program.Steps())
}

func sameGeneration(a, b *config.File) bool {
	return a != nil && a.Provision != nil && b.Provision != nil && a.Provision.Generation == b.Provision.Generation
}

// formerFile returns the file that had this one's generation at the ref, and no
// longer does; or nil.
func formerFile(ctx context.Context, past tree, file *config.File, options config.Options) (*config.File, error) {
	changed, err := past.changedSince(ctx)
	for _, name := range changed {
		if extension := filepath.Ext(name); extension != ".toml" && extension != ".cue" {
			continue
		}
		then, _ := config.Load(filepath.Join(past.root, name), options) // it may be some other program's
		now, _ := config.Load(filepath.Join(past.top, name), options)
		if sameGeneration(then, file) && !sameGeneration(now, file) {
			return then, nil
		}
	}
	return nil, err
}

// borrowUntracked takes from the working tree the sources that git does not
// have, or has only as a submodule's empty folder. Those of repeatable steps do not matter.
func borrowUntracked(earlier *config.File, dir string) {
	for i := range earlier.Provision.Steps {
		step := &earlier.Provision.Steps[i]
		if step.Repeatable {
			step.Files = nil
		}
		for j, upload := range step.Files {
			entries, err := folder.Folder{Dir: earlier.Dir}.ReadDir(upload.Source)
			if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
				step.Files[j].Source = folder.Folder{Dir: dir}.Path(upload.Source)
			}
		}
	}
}
