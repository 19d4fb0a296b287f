package parallel

import (
	"context"
	"sync"
)

type slotsKey struct{}

// Take puts a token into slots, once there is room. If ctx ends first, it returns the cause.
func Take(ctx context.Context, slots chan<- struct{}) error {
	select {
	case slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Holding returns a context for work that has put a token into slots, so that
// Aside can find them.
func Holding(ctx context.Context, slots chan struct{}) context.Context {
	return context.WithValue(ctx, slotsKey{}, slots)
}

// Aside lends out the slot that the work holds, if it holds one, until back is called.
func Aside(ctx context.Context) (back func()) {
	slots, held := ctx.Value(slotsKey{}).(chan struct{})
	if !held {
		return func() {}
	}
	<-slots
	return func() { slots <- struct{}{} }
}

// MapInSlots is Map for work that may step Aside, which lets the next item start.
// A lone item is worked on in the caller's own slot.
func MapInSlots[Item, Result any](ctx context.Context, limit int, items []Item, work func(context.Context, Item) Result) []Result {
	if len(items) == 1 {
		return []Result{work(ctx, items[0])}
	}
	results, slots := make([]Result, len(items)), make(chan struct{}, max(limit, 1))
	ctx = Holding(ctx, slots)
	var working sync.WaitGroup
	for i, item := range items {
		slots <- struct{}{}
		working.Go(func() {
			defer func() { <-slots }()
			results[i] = work(ctx, item)
		})
	}
	working.Wait()
	return results
}
