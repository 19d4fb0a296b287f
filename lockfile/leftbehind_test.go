package lockfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	lf "github.com/sub/sub/lockfile"
)

func TestWhichLedgerRivalsABlankOne(t *testing.T) {
	const sameLayer, otherLayer = "/root/.sub", "/var/lib/sub/layers/base"
	locked := func(generation, step, checksum string) lf.Ledger {
		return lf.Ledger{Generation: generation, Locks: map[string]lf.Lock{step: {Checksum: checksum}}}
	}
	closed := lf.Ledger{Damage: &lf.Damage{Unreadable: true}}
	for name, tc := range map[string]struct {
		dir    string
		ledger lf.Ledger
		want   bool
	}{
		"the step has run":              {sameLayer, locked("g", "a", "11"), true},
		"another version has":           {sameLayer, locked("g", "a", "22"), true},
		"it was interrupted":            {sameLayer, lf.Ledger{Generation: "g", Turn: lf.Turn{Open: &lf.Attempt{Step: "a"}}}, true},
		"it cannot be read":             {sameLayer, closed, true},
		"it is gone":                    {sameLayer, lf.Ledger{}, false},
		"it has other steps":            {sameLayer, locked("g", "b", "11"), false},
		"it is of another generation":   {sameLayer, locked("h", "a", "11"), false},
		"a layer has the step":          {otherLayer, locked("g", "a", "11"), true},
		"a layer has one that it takes": {otherLayer, locked("g", "a", "33"), true},
		"a layer has only its name":     {otherLayer, locked("g", "a", "22"), false},
		"a layer cannot be read":        {otherLayer, closed, false},
	} {
		t.Run(name, func(t *testing.T) {
			other := lf.LeftBehind{Dir: tc.dir, Ledger: &tc.ledger}
			assert.Equal(t, tc.want, other.Rivals("/var/lib/sub", "g", []lf.Step{{Name: "a", Checksum: "11", Accepts: []string{"33"}}}))
		})
	}
}

func TestALedgerThatWasLeftBehindRefusesTheHostUnlessThatIsAllowed(t *testing.T) {
	blank := &lf.Ledger{LeftBehind: &lf.LeftBehind{}}
	assert.Equal(t, lf.Moved, lf.Decide(lf.History{Generation: "g", Claim: true}, blank).Reason)
	assert.True(t, lf.Decide(lf.History{Generation: "g", Claim: true, AllowMoved: true}, blank).Claim)
}
