package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/textfile"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// IsEstate reports whether the file only lists others.
func (f *File) IsEstate() bool { return f.root.Get("estate") != nil }

func (b *builder) checkEstate() {
	isWritten := func(value *document.Node) bool { return value.Written() && !value.Undeclared }
	for key, value := range b.root.Entries {
		onlyOverrides := key == "vars" && !slices.ContainsFunc(value.Children(), isWritten)
		if key != "estate" && key != "rehearse" && value.Written() && !onlyOverrides {
			b.mistakes.Add(value.At, "a file with [estate] has nothing else but [rehearse], since its files would not get it; move %s into those that need it", key)
		}
	}
	table := b.root.Get("estate")
	if len(table.List("files")) == 0 {
		b.mistakes.Add(table.At, `files is empty; list some, such as ["base.toml", "roles/*.toml"]`)
	}
	for _, entry := range table.List("files") {
		if _, err := path.Match(entry.AsText(), ""); err != nil {
			b.mistakes.Add(entry.At, `files: %s is no pattern such as "roles/*.toml"`, entry.Describe())
		} else if strings.Contains(entry.AsText(), "**") {
			b.mistakes.Add(entry.At, `files: %s would look in one level of folders only; write a pattern for each, such as "roles/*.toml", "roles/*/*.toml"`, entry.Describe())
		}
	}
}

// EstateFiles returns those that an estate lists, as they would be given to -f. A pattern's are in the order of their names.
func (f *File) EstateFiles() (paths []string, err error) {
	for _, entry := range f.root.Get("estate").List("files") {
		names, err := f.matching(entry.AsText())
		if err != nil {
			return nil, document.Errorf(entry.At, "files: %s: %w", entry.Describe(), err)
		}
		paths = append(paths, lists.Map(names, f.pathOf)...)
	}
	return paths, nil
}

var errNoMatch = errors.New("no file matches it")

// matching goes through a pattern folder by folder. As in a shell, a wildcard matches no leading dot, and so no editor's lock.
func (f *File) matching(pattern string) ([]string, error) {
	start := strings.IndexAny(pattern, "*?[")
	if start < 0 {
		_, err := textfile.ReadBytes(f.folder(), pattern, document.MaxSize)
		return []string{pattern}, err
	}
	dir, _ := path.Split(pattern[:start])
	part, rest, goesOn := strings.Cut(pattern[len(dir):], "/")
	entries, err := f.folder().ReadDir(cmp.Or(dir, "."))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoMatch
	} else if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if fits, _ := path.Match(part, entry.Name()); !fits || entry.Name()[0] == '.' && part[0] != '.' {
			continue
		}
		name := dir + entry.Name()
		switch info, err := f.folder().Stat(name); {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case !goesOn && !info.IsDir():
			names = append(names, name)
		case goesOn && info.IsDir():
			below, err := f.matching(name + "/" + rest)
			if err == nil {
				names = append(names, below...)
			} else if _, missing := f.folder().Stat(name + "/" + rest); !errors.Is(err, errNoMatch) && !errors.Is(missing, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	if names == nil {
		return nil, errNoMatch
	}
	return names, nil
}

// JoinRoles makes this, the estate's one copy of a required file, know what each role's own copy does. If it
// has no [ssh], it gets the first role's; each host is then reached as its own role says.
func (f *File) JoinRoles(copies []*File) {
	for _, each := range copies {
		for _, role := range each.Provision.Roles {
			if !slices.ContainsFunc(f.Provision.Roles, func(known provision.Role) bool { return reflect.DeepEqual(known, role) }) {
				f.Provision.Roles = append(f.Provision.Roles, role)
			}
		}
		f.Provision.RoleLedgers = slices.Compact(append(f.Provision.RoleLedgers, each.Provision.RoleLedgers...))
	}
	for _, each := range copies {
		each.Provision.Roles = f.Provision.Roles
	}
	if f.Bare() && len(copies) > 0 {
		f.SSH = copies[0].SSH
	}
}

// LedgerOn is the same for two files that keep one ledger on a host. Two accounts have two homes.
func (f *File) LedgerOn(host inventory.Host) string {
	if ledger := f.Ledger(); !strings.HasPrefix(ledger, "~/") || f.Provision.Sudo {
		return ledger
	}
	return f.Ledger() + " of " + cmp.Or(host.Target.User, f.ProvisionFlags.Then(f.SSHFor(host.Target).Flags).User(), "the usual account")
}
