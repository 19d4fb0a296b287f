package remote

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
)

func TestWaiterTriesOnlyWhatABootExplainsAndOnlyOnce(t *testing.T) {
	hop := sshhop.Hop{Settings: new(sshconfig.Settings)}
	for name, test := range map[string]struct {
		failure     *Error
		least, most int
	}{
		"closed port":      {&Error{Cause: NoConnection}, 15, 30},
		"key refused":      {hop.LoginRefused([]string{"key"}, "", nil), 6, 12}, // 5 s apart
		"password refused": {hop.LoginRefused([]string{sshhop.APassword}, "", nil), 1, 1},
		"changed host key": {&Error{Cause: ChangedKey}, 1, 1},
		"unknown host key": {&Error{Cause: UnknownKey}, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				waiter, tries := NewWaiter(WaitOptions{Limit: time.Minute}), 0
				open := func(context.Context) (*Shell, error) { tries++; return nil, test.failure }
				_, err := waiter.open(t.Context(), Target{Host: "a"}, func(target Target) string { return target.Host }, open)
				require.Error(t, err)
				assert.GreaterOrEqual(t, tries, test.least)
				assert.LessOrEqual(t, tries, test.most)

				tries = 0
				_, err = waiter.open(t.Context(), Target{Host: "a", User: "other"}, func(target Target) string { return target.Host }, open)
				require.Error(t, err)
				assert.Equal(t, 1, tries)
			})
		})
	}
}
