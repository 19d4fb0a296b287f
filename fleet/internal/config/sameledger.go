package config

import (
	"path"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/option"
)

// CheckSameLedger returns a mistake if the file leads to another ledger than it did at a git ref.
func (f *File) CheckSameLedger(earlier *File, ref string) error {
	was, is := earlier.Provision, f.Provision
	table, key := "provision", "state_dir"
	switch inHome := strings.HasPrefix(is.StateDir, "~/"); {
	case len(was.Steps) == 0:
		return nil
	case earlier.Layer() != f.Layer():
		key = "layer"
	case path.Clean(was.StateDir) != path.Clean(is.StateDir):
	case inHome && was.Sudo != is.Sudo:
		key = "sudo"
	case inHome && !is.Sudo && earlier.root.Get("ssh").Text("user") != f.root.Get("ssh").Text("user"):
		table, key = "ssh", "user"
	default:
		return nil
	}
	place := f.root.Get("provision")
	if changed := f.root.Get(table).Get(key); changed.Written() {
		place = changed
	}
	return document.Errorf(place.At, "%s has changed since %s, and with it the ledger's folder, so a host that was built before would read as blank\n"+
		"undo that; or move each host's ledger from %s, and check again with%s", key, ref, was.StateDir, option.Allow.With("moved"))
}
