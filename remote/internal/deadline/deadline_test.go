package deadline

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhenADeadlinePasses(t *testing.T) {
	pause := func(d *Deadline) {
		defer d.Pause()()
		time.Sleep(time.Hour)
	}
	for name, test := range map[string]struct {
		meanwhile func(*Deadline) *Deadline
		ends      time.Duration
		passed    bool
	}{
		"left alone":   {func(d *Deadline) *Deadline { return d }, time.Minute, true},
		"stopped":      {func(d *Deadline) *Deadline { d.Stop(); return d }, time.Second, false},
		"paused twice": {func(d *Deadline) *Deadline { pause(d); pause(d); return d }, 2*time.Hour + time.Minute, true},
		"its remainder": {func(d *Deadline) *Deadline {
			defer d.Stop()
			pause(d)
			return d.Remainder(context.Background())
		}, time.Hour + time.Minute, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began, limit := time.Now(), New(t.Context(), time.Minute)
				time.Sleep(time.Second)
				limit = test.meanwhile(limit)
				<-limit.Context().Done()
				assert.Equal(t, test.ends, time.Since(began))
				assert.Equal(t, test.passed, limit.Passed())
				assert.Equal(t, time.Minute, limit.Length())
			})
		})
	}
}
