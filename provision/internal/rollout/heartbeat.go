package rollout

import (
	"context"
	"sync"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/provision/internal/host"
)

// heartbeat keeps a runner alive that holds something for the rollout, and otherwise only listens.
type heartbeat struct {
	runner host.Runner
	asking sync.Mutex
	// stop returns once no more is being asked of the runner.
	stop func()
}

func startHeartbeat(ctx context.Context, runner host.Runner, every time.Duration) *heartbeat {
	ctx, cancel := context.WithCancel(ctx)
	var beating sync.WaitGroup
	b := &heartbeat{runner: runner, stop: func() {
		cancel()
		beating.Wait()
	}}
	beating.Go(func() {
		for alive := true; alive; {
			alive = parallel.Sleep(ctx, every) && b.answers()
		}
	})
	return b
}

// ask makes requests between two beats.
func (b *heartbeat) ask(requests func(host.Runner) error) error {
	b.asking.Lock()
	defer b.asking.Unlock()
	return requests(b.runner)
}

// answers reports whether the runner lives, so that what it holds is still this run's.
func (b *heartbeat) answers() bool { return b.ask(host.Runner.Heartbeat) == nil }
