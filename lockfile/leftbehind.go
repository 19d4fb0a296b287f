package lockfile

import (
	"slices"
)

// LeftBehind is a ledger in another folder than that which a file now names.
type LeftBehind struct {
	Dir string
	*Ledger
}

// Closed reports whether the account could not see which steps it has.
func (b LeftBehind) Closed() bool { return b.Damage != nil && b.Damage.Unreadable }

// Rivals reports whether any of a generation's steps, in any version, has run in this ledger, or may have.
// Without steps, any counts.
func (b LeftBehind) Rivals(generation string, steps []Step) bool {
	switch {
	case b.Generation != generation && (b.Generation != "" || !b.Closed()):
		return false
	case b.Closed() || len(steps) == 0 && len(b.Locks) > 0:
		return true
	}
	return slices.ContainsFunc(steps, func(step Step) bool {
		_, locked := b.Locks[step.Name]
		return locked || b.Turn.Open != nil && b.Turn.Open.Step == step.Name
	})
}

// HasBegunOnce reports whether a once-step of that name has really run under the ledger, or may have.
func (l *Ledger) HasBegunOnce(step string) bool {
	if lock, locked := l.Locks[step]; locked {
		return !lock.Repeatable && !lock.Skipped
	}
	return l.Turn.Open != nil && l.Turn.Open.Step == step && !l.Turn.Open.Lock.Repeatable
}

// IsUnrelatedTo reports whether two ledgers are plainly those of two files: each has locks, and no step is in both.
func (l *Ledger) IsUnrelatedTo(other *Ledger) bool {
	for name := range l.Locks {
		if _, shared := other.Locks[name]; shared {
			return false
		}
	}
	return len(l.Locks) > 0 && len(other.Locks) > 0
}
