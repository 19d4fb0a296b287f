package lockfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Checkout is the git history of the operator's file. [Decide] asks it only about
// a step that differs from what the host last ran.
type Checkout interface {
	// Relate says how the checkout stands to a commit, which it may never have seen.
	Relate(commit string, committed time.Time) Relation
	// Definition returns the [Step.Definition] that a step had at a commit, or "".
	Definition(commit, step string) string
}

// Relation is how a checkout stands to a commit.
type Relation struct {
	Ancestry Ancestry
	// Base is the commit at which the two parted, if there is one. Since holds the
	// checkout's commits after it that may have changed a step, newest first.
	Base  string
	Since []string
}

// Ancestry is whether a checkout has a commit.
type Ancestry int

// The ancestries.
const (
	Untold   Ancestry = iota // there is too little history to say
	Contains                 // the commit, or an amendment of it, is in the checkout's history
	Precedes                 // the checkout is in the commit's history
	Diverges                 // each has what the other lacks
)

// EarlierLimit is the length of [Lock.Earlier] once it holds 50 versions.
const EarlierLimit = 50*13 - 1

func version(checksum, inputs string) string { return fmt.Sprintf("%.6s%.6s", checksum, inputs) }

// EarlierThan returns the [Lock.Earlier] of the lock that replaces l when the step runs.
func (l Lock) EarlierThan(step Step) string {
	last := version(l.Checksum, l.Inputs)
	switch {
	case !step.Repeatable:
		return ""
	case last == "" || last == version(step.Checksum, step.Inputs):
		return l.Earlier
	}
	return fmt.Sprintf("%.*s", EarlierLimit, strings.TrimSuffix(last+"+"+l.Earlier, "+"))
}

// takesBack reports whether to run a step, which differs from its last run, would
// undo a change that the file knows nothing of.
func (h History) takesBack(step Step, last Lock) bool {
	var relation Relation
	if h.Checkout != nil && last.Commit != "" {
		relation = h.Checkout.Relate(last.Commit, last.Committed)
	}
	older := !h.Committed.IsZero() && last.Committed.After(h.Committed)
	switch {
	case relation.Ancestry == Contains:
		return false
	case relation.Ancestry == Precedes || older:
		return true
	case relation.Ancestry == Untold:
		return false
	}

	// A rebase or a squash leaves the commit behind as a stale branch does. What
	// tells them apart is whether its version of the step came along.
	ranBefore := strings.Contains(last.Earlier, version(step.Checksum, step.Inputs))
	if step.Definition == "" {
		return ranBefore
	}
	at := func(commit string) string { return h.Checkout.Definition(commit, step.Name) }
	theirs := last.Definition
	if theirs == "" {
		theirs = at(last.Commit)
	}
	if theirs == step.Definition { // what differs is not in git: a secret, say, or the inventory
		return ranBefore
	}
	if !ranBefore && at(relation.Base) != step.Definition {
		return false // a version of the checkout's own
	}
	reverted := slices.ContainsFunc(append([]string{relation.Base}, relation.Since...), func(commit string) bool {
		had := at(commit)
		// If nothing says what the host's version was, any other may be it.
		return had != "" && had != step.Definition && had == cmp.Or(theirs, had)
	})
	return !reverted
}
