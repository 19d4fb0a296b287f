package config

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

const maxRequired = 100

// ledgerDir returns the folder of the ledger that a [provision] table describes.
func ledgerDir(table *document.Node) string {
	if layer := table.Text("layer"); layer != "" {
		return strings.TrimRight(table.Text("state_dir"), "/") + "/layers/" + layer
	}
	return table.Text("state_dir")
}

// Layer returns the file's layer, or "" if it keeps the host's main ledger.
func (f *File) Layer() string { return f.root.Get("provision").Text("layer") }

// Bare reports whether the file says neither which its hosts are nor how to reach them.
func (f *File) Bare() bool { return len(f.Collect) == 0 && !f.HasSSH() }

// BorrowsLogin reports whether it has no [ssh], and only hosts of other files, which are reached as those say.
func (f *File) BorrowsLogin() bool {
	isOwn := func(stage inventory.Stage) bool {
		return stage.Type() != "gen/sub" && strings.HasPrefix(stage.Type(), "gen/")
	}
	return len(f.Lenders) > 0 && !f.HasSSH() && !slices.ContainsFunc(f.Collect, isOwn)
}

// LogsInLike reports whether it reaches another file's hosts, for its steps, in the same way as that file.
func (f *File) LogsInLike(other *File) bool {
	ssh := f.SSH
	if f.BorrowsLogin() {
		ssh = other.SSH
	}
	return reflect.DeepEqual(f.ProvisionFlags.Then(ssh.Flags), other.ProvisionFlags.Then(other.SSH.Flags))
}

// HasSSH reports whether the file says how to reach its hosts.
func (f *File) HasSSH() bool { return f.root.Get("ssh").Written() }

// LoadRequired fills in Required, in this file and in all that it leads to. The
// options are those that it was loaded with. What is wrong is an Error.
func (f *File) LoadRequired(options Options) error {
	if len(f.root.Get("provision").List("requires")) == 0 {
		return nil
	}
	options.Values = nil
	loader := requiredLoader{options: options, files: map[string]*File{f.ID: f}}
	if err := loader.follow([]*File{f}); err != nil {
		return err
	}
	for _, role := range append(slices.Clip(f.Required), f) {
		for _, required := range role.Required {
			required.Provision.Roles = append(required.Provision.Roles, role.asRole())
		}
	}
	for _, required := range f.Required {
		if dir := path.Join(f.root.Get("provision").Text("state_dir"), "layers", required.Layer()); required.Layer() != "" && dir != path.Clean(required.Provision.StateDir) {
			required.Provision.RoleLedgers = []string{dir}
		}
		if required.Bare() { // it is reached as this file is
			required.SSH, required.ProvisionFlags = f.SSH, required.ProvisionFlags.Then(f.ProvisionFlags)
		}
	}
	return nil
}

func (f *File) asRole() provision.Role {
	role := provision.Role{StateDir: f.Provision.StateDir, Generation: f.Provision.Generation}
	for _, step := range f.Provision.Steps {
		if step.Script != "" || len(step.Files) > 0 {
			role.Keeps = append(role.Keeps, step.Name)
		}
	}
	return role
}

// requiredLoader loads each file once, however many require it.
type requiredLoader struct {
	options Options
	files   map[string]*File // by ID
}

// follow loads what the last file of a chain requires. Each of them requires the next.
func (l requiredLoader) follow(chain []*File) error {
	f := chain[len(chain)-1]
	for _, entry := range f.root.Get("provision").List("requires") {
		required := l.files[f.identity(f.pathOf(entry.AsText()))]
		if start := slices.Index(chain, required); start >= 0 {
			return document.Errorf(entry.At, "requires makes a cycle: %s", strings.Join(pathsOf(append(slices.Clip(chain[start:]), required)), " requires "))
		}
		if required == nil {
			var err error
			if required, err = l.load(f, entry); err != nil {
				return err
			}
			l.files[required.ID] = required
			if err := l.follow(append(chain, required)); err != nil {
				return err
			}
		}
		f.Required = withNew(f.Required, append(slices.Clip(required.Required), required))
	}
	return nil
}

// load checks the file that an entry of by's requires names.
func (l requiredLoader) load(by *File, entry *document.Node) (file *File, err error) {
	refuse := func(cause error) (*File, error) {
		return nil, document.Errorf(entry.At, "requires %s: %w", entry.Describe(), cause)
	}
	if len(l.files) > maxRequired {
		return refuse(fmt.Errorf("more than the limit of %d required files", maxRequired))
	} else if file, err = by.loadNamed("requires", entry, l.options); err != nil {
		return nil, err
	} else if file.Provision == nil {
		return refuse(errNoProvision)
	}
	for _, other := range l.files {
		if dir := file.Ledger(); dir == other.Ledger() {
			return refuse(fmt.Errorf(`it would share the ledger in %s with %s; give it one of its own, with layer = "NAME" in its [provision]`, dir, other.Path))
		}
	}
	return file, file.loadLenders(l.options)
}

// Ledger returns the folder of the file's ledger, spelt one way. The file must have a [provision] table.
func (f *File) Ledger() string { return path.Clean(f.Provision.StateDir) }

// pathOf returns a name in this file as it would be given to -f.
func (f *File) pathOf(name string) string {
	if filepath.IsAbs(name) || strings.HasPrefix(name, "~/") {
		return f.folder().Path(name)
	}
	return filepath.Join(filepath.Dir(f.Path), name)
}

// identity is the same for all the paths that lead to one file.
func (f *File) identity(file string) string {
	if absolute, err := filepath.Abs(file); err == nil && f.FS == nil {
		if file, err = filepath.EvalSymlinks(absolute); err != nil { // a tree of values is not on disk
			return absolute
		}
	}
	return filepath.Clean(file)
}

// CheckAsRequired returns the mistake, if there is one, that keeps the file from being run for one that requires it.
func (f *File) CheckAsRequired() error {
	index := slices.IndexFunc(f.Provision.Steps, func(step provision.StepSpec) bool { return step.Fleet })
	if index < 0 || len(f.Collect) > 0 {
		return nil
	}
	return f.Locate(&provision.SpecError{Step: f.Provision.Steps[index].Name, File: -1, Err: errors.New(
		"it runs once for the fleet, and this required file has no hosts of its own, so it would run once for each file that requires it\n" +
			"add a [[collect]] with the hosts of all of them")})
}

// AsRequirement returns the file for when its once-steps are only looked for.
// That does without the sources of repeatable steps, which may not have been built.
func (f *File) AsRequirement() *File {
	file, spec := *f, *f.Provision
	spec.Steps = slices.Clone(spec.Steps)
	for i, step := range spec.Steps {
		if step.Repeatable {
			spec.Steps[i].Files = nil
		}
	}
	file.Provision = &spec
	return &file
}

// requiredUses reports whether a file that this one requires, or takes hosts from, has a var or names it.
func (f *File) requiredUses(name string) bool {
	return slices.ContainsFunc(slices.Concat(f.Required, f.Lenders), func(required *File) bool {
		declares := func(table *document.Node) bool { return table.Get(name) != nil && !table.Get(name).Undeclared }
		return slices.ContainsFunc(required.varTables(), declares) || required.mentions(name)
	})
}
