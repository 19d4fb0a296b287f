package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/textfile"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

const maxLenders = 1000

// loadLenders completes each gen/sub stage, here and in the files that they lead to. It does not load what those require.
func (f *File) loadLenders(options Options) error {
	options.Values = nil
	return lenderLoader{options, map[string]*File{f.ID: f}}.follow([]*File{f})
}

// lenderLoader loads each file once, however many name it.
type lenderLoader struct {
	options Options
	files   map[string]*File // by ID
}

// follow is for the last file of a chain, in which each takes hosts from the next.
func (l lenderLoader) follow(chain []*File) error {
	f := chain[len(chain)-1]
	for i, each := range f.Collect {
		stage, borrows := each.(inventory.FromOther)
		if !borrows {
			continue
		}
		entry := f.root.List("collect")[i].Get("path")
		lender, err := l.load(chain, entry)
		if err != nil {
			return err
		} else if lender.SSH.NoShell && !stage.Unmanaged && f.Provision != nil {
			return document.Errorf(entry.At, `gen/sub %s: its hosts have shell = "none", so they can take no step; add manage = false`, entry.Describe())
		}
		stage.ID, stage.Stages, stage.WrittenVars = lender.ID, lender.Collect, lender.SampleScope().Defaults
		f.Collect[i], f.Lenders = stage, withNew(f.Lenders, append(slices.Clip(lender.Lenders), lender))
	}
	return nil
}

func (l lenderLoader) load(chain []*File, entry *document.Node) (lender *File, err error) {
	by := chain[len(chain)-1]
	lender = l.files[by.identity(by.pathOf(entry.AsText()))]
	switch start := slices.Index(chain, lender); {
	case start >= 0:
		return nil, document.Errorf(entry.At, "gen/sub makes a cycle: %s\nlist the hosts in a table that both files read with gen/file, and give one of them manage = false",
			strings.Join(pathsOf(append(slices.Clip(chain[start:]), lender)), " takes hosts from "))
	case lender != nil:
		return lender, nil
	case len(l.files) > maxLenders:
		return nil, document.Errorf(entry.At, "gen/sub %s: more than the limit of %d files", entry.Describe(), maxLenders)
	}
	if lender, err = by.loadNamed("gen/sub", entry, l.options); err != nil {
		return nil, err
	} else if len(lender.Collect) == 0 {
		return nil, document.Errorf(entry.At, "gen/sub %s: it has no [[collect]], and so no hosts of its own", entry.Describe())
	}
	l.files[lender.ID] = lender
	return lender, l.follow(append(chain, lender))
}

func withNew(files, more []*File) []*File {
	return append(files, slices.DeleteFunc(slices.Clone(more), func(each *File) bool { return slices.Contains(files, each) })...)
}

func pathsOf(files []*File) []string { return lists.Map(files, func(f *File) string { return f.Path }) }

var errIsEstate = errors.New("it is an estate; name one of its files")

// loadNamed checks the file that the value of a key names.
func (f *File) loadNamed(key string, entry *document.Node, options Options) (*File, error) {
	name := entry.AsText()
	refuse := func(cause error) (*File, error) {
		return nil, document.Errorf(entry.At, "%s %s: %w", key, entry.Describe(), cause)
	}
	text, err := textfile.Read(f.folder(), name, document.MaxSize)
	if err != nil {
		return refuse(err)
	}
	if f.FS != nil {
		if document.IsCUE(name) {
			return refuse(errConfinedCUE)
		}
		// Within this file's tree, which no link may lead out of.
		if options.FS, err = fs.Sub(f.FS, path.Dir(name)); err != nil {
			return refuse(err)
		}
	}
	file, err := parse(f.pathOf(name), text, options)
	if err == nil && file.IsEstate() {
		return refuse(errIsEstate)
	}
	return file, err
}

// Lender returns the one with an ID, or nil.
func (f *File) Lender(id string) *File {
	if i := slices.IndexFunc(f.Lenders, func(lender *File) bool { return lender.ID == id }); i >= 0 {
		return f.Lenders[i]
	}
	return nil
}

// SSHFor returns the [ssh] by which one of the file's hosts is reached: that of its lender, if it is borrowed.
func (f *File) SSHFor(target remote.Target) SSH { return cmp.Or(f.Lender(target.Via), f).SSH }
