package lockfile

import (
	"path"
	"slices"
)

// LeftBehind is a ledger in another folder than that which a file now names.
type LeftBehind struct {
	Dir string
	*Ledger
}

// Layer returns the name of the layer whose ledger is in dir, or "" for a host's main one.
func Layer(dir string) string {
	if parent, name := path.Split(path.Clean(dir)); path.Base(parent) == "layers" {
		return name
	}
	return ""
}

// Closed reports whether the account could not see which steps it has.
func (b LeftBehind) Closed() bool { return b.Damage != nil && b.Damage.Unreadable }

// Rivals reports whether any of the steps has run in this ledger, or may have, though the one in dir is blank.
// Without steps, any counts. Two layers may have generations and steps of one name, so there a checksum must agree.
func (b LeftBehind) Rivals(dir, generation string, steps []Step) bool {
	sameLayer := Layer(b.Dir) == Layer(dir)
	switch {
	case b.Generation != generation && (b.Generation != "" || !b.Closed()):
		return false
	case sameLayer && (b.Closed() || len(steps) == 0 && len(b.Locks) > 0):
		return true
	}
	return slices.ContainsFunc(steps, func(step Step) bool {
		lock, ran := b.Locks[step.Name]
		if open := b.Turn.Open; open != nil && open.Step == step.Name {
			lock, ran = open.Lock, true
		}
		return ran && (sameLayer || lock.Checksum == step.Checksum || step.Accepted(lock.Checksum))
	})
}
