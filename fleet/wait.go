package fleet

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sub/sub/remote"
)

// newWaiter returns nil if machines that are booting are not waited for.
func (f *Fleet) newWaiter() *remote.Waiter {
	limit := cmp.Or(f.options.Wait, f.file.config.SSH.Wait)
	if limit == 0 || f.options.NoWait {
		return nil
	}
	return remote.NewWaiter(remote.WaitOptions{Limit: limit, Parallel: f.parallel(), Stop: f.options.Stop, Notify: f.announceWait})
}

func (f *Fleet) announceWait(target remote.Target, why *remote.Error, left time.Duration) {
	reason, _, _ := strings.Cut(why.Error(), "\n")
	for _, name := range f.namesOf(target) {
		f.raise(Event{Kind: Notice, Host: name, Text: fmt.Sprintf("waiting up to %s for the host: %s", left.Round(time.Second), reason)})
	}
}

// awaitHosts waits for the chosen hosts with this file's login, and does nothing else.
func (f *Fleet) awaitHosts(ctx context.Context) error {
	if f.waiter == nil {
		return nil
	}
	engine, err := f.quietEngine(programKind{stepless: true}, nil, "")
	if err == nil {
		engine.Plan(ctx) // the run itself reports a host that never came
	}
	return err
}

// adviseOnWaiting is for a host that may not have finished booting.
func (a advisor) adviseOnWaiting(failure *remote.Error) []string {
	says := func(words string) bool { return strings.Contains(strings.ToLower(failure.Error()), words) }
	switch {
	case failure.Waited > 0:
		return []string{fmt.Sprintf("it was waited for up to %s; if it needs longer to boot, raise --wait", failure.Waited)}
	case !a.waits && (says("connection refused") || says("no route to host") || says("system is booting")):
		return []string{"if it is still booting, run again with --wait 5m"}
	}
	return nil
}
