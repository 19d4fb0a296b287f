package inventory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/sub/sub/internal/value"
)

// FromOther takes the hosts that another file manages, with their groups, vars and way of logging in.
type FromOther struct {
	// Path is that file's, from this one's folder, and ID is the same for every path to it.
	Path, ID string
	// Stages and WrittenVars are that file's, for Written.
	Stages      []Stage
	WrittenVars Vars

	Vars   Vars
	Groups []string
	Places Places
	// Unmanaged is as in Host.
	Unmanaged bool
}

// Borrowed is what another file has found.
type Borrowed struct {
	*Inventory
	// Defaults are its [vars].
	Defaults Vars
	// Via names its way of logging in.
	Via string
}

// Type implements Stage.
func (FromOther) Type() string { return "gen/sub" }

func (g FromOther) source() source {
	return source{name: g.Path, vars: g.Vars, groups: g.Groups, places: g.Places, unmanaged: g.Unmanaged}
}

func (g FromOther) generate(ctx context.Context, options Options, to sink) error {
	other, err := options.Other(ctx, g.ID)
	if err != nil {
		return err
	}
	borrow := func(host Host) Host {
		host.Target.Via, host.inherited = cmp.Or(host.Target.Via, other.Via), host.defaults(other.Defaults)
		return host
	}
	for _, out := range other.ProbedOut {
		out.Host = borrow(out.Host)
		to.lose(out)
	}
	for _, host := range other.Hosts {
		if host.Unmanaged {
			continue
		} else if err := to.add(entry{Host: borrow(host)}); err != nil {
			return fmt.Errorf("%s: %w", g.Path, err)
		}
	}
	return nil
}

// defaults returns what lies under the host's own vars, given its file's [vars]. Those are meant for the steps
// of a host that the file manages, so they win there. A host that is only read is as its own file has it.
func (h Host) defaults(own Vars) Vars {
	if len(h.inherited) == 0 {
		return own
	}
	weaker, stronger := h.inherited, own
	if h.Unmanaged {
		weaker, stronger = own, h.inherited
	}
	merged := Vars{}
	maps.Copy(merged, weaker)
	maps.Copy(merged, stronger)
	return merged
}

// JoinedWith returns the host with what another file says of it too. A file that only reads a host has no say beside one that manages it.
func (h Host) JoinedWith(other Host) Host {
	if h.Unmanaged && !other.Unmanaged {
		other.Name = h.Name
		return other
	} else if other.Unmanaged && !h.Unmanaged {
		return h
	}
	h.Vars, h.inherited = joinVars(h.Name, h.Vars, other.Vars), joinVars(h.Name, h.inherited, other.inherited)
	h.Groups = joinGroups(h.Groups, other.Groups)
	return h
}

// joinVars is for two files that have one host. A var on which they disagree cannot be read.
func joinVars(host string, first, second Vars) Vars {
	if len(first) == 0 || len(second) == 0 {
		return first.Under(second)
	}
	both := maps.Clone(first)
	for name, each := range second {
		if earlier, has := first[name]; has && !agree(earlier, each) {
			each = value.Broken{Why: fmt.Sprintf("%s comes from two files, which disagree on its var %s; make them agree, or rename one", host, name)}
		}
		both[name] = each
	}
	return both
}

// readOther is Written.Read for the hosts of another file.
func (w *Written) readOther(stage FromOther, files Files) {
	var other Written
	other.Read(stage.Stages, func(name string) map[string]string {
		if filepath.IsAbs(name) || strings.HasPrefix(name, "~/") {
			return files(name)
		}
		return files(filepath.Join(filepath.Dir(stage.Path), name))
	})
	for name, mentions := range other.mentions {
		w.mentions[name] = append(append(w.mentions[name], mentions...), mention{vars: []Vars{stage.Vars, stage.WrittenVars}, groups: stage.Groups})
	}
}
