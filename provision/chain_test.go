package provision

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/hosttest"
)

func TestWhatOneCommandStarts(t *testing.T) {
	for name, tc := range map[string]struct {
		edit     func(c *StepSpec, options *Options)
		exits    []int // of c
		commands string
	}{
		"plain steps":     {func(*StepSpec, *Options) {}, nil, "a+b+c+d+e"},
		"through":         {func(_ *StepSpec, o *Options) { o.Through = "c" }, nil, "a+b+c"},
		"a retry":         {func(c *StepSpec, _ *Options) { c.Retries = 1 }, []int{1}, "a+b+c+d+e c+d+e"},
		"a reboot":        {func(c *StepSpec, _ *Options) { c.Reboot = true }, nil, "a+b+c d+e"},
		"a long script":   {func(c *StepSpec, _ *Options) { c.Script = strings.Repeat("x", 32<<10) }, nil, "a+b c+d+e"},
		"when":            {func(c *StepSpec, _ *Options) { c.When = "true" }, nil, "a+b c d+e"},
		"let":             {func(c *StepSpec, _ *Options) { c.Let = map[string]string{"x": "1"} }, nil, "a+b c d+e"},
		"parallel":        {func(c *StepSpec, _ *Options) { c.Parallel = 1 }, nil, "a+b c d+e"},
		"a fleet step":    {func(c *StepSpec, o *Options) { c.Fleet, o.Fleet = true, []inventory.Host{} }, nil, "a+b c d+e"},
		"leave to be had": {func(_ *StepSpec, o *Options) { o.MayStart = func() bool { return true } }, nil, "a b c d e"},
		"no veto":         {func(_ *StepSpec, o *Options) { o.Withhold = func(_, _, _ string) bool { return false } }, nil, "a+b+c+d+e"},
	} {
		inBubble(t, name, func(t *testing.T) {
			spec, options := specOf("a", "b", "c", "d", "e"), Options{}
			tc.edit(&spec.Steps[2], &options)
			host := &hosttest.Host{Quick: true, Exits: map[string][]int{"c": tc.exits}}
			assert.NoError(t, provisionOne(t, spec, options, host).Err)
			assert.Equal(t, tc.commands, strings.Join(host.Commands, " "))
		})
	}
}

func TestACommandThatLapsesIsFollowedByOneThatFitsThePace(t *testing.T) {
	names := make([]string, 40)
	for i := range names {
		names[i] = fmt.Sprint("s", i)
	}
	for quick, want := range map[bool][]int{true: {32, 20, 20, 10}, false: {32, 1, 1, 8, 1, 1, 1, 1, 1, 1, 8}} {
		inBubble(t, fmt.Sprint(quick), func(t *testing.T) {
			host := &hosttest.Host{Quick: quick}
			assert.Equal(t, Changed, provisionOne(t, specOf(names...), Options{}, host).Status)
			assert.Equal(t, names, host.Started)
			for i, steps := range want {
				assert.Len(t, strings.Split(host.Commands[i], "+"), steps)
			}
		})
	}
}

func TestAStopEndsAChain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stop, host := make(chan struct{}), &hosttest.Host{Quick: true}
		time.AfterFunc(15*time.Millisecond, func() { close(stop) })
		assert.Equal(t, "pending: a=ran b=ran c=pending", outline(provisionOne(t, specOf("a", "b", "c"), Options{Stop: stop}, host)))
		assert.Equal(t, "a b", host.Starts())
	})
}

func TestAChainStopsShortOfAHeldStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spec, host := specOf("a", "b"), &hosttest.Host{Quick: true, Exits: map[string][]int{"b": {1}}}
		spec.Steps[0].Repeatable = true
		assert.Equal(t, "failed: a=ran b=failed", outline(provisionOne(t, spec, Options{HoldFailures: true}, host)))
		spec.Steps[0].Script = "something else"
		assert.Equal(t, "failed: a=ran b=failed", outline(provisionOne(t, spec, Options{HoldFailures: true}, host)))
		assert.Equal(t, "a b a", host.Starts())
	})
}

func TestAHostLostInAChainSaysHowFarItMayHaveCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := &hosttest.Host{Quick: true, Cut: func(request string, _ bool) bool { return request == "AwaitStarted" }}
		result := provisionOne(t, specOf("a", "b", "c"), Options{}, host)
		assert.ErrorContains(t, result.Err, "lost while step a was under way; the host records how it ends, and whether any up to c followed at once")
		time.Sleep(hosttest.StepTime)
		assert.Equal(t, "a b c", host.Starts())
	})
}

func TestAChainHeedsTheVetoThatCameBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, asked := &hosttest.Host{Quick: true}, map[string]bool{}
		withhold := func(_, step, _ string) bool {
			tooLate := step == "b" && asked[step]
			asked[step] = true
			return step == "c" || tooLate
		}
		assert.Equal(t, "failed: a=ran b=ran c=failed", outline(provisionOne(t, specOf("a", "b", "c"), Options{Withhold: withhold}, host)))
		assert.Equal(t, []string{"a+b"}, host.Commands)
	})
}

// cutInAChain breaks the link once, before the operator has heard of any step.
func cutInAChain() *hosttest.Host {
	var once sync.Once
	return &hosttest.Host{Quick: true, Cut: func(request string, _ bool) (cut bool) {
		if request == "AwaitStarted" {
			once.Do(func() { cut = true })
		}
		return cut
	}}
}

func TestARunThatLeavesSaysHowFarAChainHasCome(t *testing.T) {
	for name, tc := range map[string]struct {
		comesBack bool
		outline   string
		warnings  []string
	}{
		"as the ledger shows": {true, "running: a=ran b=ran slow=running", nil},
		"or that it cannot know": {false, "running: a=running b=pending slow=pending",
			[]string{"the connection was lost during step a; the host records how it ends, and whether any up to slow followed at once"}},
	} {
		inBubble(t, name, func(t *testing.T) {
			host := cutInAChain()
			host.Refuse = func(login int) error {
				if login > 1 && !tc.comesBack {
					return hosttest.ErrCut
				}
				return nil
			}
			ctx, leave := context.WithTimeout(t.Context(), hosttest.StepTime*9/10)
			defer leave()
			result := engineFor(t, specOf("a", "b", "slow"), Options{Reconnect: time.Minute}, host).Provision(ctx)[0]
			assert.Equal(t, tc.outline, outline(result))
			assert.Equal(t, tc.warnings, result.Warnings)
			time.Sleep(hosttest.StepTime)
		})
	}
}

func TestTheTimeOfAnUnheardChainIsItsLastSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		took := map[string]time.Duration{}
		options := Options{Reconnect: time.Minute, Events: func(event Event) {
			if event.Kind == StepEnded {
				took[event.Step] = event.Took
			}
		}}
		assert.Equal(t, "changed: a=ran b=ran slow=ran", outline(provisionOne(t, specOf("a", "b", "slow"), options, cutInAChain())))
		assert.Less(t, took["a"]+took["b"], hosttest.StepTime/10)
		assert.GreaterOrEqual(t, took["slow"], hosttest.StepTime)
	})
}
