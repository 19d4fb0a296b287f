package transport

import (
	"context"
	"errors"
	"time"

	"github.com/sub/sub/internal/backoff"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
)

// RetryWhileDropped calls try, and again for as long as the server drops the
// connection before the login. All the tries share one deadline.
func RetryWhileDropped[Result any](ctx context.Context, timeout time.Duration, try func(*deadline.Deadline) (Result, error)) (Result, error) {
	pauses := backoff.Pauses{First: 50 * time.Millisecond, Longest: time.Second}
	limit := deadline.New(ctx, timeout)
	defer limit.Stop()
	var dropped *hosterr.Error
	for failures := 0; ; failures++ {
		result, err := try(limit)
		failure, ok := errors.AsType[*hosterr.Error](err)
		if ok && hosterr.Dropped(failure) && parallel.Sleep(limit.Context(), backoff.Jittered(pauses.After(failures))) {
			dropped = failure
			continue
		}
		if ok && dropped != nil && limit.Passed() { // the last try was only cut short
			err = dropped
		}
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return result, err
	}
}
