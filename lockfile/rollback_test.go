package lockfile

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// fixedCheckout has the same text at every commit, and these values.
type fixedCheckout struct {
	ancestry Ancestry
	values   map[string]string
	err      error
}

func (c fixedCheckout) Relate(string, time.Time) Relation {
	return Relation{Ancestry: c.ancestry, Base: "base", Since: []string{"since"}}
}
func (c fixedCheckout) Definition(string, string) string { return "text" }
func (c fixedCheckout) Err() error                       { return c.err }
func (c fixedCheckout) Tracked(commit, _, _ string) Tracked {
	return Tracked{"text", c.values[commit]}
}

func TestWhatTakesAStepBack(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2024, 1, n, 0, 0, 0, 0, time.UTC) }
	step := Step{Checksum: "cccccc", Inputs: "111111", Definition: "text"}
	last := Lock{Checksum: "cccccc", Inputs: "222222", Commit: "theirs", Committed: day(2), Definition: "text"}
	ranBefore, noCommit, tracked := last, last, last
	ranBefore.Earlier, tracked.Tracked = "cccccc111111", Tracked{"text", "2"}
	noCommit.Earlier, noCommit.Commit, noCommit.Committed = ranBefore.Earlier, "", time.Time{}
	checkout := func(c fixedCheckout) Wanted { return Wanted{Committed: day(3), Checkout: c} }
	branch := func(base, since, theirs string) Wanted {
		return checkout(fixedCheckout{Diverges, map[string]string{WorkingTree: "1", "base": base, "since": since, "theirs": theirs}, nil})
	}
	for name, tc := range map[string]struct {
		Wanted
		last Lock
		want bool
	}{
		"a folder, with a new version":       {Wanted{}, last, false},
		"a folder, with an earlier one":      {Wanted{}, ranBefore, true},
		"a folder, after a folder":           {Wanted{}, noCommit, false},
		"a later revision":                   {Wanted{Committed: day(3)}, ranBefore, false},
		"an earlier revision":                {Wanted{Committed: day(1)}, last, true},
		"a checkout, after a revision":       {checkout(fixedCheckout{ancestry: Dated}), ranBefore, false},
		"a shallow clone":                    {checkout(fixedCheckout{ancestry: Untold}), ranBefore, true},
		"a failure of git":                   {checkout(fixedCheckout{err: errors.New("no")}), last, true},
		"the values of the merge base":       {branch("1", "1", ""), tracked, true},
		"values of its own":                  {branch("0", "1", ""), tracked, false},
		"values that it has taken back":      {branch("1", "2", ""), tracked, false},
		"a lock without values":              {branch("1", "1", ""), last, false},
		"and with a commit that was fetched": {branch("1", "1", "2"), last, true},
	} {
		assert.Equal(t, tc.want, tc.takesBack(step, tc.last), name)
	}
}
