package parallel

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestMapKeepsTheOrderAndTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int64
		began := time.Now()
		doubled := Map(2, []int{4, 1, 2, 1}, func(seconds int) int {
			assert.LessOrEqual(t, running.Add(1), int64(2))
			defer running.Add(-1)
			time.Sleep(time.Duration(seconds) * time.Second)
			return 2 * seconds
		})
		assert.Equal(t, []int{8, 2, 4, 2}, doubled)
		assert.Equal(t, 4*time.Second, time.Since(began), "a slow item holds up no other")
	})
}

func TestAStopEndsASleep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stop, cause := make(chan struct{}), errors.New("stopped")
		ctx, cancel := Until(t.Context(), stop, cause)
		defer cancel()
		time.AfterFunc(time.Minute, func() { close(stop) })
		assert.True(t, Sleep(ctx, time.Second))
		assert.False(t, Closed(stop))
		assert.False(t, Sleep(ctx, time.Hour))
		assert.True(t, Closed(stop))
		assert.Equal(t, cause, context.Cause(ctx))
	})
}
