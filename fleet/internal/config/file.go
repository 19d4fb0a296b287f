// Package config turns a TOML or CUE file into checked values, and says where
// each mistake is.
package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/lists"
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
	Dir string
	// FS, if set, holds the files that this one names, in place of Dir.
	FS      fs.FS
	SSH     SSH
	Collect []inventory.Stage
	// Provision is nil if the file has no such table.
	Provision      *provision.Spec
	ProvisionFlags remote.Flags
	// InventoryStep names the first step that runs once for the fleet or reads hosts, if one does.
	InventoryStep string
	// hostsReader names the first that reads hosts.
	hostsReader string
	// Verify is the rollout's tests, or nil.
	Verify *query.Suite
	Facts  []query.Fact
	Tests  *query.Suite
	// Supplied is as in Options.
	Supplied []string
	// Required holds, after LoadRequired, all the files that this one requires,
	// directly or not. Each comes after those that it requires itself.
	Required []*File

	// Lenders holds the files that its gen/sub stages lead to, directly or not.
	Lenders []*File
	// ID is the same for all the paths that lead to the file.
	ID string

	root *document.Node
	// steps are the tables of Provision's, which in the result of ForTask are a task's.
	steps []*document.Node
	tasks []task
	// recipes holds those that its steps use, by folder.
	recipes             map[string]*recipe
	isCUE               bool
	confined, anySecret bool
	// textSums are those of the texts that it was loaded from.
	textSums  []string
	overrides inventory.Vars
	scripts   []script
	// embedded holds the files that CUE has embedded.
	embedded []NamedPath
	// substitutes is set if the file is loaded for a rehearsal.
	substitutes *Substitutes
	// pitfalls are the mistakes that Load leaves to RefusePitfalls.
	pitfalls Error
}

type (
	// Error is everything found wrong with a file.
	Error = document.Error
	// Mistake is one thing wrong with it.
	Mistake = document.Mistake
	// Position is a place in it.
	Position = document.Position
	// KeyPart is one step of the path to a value.
	KeyPart = document.KeyPart
)

// SSH is the [ssh] table.
type SSH struct {
	Flags    remote.Flags
	Parallel int
	// Timeout is 0 if the file leaves it to ssh's config and the default.
	Timeout   time.Duration
	Reconnect time.Duration
	Wait      time.Duration
	Sudo      []string
	OpenSSH   bool
	NoShell   bool
}

// Options says where a file is read from, and what it may do.
type Options struct {
	Overrides []Override
	// FS, if set, holds the file and all that it names.
	FS fs.FS
	// Values, if set, stands in for the file's text.
	Values map[string]any
	// Confined refuses the keys that reach this machine, and paths that leave the file's folder.
	Confined bool
	// Supplied names the secrets that need no entry in [secrets], and with AnySecret none does.
	Supplied  []string
	AnySecret bool
	// Rehearsed, if set, loads the files for stand-ins. It returns what the one with an ID gets there.
	Rehearsed func(id string) *Substitutes
}

// tree returns what holds the files that a file names, or nil if the whole disk does.
func (o Options) tree(file string) (fs.FS, error) {
	switch {
	case o.FS != nil && o.Confined:
		return fs.Sub(folder.Linkless(o.FS), filepath.Dir(file))
	case o.FS != nil:
		return fs.Sub(o.FS, filepath.Dir(file))
	case o.Confined && o.Values != nil: // values have no folder of their own
		return folder.Empty{}, nil
	case o.Confined:
		dir, err := filepath.Abs(filepath.Dir(file))
		return folder.Root(dir), err
	}
	return nil, nil //nolint:nilnil // the whole disk
}

var (
	errConfinedCUE = errors.New("CUE imports files from this machine, so a file that is confined or in an fs.FS must be TOML")
	errNoProvision = errors.New("there is no [provision] table, so there are no steps")
)

// Load reads and checks a file, and those that its gen/sub stages name. What is wrong with it is an Error.
func Load(path string, options Options) (*File, error) {
	file, err := readAlone(path, options)
	if err != nil {
		return nil, err
	}
	if err := file.loadLenders(options); err != nil {
		return nil, err
	}
	return file, nil
}

func readAlone(path string, options Options) (*File, error) {
	if document.IsCUE(path) && options.Values == nil && (options.Confined || options.FS != nil) {
		return nil, document.Errorf(Position{File: path}, "%w", errConfinedCUE)
	}
	var err error
	if options.FS, err = options.tree(path); err != nil {
		return nil, document.Errorf(Position{File: path}, "%w", err)
	}
	var text string
	if options.Values == nil {
		name := path
		if options.FS != nil {
			name = filepath.Base(path)
		}
		if text, err = textfile.Read(folder.Folder{FS: options.FS}, name, document.MaxSize); err != nil {
			return nil, unreadable(path, err)
		}
	}
	return parse(path, text, options)
}

func (f *File) folder() folder.Folder { return folder.Folder{Dir: f.Dir, FS: f.FS} }

func (f *File) noteText(text string) {
	f.textSums = append(f.textSums, fmt.Sprintf("%x", sha256.Sum256([]byte(text))))
}

// TextSums identifies the file's own text, and those of its imports, embedded files, scripts and recipes.
func (f *File) TextSums() []string { return slices.Sorted(slices.Values(f.textSums)) }

func readText(from folder.Folder, name string) (string, error) {
	text, err := textfile.Read(from, name, document.MaxSize)
	if err != nil {
		return "", unreadable(name, err)
	}
	return text, nil
}

func unreadable(name string, err error) error {
	at := Position{File: name}
	if encoding, ok := errors.AsType[*textfile.EncodingError](err); ok {
		at.Line = encoding.Line
	}
	return document.Errorf(at, "%w", err)
}

func parse(path, text string, options Options) (*File, error) {
	file := &File{Path: path, FS: options.FS, confined: options.Confined, anySecret: options.AnySecret, isCUE: options.Values == nil && document.IsCUE(path), Supplied: slices.Clone(options.Supplied)}
	file.ID = file.identity(path)
	if options.Rehearsed != nil {
		file.substitutes = options.Rehearsed(file.ID)
	}
	file.noteText(text)
	overrides := file.substitutes.beneath(options.Overrides)
	var root *document.Node
	dir := filepath.Dir(path)
	if options.FS != nil { // the path is not this machine's
		dir = "."
	}
	dir, err := filepath.Abs(dir)
	if err == nil && options.Values != nil {
		root, err = document.FromValues(path, options.Values)
	} else if err == nil && document.IsCUE(path) {
		root, err = file.parseCUE(text, overrides)
	} else if err == nil {
		root, err = document.ParseTOML(path, text)
	}
	if err != nil {
		return nil, err
	}
	if root.Get("ssh") == nil && root.Kind == document.Table {
		root.Set("ssh", document.NewTable(Position{}))
	}
	schema := checker{confined: options.Confined}
	schema.check(root, rootShape, "")
	if len(schema.mistakes) > 0 {
		return nil, schema.mistakes.Sorted()
	}
	file.Dir, file.root = dir, root
	b := builder{File: file}
	b.build(overrides)
	if len(b.mistakes) > 0 {
		return nil, b.mistakes.Sorted()
	}
	return b.File, nil
}

func (f *File) parseCUE(text string, overrides []Override) (*document.Node, error) {
	root, inputs, err := document.ParseCUE(f.Path, text, lists.Map(overrides, Override.asVar))
	for _, imported := range inputs.Imported {
		f.noteText(imported)
	}
	for _, each := range inputs.Embedded {
		f.noteText(each.Path + "\x00" + string(each.Content)) // a glob makes a key of the name
		f.embedded = append(f.embedded, NamedPath{Position: each.At, Key: "@embed", Path: each.Path, ForStep: true})
	}
	return root, err
}

// Locate puts a file's position before an error that is about one of its steps
// or stages. An error about a step becomes an Error.
func (f *File) Locate(err error) error {
	if stage, ok := errors.AsType[*inventory.StageError](err); ok {
		return Mistake{Position: f.root.List("collect")[stage.Index].At, Err: err}
	}
	if _, ok := errors.AsType[*provision.SpecError](err); !ok {
		return err
	}
	return Error{f.Place(err)}
}

// Place returns the mistake that a *provision.SpecError is.
func (f *File) Place(err error) Mistake {
	about, _ := errors.AsType[*provision.SpecError](err)
	at := f.stepPosition(about.Step)
	if files := f.step(about.Step).List("files"); about.File >= 0 && about.File < len(files) {
		at = files[about.File].At
	}
	return Mistake{Position: at, Err: err}
}

// stepTables yields each step with the table that it was made of.
func (f *File) stepTables(yield func(provision.StepSpec, *document.Node) bool) {
	for i := 0; f.Provision != nil && i < len(f.Provision.Steps); i++ {
		if !yield(f.Provision.Steps[i], f.steps[i]) {
			return
		}
	}
}

func (f *File) step(name string) *document.Node {
	if i := slices.IndexFunc(f.steps, func(step *document.Node) bool { return step.Text("name") == name }); i >= 0 {
		return f.steps[i]
	}
	return nil
}

func (f *File) stepPosition(name string) Position {
	if step := f.step(name); step != nil {
		return step.Get("name").At
	}
	return Position{File: f.Path}
}

// FactNames returns the facts' names, in order.
func (f *File) FactNames() []string { return slices.Clone(f.root.Get("query").Names()) }

// Compile reads the files that the steps upload.
func (f *File) Compile() (*provision.Program, error) {
	if f.Provision == nil {
		return nil, document.Errorf(Position{File: f.Path}, "%w", errNoProvision)
	}
	program, err := provision.Compile(*f.Provision)
	if err != nil {
		return nil, f.Locate(err)
	}
	return program, nil
}
