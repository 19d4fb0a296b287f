package app

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
)

// paths returns those that were given, each once.
func (a *App) paths() (paths []string) {
	for _, name := range a.Files {
		if !slices.Contains(paths, name) {
			paths = append(paths, name)
		}
	}
	if paths == nil {
		return []string{fleet.DefaultFile}
	}
	return paths
}

func (a *App) path(name string) string {
	if a.Dir == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.Dir, name)
}

// loaded is either one file or an estate.
type loaded struct {
	file   *fleet.File
	estate *fleet.Estate
}

func (l loaded) files() []*fleet.File {
	if l.file != nil {
		return []*fleet.File{l.file}
	}
	return l.estate.Files()
}

// load reads and checks what -f names. Ctrl-C does not wait for it, since CUE can take long.
func (a *App) load() (loaded, error) {
	vars := map[string]string{}
	for _, assignment := range a.Vars {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok {
			return loaded{}, badInput("--var: %.80q is not name=value, with a name of letters, digits and _", assignment)
		}
		if earlier, twice := vars[name]; twice && earlier != value {
			return loaded{}, badInput("--var %.80s is given twice, with different values; give it once", name)
		}
		vars[name] = value
	}
	var found loaded
	done := make(chan error, 1)
	go func() {
		var err error
		found, err = a.loadWith(fleet.LoadOptions{Vars: vars})
		done <- err
	}()
	select {
	case <-a.Stop:
		return loaded{}, fleet.ErrInterrupted
	case err := <-done:
		return found, err
	}
}

// loadWith makes an estate even of one file, for a page or a rehearsal.
func (a *App) loadWith(options fleet.LoadOptions) (found loaded, err error) {
	paths := lists.Map(a.paths(), a.path)
	if len(paths) == 1 && a.Format != report.HTML && !a.Printer.OfRehearsal {
		found.file, err = fleet.Load(paths[0], options)
		if _, isEstate := errors.AsType[*fleet.EstateError](err); !isEstate {
			return found, err
		}
	}
	found.estate, err = fleet.LoadEstate(paths, options)
	return found, err
}

// loadEither is for a command that takes an estate too.
func (a *App) loadEither() (loaded, error) {
	found, err := a.load()
	a.Printer.OfEstate = found.estate != nil
	return found, err
}

// Load is for a command that takes only one file.
func (a *App) Load() (*fleet.File, error) {
	found, err := a.load()
	if found.estate != nil {
		return nil, &fleet.InputError{Err: &fleet.EstateError{Files: lists.Map(found.files(), (*fleet.File).Path)}}
	}
	return found.file, err
}

// LoadAll returns the file, or those of the estate. If they have a mistake, it returns none.
func (a *App) LoadAll() []*fleet.File {
	found, _ := a.load()
	return found.files()
}
