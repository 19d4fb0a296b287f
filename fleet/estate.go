package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/inventory"
)

// EstateError says that a file was wanted, and an estate was given. LoadEstate takes it.
type EstateError struct{ Files []string }

func (e *EstateError) Error() string {
	return fmt.Sprintf("this works on one file, and is given an estate; name one of its files with %s:\n%s", option.File, strings.Join(e.Files, "\n"))
}

// Estate is several checked files that are run as one. It does not change, and is safe for concurrent use.
type Estate struct {
	// given are the paths that it was loaded from.
	given   []string
	options LoadOptions
	files   []*File // in the order in which they run
	// listings are the files that only list others.
	listings []*config.File
}

const mostEstateFiles = 1000

// LoadEstate is Load for several files, any of which may be an [estate] that lists more. The
// files that they require are included, once each. LoadOptions.Values is for one path only.
func LoadEstate(paths []string, options LoadOptions) (*Estate, error) {
	if len(paths) == 0 || len(paths) > 1 && options.Values != nil {
		return nil, badInput("an estate is loaded from one tree of values, or from one path or more")
	}
	loader := estateLoader{options: options, seen: map[string]bool{}}
	for _, path := range paths {
		loader.add(path)
	}
	for i := 0; i < len(loader.files); i++ { // which grows
		for _, required := range loader.files[i].config.Required {
			if !loader.seen[required.ID] {
				loader.add(required.Path)
			}
		}
	}
	if err := loader.failure(); err != nil {
		return nil, err
	} else if len(loader.files) == 0 {
		return nil, badInput("%s lists no file but estates", paths[0])
	}
	for _, file := range loader.files {
		for _, each := range append(slices.Clip(file.config.Required), file.config) {
			if options.pastName != nil {
				each.Path = options.pastName(each.Path)
			}
		}
	}
	options.Vars = maps.Clone(options.Vars)
	return &Estate{given: slices.Clone(paths), options: options, files: ordered(loader.files), listings: loader.listings}, nil
}

// estateLoader goes on after a file with mistakes, so that all are reported at once.
type estateLoader struct {
	options  LoadOptions
	seen     map[string]bool // by ID
	files    []*File
	listings []*config.File
	errs     []error
	loads    int
}

func (l *estateLoader) add(path string) {
	l.loads++
	if l.loads > mostEstateFiles {
		if l.loads == mostEstateFiles+1 {
			l.errs = append(l.errs, badInput("%s: more than the limit of %d files in an estate", path, mostEstateFiles))
		}
		return
	}
	file, err := load(l.tidy(path), l.options)
	l.options.Values = nil
	if err != nil {
		l.errs = append(l.errs, err)
		return
	} else if l.seen[file.config.ID] {
		return
	}
	l.seen[file.config.ID] = true
	if !file.config.IsEstate() {
		l.files = append(l.files, file)
		return
	}
	l.listings = append(l.listings, file.config)
	listed, err := file.config.EstateFiles()
	if err != nil {
		l.errs = append(l.errs, inputError(err))
	}
	for _, each := range listed {
		l.add(each)
	}
}

// tidy returns a path as reports have it: cleaned, and from the working folder.
func (l *estateLoader) tidy(path string) string {
	if working, err := os.Getwd(); err == nil && l.options.FS == nil && l.options.pastName == nil && filepath.IsAbs(path) {
		if relative, err := filepath.Rel(working, path); err == nil && sameFile(relative, path) { // not if a link leads to the working folder
			return relative
		}
	}
	return filepath.Clean(path)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// failure joins the errors. That of a file which several require is said once.
func (l *estateLoader) failure() error {
	joined := &InputError{}
	for _, same := range lists.GroupBy(l.errs, error.Error) {
		input, _ := errors.AsType[*InputError](same.Items[0])
		joined.Err, joined.Mistakes = errors.Join(joined.Err, input.Err), append(joined.Mistakes, input.Mistakes...)
	}
	if joined.Err == nil {
		return nil
	}
	return joined
}

// ordered also tells each required file of all its roles.
func ordered(files []*File) []*File {
	byID, copies := map[string]*File{}, map[string][]*config.File{}
	for _, file := range files {
		byID[file.config.ID] = file
	}
	members := estate.New(lists.Map(files, func(f *File) *config.File { return f.config }))
	for _, role := range slices.Backward(members) {
		for _, required := range role.Config.Required {
			copies[required.ID] = append(copies[required.ID], required)
		}
	}
	return lists.Map(members, func(m *estate.Member) *File {
		if len(m.RequiredBy) > 0 {
			m.Config.JoinRoles(copies[m.Config.ID])
		}
		return byID[m.Config.ID]
	})
}

// Files returns them in the order in which they run: required ones first, and then
// the others as they are listed, except that one precedes those that take its hosts.
func (e *Estate) Files() []*File {
	if e == nil {
		return nil
	}
	return slices.Clone(e.files)
}

func (e *Estate) configs() []*config.File {
	return lists.Map(e.files, func(f *File) *config.File { return f.config })
}

func (e *Estate) members() []*estate.Member { return estate.New(e.configs()) }

func (e *Estate) checkLoaded() error {
	if e == nil || len(e.files) == 0 {
		return badInput("the estate has not been loaded")
	}
	return nil
}

// Validate is File.Validate for an estate. A condition need only make sense in one file.
func (e *Estate) Validate(options Options) error {
	if err := cmp.Or(e.checkLoaded(), options.Validate()); err != nil {
		return err
	}
	for _, source := range options.Where {
		errs := lists.Map(e.files, func(f *File) error { _, err := f.conditions([]string{source}); return err })
		if !slices.Contains(errs, nil) {
			return errs[len(errs)-1]
		}
	}
	return nil
}

// checkOverrides refuses one that no file reads. It returns, for each file, those that it would take alone.
func (e *Estate) checkOverrides(hostsOf func(file int) []inventory.Host, texts []string) ([]map[string]string, error) {
	var known []string
	unread, taken := maps.Clone(e.files[0].vars), make([]map[string]string, len(e.files))
	for i, file := range e.files {
		unused, vars := file.config.UnusedOverrides(hostsOf(i))
		taken[i], known = maps.Clone(file.vars), append(known, vars...)
		maps.DeleteFunc(taken[i], func(name, _ string) bool { return slices.Contains(unused, name) })
		maps.DeleteFunc(unread, func(name, _ string) bool {
			return !slices.Contains(unused, name) || shellvar.Mentions(strings.Join(texts, "\n"), name)
		})
	}
	if len(unread) > 0 {
		return nil, inputError(config.UnusedOverrideError(slices.Min(slices.Collect(maps.Keys(unread))), "the estate", known))
	}
	return taken, nil
}
