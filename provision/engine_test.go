package provision

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/hosttest"
	"github.com/sub/sub/remote"
)

func specOf(names ...string) Spec {
	spec := Spec{Generation: "g", Claim: true, RebootTimeout: 10 * time.Minute}
	for _, name := range names {
		spec.Steps = append(spec.Steps, StepSpec{Name: name, Script: "do " + name})
	}
	return spec
}

// engineFor names the hosts by their indexes.
func engineFor(t *testing.T, spec Spec, options Options, hosts ...*hosttest.Host) *Engine {
	t.Helper()
	program, err := Compile(spec)
	require.NoError(t, err)
	listed := make([]inventory.Host, len(hosts))
	for i := range listed {
		listed[i] = inventory.Host{Name: strconv.Itoa(i), Target: remote.Target{Port: i}}
	}
	options.Dialer, err = remote.NewDialer(remote.Options{Confined: true})
	require.NoError(t, err)
	t.Cleanup(options.Dialer.Close)
	engine, err := NewEngine(program, listed, options)
	require.NoError(t, err)
	logInWith(engine, func(ctx context.Context, target remote.Target) (hostRunner, error) {
		return hosts[target.Port].Login(ctx)
	})
	return engine
}

func provisionOne(t *testing.T, spec Spec, options Options, host *hosttest.Host) Result {
	t.Helper()
	return engineFor(t, spec, options, host).Provision(t.Context())[0]
}

// outline is such as "failed: a=ran b=failed".
func outline(result Result) string {
	text := string(result.Status)
	if result.Reason != "" {
		text += " " + string(result.Reason)
	}
	text += ":"
	for _, step := range result.Steps {
		text += fmt.Sprintf(" %s=%s", step.Name, step.Status)
	}
	return text
}

// inBubble is t.Run with synctest's clock, by which waiting takes no time.
func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestTheLedgerDecidesWhatRuns(t *testing.T) {
	edited, other := specOf("a", "b"), specOf("a", "b")
	edited.Steps[0].Script, other.Generation = "something else", "h"
	for name, tc := range map[string]struct {
		spec         Spec
		options      Options
		want, starts string
	}{
		"the same file":      {specOf("a", "b"), Options{}, "ok: a=done b=done", "a b"},
		"a step appended":    {specOf("a", "b", "c"), Options{}, "changed: a=done b=done c=ran", "a b c"},
		"through":            {specOf("a", "b", "c", "d"), Options{Through: "c"}, "changed: a=done b=done c=ran d=pending", "a b c"},
		"a step edited":      {edited, Options{}, "refused edited: a=done b=done", "a b"},
		"a step removed":     {specOf("a"), Options{}, "refused ahead: a=done", "a b"},
		"a step inserted":    {specOf("a", "c", "b"), Options{}, "refused out-of-order: a=done c=pending b=done", "a b"},
		"inserted, allowed":  {specOf("a", "c", "b"), Options{AllowOutOfOrder: true}, "changed: a=done c=ran b=done", "a b c"},
		"another generation": {other, Options{}, "skipped other-generation:", "a b"},
	} {
		inBubble(t, name, func(t *testing.T) {
			host := &hosttest.Host{}
			require.Equal(t, "changed: a=ran b=ran", outline(provisionOne(t, specOf("a", "b"), Options{}, host)))
			assert.Equal(t, tc.want, outline(provisionOne(t, tc.spec, tc.options, host)))
			assert.Equal(t, tc.starts, host.Starts())
		})
	}
}

func TestOnlyAFailureIsTriedAgain(t *testing.T) {
	for name, tc := range map[string]struct {
		retries               int
		exits                 []int
		want, starts, message string
	}{
		"no retries":       {0, []int{3}, "failed: a=failed b=pending", "a", "step a exited with status 3"},
		"enough retries":   {2, []int{3, 3}, "changed: a=ran b=ran", "a a a b", ""},
		"too few":          {1, []int{3, 4}, "failed: a=failed b=pending", "a a", "step a exited with status 4 (try 2 of 2)"},
		"killed, not over": {5, []int{137}, "refused interrupted: a=interrupted b=pending", "a", "nobody knows how far it got"},
	} {
		inBubble(t, name, func(t *testing.T) {
			spec, host := specOf("a", "b"), &hosttest.Host{Exits: map[string][]int{"a": tc.exits}}
			spec.Steps[0].Retries = tc.retries
			result := provisionOne(t, spec, Options{}, host)
			assert.Equal(t, tc.want, outline(result))
			assert.Equal(t, tc.starts, host.Starts())
			if tc.message != "" {
				assert.ErrorContains(t, result.Err, tc.message)
			}
		})
	}
}

func TestACutAtAnyRequestRepeatsAndLosesNothing(t *testing.T) {
	spec := specOf("a", "b", "c", "d", "e")
	spec.Steps[1].Retries, spec.Steps[2].Reboot = 1, true
	for _, quick := range []bool{false, true} {
		// The first two moments are before the host has answered, when it is not waited for.
		for moment, reached := 3, true; reached; moment++ {
			reached = false
			inBubble(t, fmt.Sprint(quick, moment), func(t *testing.T) {
				count := 0
				host := &hosttest.Host{Quick: quick, Exits: map[string][]int{"b": {1}}, Cut: func(string, bool) bool {
					count++
					return count == moment
				}}
				assert.Equal(t, "changed: a=ran b=ran c=ran d=ran e=ran", outline(provisionOne(t, spec, Options{Reconnect: time.Minute}, host)))
				assert.Equal(t, "a b b c d e", host.Starts())
				assert.Equal(t, 1, host.Boots)
				reached = count >= moment
			})
		}
	}
}

func TestHowLongAHostIsWaitedFor(t *testing.T) {
	down := &remote.Error{Cause: remote.NoConnection, Message: "connect: no route"}
	for name, tc := range map[string]struct {
		from        int // the first login to fail
		with        *remote.Error
		want        string
		least, most time.Duration
	}{
		"one that never answered": {1, down, "unreachable:", 0, 0},
		"one that was lost":       {2, down, "unreachable: a=running", time.Minute, time.Minute + 5*time.Second},
		"one that refuses us":     {2, &remote.Error{Cause: remote.LoginRefused}, "unreachable: a=running", 0, time.Second},
	} {
		inBubble(t, name, func(t *testing.T) {
			host := &hosttest.Host{Cut: func(request string, _ bool) bool { return request == "AwaitStarted" }}
			host.Refuse = func(login int) error {
				if login >= tc.from {
					return tc.with
				}
				return nil
			}
			began := time.Now()
			assert.Equal(t, tc.want, outline(provisionOne(t, specOf("a"), Options{Reconnect: time.Minute}, host)))
			assert.WithinRange(t, time.Now(), began.Add(tc.least), began.Add(tc.most))
		})
	}
}

func TestARebootingHostThatRefusesIsLeftAloneForFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spec := specOf("a")
		spec.Steps[0].Reboot = true
		var tries []time.Time
		host := &hosttest.Host{}
		host.Refuse = func(int) error {
			if host.Boots == 0 {
				return nil
			} else if tries = append(tries, time.Now()); len(tries) > 1 {
				return nil
			}
			return &remote.Error{Cause: remote.LoginRefused}
		}
		assert.Equal(t, "changed: a=ran", outline(provisionOne(t, spec, Options{}, host)))
		assert.WithinRange(t, tries[1], tries[0].Add(5*time.Second), tries[0].Add(8*time.Second))
	})
}

func TestAStopLetsTheStepFinishAndStartsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stop, first, second := make(chan struct{}), &hosttest.Host{}, &hosttest.Host{}
		time.AfterFunc(hosttest.StepTime/2, func() { close(stop) })
		results := engineFor(t, specOf("a", "b"), Options{Stop: stop}, first, second).Provision(t.Context())
		assert.Equal(t, "pending: a=ran b=pending", outline(results[0]))
		assert.Equal(t, "not-started:", outline(results[1]))
		assert.Equal(t, "a", first.Starts()+second.Starts())
	})
}

func TestRacingOperatorsShareAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := &hosttest.Host{Exits: map[string][]int{"b": {1}}}
		engine := engineFor(t, specOf("a", "b"), Options{}, host)
		var racers sync.WaitGroup
		for range 5 {
			racers.Go(func() { assert.ErrorContains(t, engine.Provision(t.Context())[0].Err, "step b exited with status 1") })
		}
		racers.Wait()
		assert.Equal(t, "a b", host.Starts())
	})
}

func TestResolveSettlesAnInterruptedStep(t *testing.T) {
	for name, tc := range map[string]struct {
		resolution Resolution
		status     Status
		starts     string
	}{"retry": {Retry, Changed, "a a b"}, "done": {Done, Changed, "a b"}} {
		inBubble(t, name, func(t *testing.T) {
			host := &hosttest.Host{Exits: map[string][]int{"a": {137}}}
			engine := engineFor(t, specOf("a", "b"), Options{}, host)
			require.Equal(t, lockfile.Interrupted, engine.Provision(t.Context())[0].Reason)
			assert.Equal(t, tc.status, engine.Resolve(t.Context(), tc.resolution)[0].Status)
			engine.Provision(t.Context())
			assert.Equal(t, tc.starts, host.Starts())
		})
	}
}

func logInWith(engine *Engine, login loginFunc) {
	engine.login = func(*remote.Dialer, Spec) loginFunc { return login }
}
