package operator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/lockfile"
)

func TestOneDenialStopsTheWholeRun(t *testing.T) {
	allowed := true
	by := New(Options{MayStart: func() bool { return allowed }})
	defer by.Close()
	require.NoError(t, by.MayStart())
	assert.False(t, by.Stopped())

	allowed = false
	assert.ErrorIs(t, by.MayStart(), ErrStopped)
	allowed = true
	assert.True(t, by.Stopped())
	assert.ErrorIs(t, by.MayStart(), ErrDenied)
}

func TestATurnFollowsTheLastAndSaysWhoTakesIt(t *testing.T) {
	by := New(Options{Name: "ci", Commit: "abc", Note: "ticket", Patience: time.Minute, Dirty: func() *bool { return new(true) }})
	turn := by.TurnAfter(&lockfile.Ledger{Turn: lockfile.Turn{Number: 7}, TornLock: "half"})
	assert.Equal(t, 8, turn.Number)
	assert.Equal(t, "half", turn.TornLock)
	assert.Equal(t, lockfile.About{Operator: "ci", Commit: "abc", Note: "ticket", Dirty: new(true)}, turn.About)
	assert.Equal(t, by.Run, turn.Holder.Run)
	assert.NotEqual(t, by.Run, New(Options{}).Run)
}
