package host

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/program"
)

func TestWhatALedgerLacksOfARequirement(t *testing.T) {
	required, err := program.Compile(program.Spec{Generation: "g", Steps: []program.StepSpec{
		{Name: "a", Script: "true", Reboot: true, Accepts: []string{"0123456789ab"}}, {Name: "again", Script: "true", Repeatable: true},
		{Name: "maybe", Script: "true", Repeatable: true, When: "false"},
	}})
	require.NoError(t, err)
	sum := required.Identities()[0].Checksum
	type ledger = lockfile.Ledger
	for name, c := range map[string]struct {
		change func(*ledger)
		why    string
	}{
		"a repeatable step that has succeeded before is left": {func(*ledger) {}, ""},
		"it has gone further":       {func(l *ledger) { l.Locks["later"] = lockfile.Lock{} }, ""},
		"an accepted version":       {func(l *ledger) { l.Locks["a"] = lockfile.Lock{Checksum: "0123456789abc"} }, ""},
		"a rollout is under way":    {func(l *ledger) { l.Mark, l.Turn.Alive = &lockfile.Holder{Alive: true, Run: "r"}, true }, ""},
		"blank":                     {func(l *ledger) { *l = ledger{} }, "this host lacks its steps: a"},
		"still running":             {func(l *ledger) { l.Locks, l.Turn.Alive = nil, true }, "a run of it is under way here, and has yet to finish: a"},
		"edited, under a live turn": {func(l *ledger) { l.Locks["a"], l.Turn.Alive = lockfile.Lock{Checksum: "f"}, true }, "its step a has been edited since it ran here"},
		"not yet rebooted":          {func(l *ledger) { l.Boot = "first" }, "a reboot is owed after its step a"},
		"half adopted":              {func(l *ledger) { l.Turn.Adoption = &lockfile.Adoption{Generation: "g"} }, "its adoption did not finish here"},
	} {
		found := ledger{Generation: "g", Boot: "second", Locks: map[string]lockfile.Lock{"a": {Checksum: sum, Reboot: true, Boot: "first"}}}
		c.change(&found)
		_, why := whyUnmet(required, found, map[string]bool{"again": true})
		assert.Equal(t, c.why, why, name)
	}
	_, why := whyUnmet(required, ledger{Generation: "g", Locks: map[string]lockfile.Lock{"a": {Checksum: sum}}}, nil)
	assert.Equal(t, "this host lacks its steps: again", why)
}
