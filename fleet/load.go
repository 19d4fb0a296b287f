package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/git"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/shortsum"
	"github.com/sub/sub/lockfile"
)

// DefaultFile is the file that the command line reads unless another is named.
const DefaultFile = "sub.toml"

// LoadOptions says where a file comes from, and what it may do.
type LoadOptions struct {
	// Vars win over the file's and the hosts' own, as --var does.
	Vars map[string]string
	// TypedVars are Vars that keep their types: numbers, booleans, slices and maps, as in Values. No hint shows them.
	TypedVars map[string]any
	// FS, if set, holds the file, which must be TOML, and all that it names. No
	// path may leave the file's folder. Local commands start in the working directory.
	FS fs.FS
	// Values, if set, stands in for the file's text: maps, slices, strings,
	// numbers and booleans, under the keys that Keys lists. A nil value is an
	// absent key. The path given to Load then only says where relative paths start.
	Values map[string]any
	// Confined is for a file that is not trusted with this machine. It must be
	// TOML or Values, may use no key whose Reach is Machine, and reads no path
	// outside its own folder; Values without an FS read none at all. Its fleet
	// uses no environment, agent, ssh config, known_hosts file or git.
	Confined bool
	// Generation, if set, replaces the file's gen, so that its tasks can run on the hosts of an earlier one.
	Generation string
	// Secrets names those that steps may list without an entry in [secrets].
	// Options.Secrets gives their values.
	Secrets []string
	// AnySecret lets a step list any secret, for a check that is made before they are known.
	AnySecret bool

	// rehearsed is as in config.Options. pastName is set for the files of a git ref, and says what reports call one.
	rehearsed func(id string) *config.Substitutes
	pastName  func(path string) string
}

// File is a checked file. It does not change; to see an edit, load it again.
type File struct {
	config    *config.File
	vars      map[string]string
	typedVars map[string]any
	confined  bool
	onDisk    bool // whether its text is at its path
	checkout  *git.Checkout
	required  []*File // one for each of config.Required
}

// Load reads and checks a TOML or CUE file, and those that it requires or takes hosts from. It runs
// nothing in them. Any error is an *InputError, which for a file with [estate] wraps an [*EstateError].
func Load(path string, options LoadOptions) (*File, error) {
	file, err := load(path, options)
	if err != nil || !file.config.IsEstate() {
		return file, err
	}
	listed, err := file.config.EstateFiles()
	if err == nil {
		err = &EstateError{Files: slices.DeleteFunc(listed, func(each string) bool { return each == filepath.Clean(path) })}
	}
	return nil, inputError(err)
}

// load returns an estate's own file too.
func load(path string, options LoadOptions) (*File, error) {
	file := &File{vars: maps.Clone(options.Vars), typedVars: maps.Clone(options.TypedVars), confined: options.Confined, onDisk: options.FS == nil && options.Values == nil}
	overrides, err := file.overrides()
	if err != nil {
		return nil, err
	} else if options.Generation != "" && !lockfile.ValidName(options.Generation) {
		return nil, badInput("%.120q cannot be the name of a generation", options.Generation)
	}
	if path == DefaultFile && file.onDisk {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return nil, badInput("there is no %s here; name a file with %s, or write one with: sub init", DefaultFile, option.File)
		}
	}
	read := func() (err error) {
		how := config.Options{
			Overrides: overrides, FS: options.FS, Values: options.Values, Confined: options.Confined,
			Supplied: options.Secrets, AnySecret: options.AnySecret, Rehearsed: options.rehearsed,
		}
		if file.config, err = config.Load(path, how); err != nil {
			return err
		}
		if spec := file.config.Provision; spec != nil {
			spec.Generation = cmp.Or(options.Generation, spec.Generation)
		}
		if err = file.config.LoadRequired(how); err != nil {
			return err
		}
		return file.config.RefusePitfalls()
	}
	if file.onDisk || options.FS == nil && !options.Confined { // values may require a CUE file
		err = bounded(path, read)
	} else { // not CUE, so its size bounds the work
		err = read()
	}
	if err != nil {
		return nil, inputError(err)
	}
	file.checkout = git.Open(file.config, overrides)
	for _, loaded := range file.config.Required {
		file.required = append(file.required, &File{config: loaded, vars: file.vars, typedVars: file.typedVars, confined: file.confined, onDisk: loaded.FS == nil, checkout: git.Open(loaded, overrides)})
	}
	return file, nil
}

// checkLoaded refuses a File that did not come from Load.
func (f *File) checkLoaded() error {
	if f == nil || f.config == nil {
		return badInput("the file has not been loaded")
	}
	return nil
}

func (f *File) overrides() ([]config.Override, error) {
	var overrides []config.Override
	for _, name := range slices.Sorted(maps.Keys(f.vars)) {
		overrides = append(overrides, config.Override{Name: name, Text: f.vars[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(f.typedVars)) {
		override, err := config.TypedOverride(name, f.typedVars[name])
		if _, twice := f.vars[name]; twice {
			return nil, badInput("the var %s is in both Vars and TypedVars", name)
		} else if err != nil {
			return nil, inputError(err)
		}
		overrides = append(overrides, override)
	}
	for _, override := range overrides {
		if err := override.Check(); err != nil {
			return nil, badInput("%s: %w", option.Var, err)
		}
	}
	return overrides, nil
}

const (
	loadTime   = time.Minute
	loadMemory = 1 << 30
)

// bounded gives up on a load, since CUE can compute for ever.
func bounded(path string, load func() error) error {
	loaded := make(chan error, 1)
	go func() { loaded <- load() }()
	heap, least := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, uint64(math.MaxUint64)
	for began := time.Now(); time.Since(began) < loadTime; {
		select {
		case err := <-loaded:
			return err
		case <-time.After(time.Second / 10):
		}
		metrics.Read(heap)
		least = min(least, heap[0].Value.Uint64())
		if heap[0].Value.Uint64()-least > loadMemory {
			break
		}
	}
	return config.Error{{Position: config.Position{File: path}, Err: ErrRunaway}}
}

// Path returns the one that the file was loaded from. In an estate, it is cleaned, and from the working folder.
func (f *File) Path() string {
	if f.checkLoaded() != nil {
		return ""
	}
	return f.config.Path
}

// Generation returns the file's gen, or "" if it has no [provision] table.
func (f *File) Generation() string {
	if f.checkLoaded() != nil || f.config.Provision == nil {
		return ""
	}
	return f.config.Provision.Generation
}

// Steps returns the names of the steps, in order.
func (f *File) Steps() (names []string) {
	if f.Generation() != "" {
		for _, step := range f.config.Provision.Steps {
			names = append(names, step.Name)
		}
	}
	return names
}

// FleetSteps returns the names of those that run once for the fleet, in order.
func (f *File) FleetSteps() (names []string) {
	for i, name := range f.Steps() {
		if f.config.Provision.Steps[i].Fleet {
			names = append(names, name)
		}
	}
	return names
}

// Secrets returns the names of those that steps and tasks are given.
func (f *File) Secrets() []string {
	if f.checkLoaded() != nil {
		return nil
	}
	return f.config.SecretNames()
}

// Facts returns the names of the facts, in order.
func (f *File) Facts() []string {
	if f.checkLoaded() != nil {
		return nil
	}
	return f.config.FactNames()
}

// Tests returns the names of the tests, in order.
func (f *File) Tests() []string {
	if f.checkLoaded() != nil {
		return nil
	}
	return f.config.Tests.Names()
}

// FleetTests returns the names of the tests that read other hosts, in order. A Test
// of all the others dials only the chosen hosts.
func (f *File) FleetTests() []string {
	if f.checkLoaded() != nil {
		return nil
	}
	return f.config.Tests.FleetTests().Names()
}

// Digest returns a sum that changes with what is read from disk for the file's steps and tasks: its own text, what that
// imports, and the scripts, recipes and sources. No var, secret or LoadOptions.Values is in it. It is for
// a program that has a change reviewed first, and must know that it then runs the same.
func (f *File) Digest(ctx context.Context) (string, error) {
	if err := f.checkLoaded(); err != nil {
		return "", err
	}
	sums, views := f.config.TextSums(), []*File{}
	if f.Generation() != "" {
		views = append(views, f)
	}
	for _, name := range f.config.TaskNames() {
		views = append(views, f.forTask(anyRunOf(name)))
	}
	for _, view := range views {
		program, err := view.config.Compile()
		if err != nil {
			return "", newMasker([]*File{f}, nil).Err(inputError(err))
		}
		sums = append(sums, program.SourceSums()...)
	}
	return shortsum.Of(fmt.Sprintf("%q", sums), 32), cancellation(ctx)
}
