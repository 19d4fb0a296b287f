package document

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/inject/embed"
	"cuelang.org/go/mod/modfile"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/lfs"
	"github.com/sub/sub/internal/textfile"
)

// Embedded is a file that an @embed attribute brings into a CUE file, or into a package that it imports.
type Embedded struct {
	// At is where the attribute is.
	At Position
	// Path starts at the folder of the file that was parsed.
	Path    string
	Content []byte
}

var (
	errNoModule = errors.New(`@extern(embed) needs a CUE module; in this file's folder or one above it, run "cue mod init", ` +
		`or write a cue.mod/module.cue with the two lines module: "example.org/site" and language: version: "v0.12.0"`)
	errEmbedsTooMuch = fmt.Errorf("the embedded files together are larger than the limit of %d MiB", MaxSize>>20)
)

// allowEmbedding tells the instance of a file which module it is in. CUE's loader does so only for a whole package.
func (r *cueReader) allowEmbedding(instance *build.Instance) {
	for _, file := range instance.Files {
		for _, declaration := range file.Preamble() {
			if attribute, is := declaration.(*ast.Attribute); is && enablesEmbedding(attribute) {
				if instance.Module = moduleAround(instance.Dir); instance.Module == "" {
					r.mistakes.Add(r.position(Position{File: r.file}, attribute.Pos()), "%w", errNoModule)
				}
			}
		}
	}
}

func enablesEmbedding(attribute *ast.Attribute) bool {
	key, body := attribute.Split()
	return key == "extern" && strings.Trim(body, `" `) == embed.EmbedKind
}

// moduleAround returns the name of the module that a folder is in, or "".
func moduleAround(dir string) string {
	for {
		if _, err := os.Stat(filepath.Join(dir, "cue.mod")); err == nil || dir == filepath.Dir(dir) {
			break
		}
		dir = filepath.Dir(dir)
	}
	name := filepath.Join(dir, "cue.mod", "module.cue")
	text, _ := os.ReadFile(name) // the loader has reported one that is there and unfit
	module, err := modfile.ParseNonStrict(text, name)
	if err != nil {
		return ""
	}
	return module.QualifiedModule()
}

// readEmbedded comes before CUE reads the same files, which it would do without a limit.
// It leaves it to CUE to report an attribute that is wrong, or that names nothing.
func (r *cueReader) readEmbedded(instances []*build.Instance) {
	for _, instance := range instances {
		for _, file := range instance.Files {
			dir := filepath.Dir(file.Filename)
			attributes, _ := embed.EmbeddedPaths(filepath.Base(file.Filename), file)
			for _, attribute := range attributes {
				at := r.position(Position{File: r.file}, attribute.Attribute.Pos)
				names, _ := attribute.FindAll(os.DirFS(dir))
				for _, name := range names {
					if err := r.readOneEmbedded(at, dir, name, strings.Contains(attribute.Type, string(build.Binary))); err != nil {
						r.mistakes.Add(at, "@embed %s: %w", name, err)
						return
					}
				}
			}
		}
	}
}

func (r *cueReader) readOneEmbedded(at Position, dir, name string, binary bool) error {
	absolute := filepath.Join(dir, name)
	info, err := os.Stat(absolute)
	switch {
	case err != nil:
		return err
	case info.IsDir(): // a glob passes over it
		return nil
	case !info.Mode().IsRegular():
		return errors.New("it is not a plain file")
	}
	content, err := textfile.ReadBytes(folder.Folder{}, absolute, MaxSize)
	if err != nil {
		return err
	} else if r.embeddedSize += len(content); r.embeddedSize > MaxSize {
		return errEmbedsTooMuch
	} else if lfs.IsPointer(content) {
		return lfs.ErrPointer
	} else if _, err := textfile.Decode(content); err != nil && !binary { // CUE would replace the bytes that it cannot read
		return err
	}
	path, err := filepath.Rel(filepath.Dir(r.absolute), absolute)
	r.inputs.Embedded = append(r.inputs.Embedded, Embedded{At: at, Path: path, Content: content})
	if !slices.Contains(r.embeddedPaths[name], path) {
		r.embeddedPaths[name] = append(r.embeddedPaths[name], path)
	}
	return err
}
