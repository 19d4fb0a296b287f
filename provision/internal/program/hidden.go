package program

import (
	"maps"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/param"
)

// Hidden is what the caller has been given by somebody who may want it kept private, and who can show it
// themselves. Results name it, and quote neither it nor what is made of it. Unlike a secret, it changes nothing on a host.
type Hidden struct {
	Vars []string
	// Steps is for the steps' own text: scripts, settings and inline contents.
	Steps bool
}

// HidesText reports whether the steps' own text is hidden.
func (b *Binding) HidesText() bool { return b.inputs.Hidden.Steps }

// HidesValue reports whether that of a step's var, let or param may not be shown.
func (b *Binding) HidesValue(s *Step, name string) bool {
	isDerived := s.Let[name] != "" || slices.Contains(param.Names(s.Params), name)
	return b.HidesText() || slices.Contains(b.inputs.Hidden.Vars, name) || isDerived && len(b.inputs.Hidden.Vars) > 0
}

// ReadsHidden reports whether a step's script or probe may print what is hidden.
func (b *Binding) ReadsHidden(s *Step) bool {
	return b.HidesText() || slices.ContainsFunc(b.inputs.Hidden.Vars, s.readsVar)
}

// HidesPaths reports whether some of a step's files may have a hidden value in their paths.
func (b *Binding) HidesPaths(s *Step) bool {
	hidden := b.inputs.Hidden
	return len(s.varying) > 0 && (slices.ContainsFunc(hidden.Vars, s.readsVar) || hidden.Steps && len(s.With)+len(s.Let) > 0)
}

// DependsOnHidden reports whether a file is hidden, or comes out otherwise without what is.
func (b *Binding) DependsOnHidden(s *Step, u *Upload) bool {
	hidden := b.inputs.Hidden
	switch {
	case u.inline != nil && hidden.Steps:
		return true
	case !u.Template || u.Secret != "" || len(hidden.Vars) == 0 && !hidden.Steps:
		return false
	case u.item != nil:
		return true
	}
	host := b.hostFor(s)
	host.Vars = maps.Clone(host.Vars)
	maps.DeleteFunc(host.Vars, func(name string, _ any) bool {
		return slices.Contains(hidden.Vars, name) || s.Let[name] != "" || slices.Contains(param.Names(s.Params), name)
	})
	shown, err := b.rendererWithoutHidden().render(u, host, b.secretsOf(s), nil)
	return err != nil || shown.Hash != b.rendered[u].Hash
}

func (b *binder) newRendererWithoutHidden() *renderer {
	return newRenderer(lists.Map(b.inputs.Fleet, func(host inventory.Host) inventory.Host { return withoutVars(host, b.inputs.Hidden.Vars) }), b.inputs.Done)
}
