// Package config turns a TOML or CUE file into checked values, and says where
// each mistake is.
package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/textfile"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// File is a whole, checked file. Loading it runs nothing.
type File struct {
	Path string
	// Dir is absolute. Relative paths and local commands start there.
	Dir     string
	SSH     SSH
	Collect []inventory.Stage
	// Provision is nil if the file has no such table.
	Provision      *provision.Spec
	ProvisionFlags remote.Flags
	// Verify is the rollout's tests, or nil.
	Verify *query.Suite
	Facts  []query.Fact
	Tests  *query.Suite

	root      *node
	overrides inventory.Vars
	scripts   []script
}

// SSH is the [ssh] table.
type SSH struct {
	Flags    remote.Flags
	Parallel int
	// Timeout is 0 if the file leaves it to ssh's config and the default.
	Timeout   time.Duration
	Reconnect time.Duration
	Sudo      []string
	OpenSSH   bool
}

// Override is a var that is given on the command line.
type Override struct{ Name, Text string }

// ParseOverride reads name=value.
func ParseOverride(text string) (Override, error) {
	name, value, ok := strings.Cut(text, "=")
	if !ok || !new(checker).fits(name, varName) {
		return Override{}, fmt.Errorf("%.80q is not name=value, with a name of letters, digits and _", text)
	}
	return Override{name, value}, checkVarName(name)
}

// Load reads and checks a file. What is wrong with it is an Error.
func Load(path string, overrides []Override) (*File, error) {
	text, err := readText(folder.Folder{}, path)
	if err != nil {
		return nil, err
	}
	return parse(path, text, overrides)
}

func readText(from folder.Folder, name string) (string, error) {
	text, err := textfile.Read(from, name, sizeLimit)
	if encoding, ok := errors.AsType[*textfile.EncodingError](err); ok {
		return "", mistake(Position{name, encoding.Line}, "%w", err)
	} else if err != nil {
		return "", mistake(Position{File: name}, "%w", err)
	}
	return text, nil
}

func parse(path, text string, overrides []Override) (*File, error) {
	// Of two values for one var, the last wins.
	overrides = slices.Clone(overrides)
	for i := len(overrides) - 1; i > 0; i-- {
		if slices.ContainsFunc(overrides[i:], func(later Override) bool { return later.Name == overrides[i-1].Name }) {
			overrides = slices.Delete(overrides, i-1, i)
		}
	}
	var root *node
	dir, err := filepath.Abs(filepath.Dir(path))
	if err == nil && isCUE(path) {
		root, err = parseCUE(path, text, overrides)
	} else if err == nil {
		root, err = parseTOML(path, text)
	}
	if err != nil {
		return nil, err
	}
	if root.get("ssh") == nil && root.kind == tableKind {
		root.set("ssh", newTable(Position{}))
	}
	var schema checker
	schema.check(root, rootShape, "")
	if len(schema.mistakes) > 0 {
		return nil, schema.mistakes.sorted()
	}
	b := builder{File: &File{Path: path, Dir: dir, root: root}}
	b.build(overrides)
	if len(b.mistakes) > 0 {
		return nil, b.mistakes.sorted()
	}
	return b.File, nil
}

// Locate puts a file's position before an error that is about one of its steps
// or stages. An error about a step becomes an Error.
func (f *File) Locate(err error) error {
	if stage, ok := errors.AsType[*inventory.StageError](err); ok {
		return fmt.Errorf("%s: %w", f.root.list("collect")[stage.Index].at, err)
	}
	about, ok := errors.AsType[*provision.SpecError](err)
	if !ok {
		return err
	}
	at := f.stepPosition(about.Step)
	if files := f.step(about.Step).list("files"); about.File >= 0 && about.File < len(files) {
		at = files[about.File].at
	}
	return mistake(at, "%w", err)
}

func (f *File) step(name string) *node {
	steps := f.root.get("provision").list("cmds")
	if i := slices.IndexFunc(steps, func(step *node) bool { return step.text("name") == name }); i >= 0 {
		return steps[i]
	}
	return nil
}

func (f *File) stepPosition(name string) Position {
	if step := f.step(name); step != nil {
		return step.get("name").at
	}
	return Position{File: f.Path}
}

// FactNames returns the facts' names, in order.
func (f *File) FactNames() []string { return slices.Clone(f.root.get("query").names()) }

// Compile reads the files that the steps upload.
func (f *File) Compile() (*provision.Program, error) {
	if f.Provision == nil {
		return nil, mistake(Position{File: f.Path}, "there is no [provision] table, so there are no steps")
	}
	program, err := provision.Compile(*f.Provision)
	if err != nil {
		return nil, f.Locate(err)
	}
	return program, nil
}
