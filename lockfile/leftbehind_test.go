package lockfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	lf "github.com/sub/sub/lockfile"
)

func TestWhichLedgerRivalsABlankOne(t *testing.T) {
	locked := func(generation, step string) lf.Ledger {
		return lf.Ledger{Generation: generation, Locks: map[string]lf.Lock{step: {Checksum: "another version"}}}
	}
	for name, tc := range map[string]struct {
		ledger lf.Ledger
		want   bool
	}{
		"the step has run":            {locked("g", "a"), true},
		"it was interrupted":          {lf.Ledger{Generation: "g", Turn: lf.Turn{Open: &lf.Attempt{Step: "a"}}}, true},
		"it cannot be read":           {lf.Ledger{Damage: &lf.Damage{Unreadable: true}}, true},
		"it is gone":                  {lf.Ledger{}, false},
		"it has other steps":          {locked("g", "b"), false},
		"it is of another generation": {locked("h", "a"), false},
	} {
		assert.Equal(t, tc.want, lf.LeftBehind{Ledger: &tc.ledger}.Rivals("g", []lf.Step{{Name: "a"}}), name)
	}
}

func TestALedgerThatWasLeftBehindRefusesTheHostUnlessThatIsAllowed(t *testing.T) {
	blank := &lf.Ledger{LeftBehind: &lf.LeftBehind{}}
	assert.Equal(t, lf.Moved, lf.Decide(lf.Wanted{Generation: "g", Claim: true}, blank).Reason)
	assert.True(t, lf.Decide(lf.Wanted{Generation: "g", Claim: true, AllowMoved: true}, blank).Claim)
}
