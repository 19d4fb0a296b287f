package faults

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/test/internal/harness"
)

// once is a step that writes its name in the journal, and then runs its script.
func once(name, script string) provision.StepSpec {
	return provision.StepSpec{Name: name, Script: "echo $SUB_STEP >>journal\n" + script}
}

// gate holds a step until the test writes ~/go.
const gate = "until [ -e go ] || [ ! -e journal ]; do sleep 0.02; done\n"

// operator is one run of sub.
type operator struct {
	*host
	provision.Options
	generation string
	steps      []provision.StepSpec

	stop  chan struct{}      // the first Ctrl-C
	leave context.CancelFunc // the second
	ended chan provision.Result

	mutex                   sync.Mutex
	events, output, notices strings.Builder
}

func (h *host) operator(steps ...provision.StepSpec) *operator {
	o := &operator{host: h, generation: "g1", steps: steps, stop: make(chan struct{}), ended: make(chan provision.Result, 1)}
	o.Options = provision.Options{Parallel: 1, Reconnect: harness.Patience, Operator: "ann", Stop: o.stop, Events: o.record}
	return o
}

func (o *operator) record(event provision.Event) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	switch event.Kind {
	case provision.StepBegan:
		fmt.Fprintf(&o.events, "<%s", event.Step)
	case provision.StepEnded:
		fmt.Fprintf(&o.events, "%s>", strings.TrimRight(" "+event.Text, " "))
	case provision.StepOutput:
		o.output.Write(event.Output)
	case provision.Notice:
		fmt.Fprintln(&o.notices, event.Text)
	}
}

func (o *operator) awaitText(in *strings.Builder, text string) {
	o.t.Helper()
	harness.Await(o.t, "the event "+text, func() bool {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		return strings.Contains(in.String(), text)
	})
}

type command func(*provision.Engine, context.Context) []provision.Result

var (
	build command = (*provision.Engine).Provision
	plan  command = (*provision.Engine).Plan
)

func resolve(how provision.Resolution) command {
	return func(e *provision.Engine, ctx context.Context) []provision.Result { return e.Resolve(ctx, how) }
}

func adopt(from string) command {
	return func(e *provision.Engine, ctx context.Context) []provision.Result {
		return e.Adopt(ctx, from, func(string) bool { return true })
	}
}

func (o *operator) start(work command) *operator {
	program, err := provision.Compile(provision.Spec{Generation: o.generation, Claim: true, StateDir: o.ledger, RebootCommand: "reboot", RebootTimeout: harness.Patience, Steps: o.steps})
	require.NoError(o.t, err)
	dialer := o.dialer()
	o.Dialer = dialer
	engine, err := provision.NewEngine(program, []inventory.Host{o.target}, o.Options)
	require.NoError(o.t, err)
	ctx, cancel := context.WithCancel(o.t.Context())
	o.leave = cancel
	go func() {
		defer dialer.Close()
		o.ended <- work(engine, ctx)[0]
	}()
	return o
}

// outcome is a result, with its summary as in "refused interrupted: a=done b=interrupted".
type outcome struct {
	provision.Result
	summary string
}

func (o *operator) wait() outcome {
	o.t.Helper()
	select {
	case result := <-o.ended:
		summary := strings.TrimSpace(fmt.Sprint(result.Status, " ", result.Reason)) + ":"
		for _, step := range result.Steps {
			summary += fmt.Sprint(" ", step.Name, "=", step.Status)
		}
		if problem, ok := result.Err.(*provision.Problem); ok { //nolint:errorlint // it is replaced, so it must be the outermost
			opened, masker := *problem, mask.New(nil)
			opened.Message, opened.Detail = masker.Text(problem.Message), masker.Text(problem.Detail)
			result.Err = &opened
		}
		return outcome{result, summary}
	case <-time.After(harness.Patience):
		require.FailNow(o.t, "the run does not end")
		return outcome{}
	}
}

func (o *operator) expect(summary string) outcome {
	o.t.Helper()
	got := o.wait()
	require.Equal(o.t, summary, got.summary, "error: %v", got.Err)
	return got
}

// run starts an operator with no special options.
func (h *host) run(work command, steps ...provision.StepSpec) *operator {
	return h.operator(steps...).start(work)
}

// settled returns the plan once no turn is alive.
func (h *host) settled(generation string, steps ...provision.StepSpec) (found outcome) {
	harness.Await(h.t, "the turn to end", func() bool {
		o := h.operator(steps...)
		o.generation = generation
		found = o.start(plan).wait()
		return found.Status != provision.Running
	})
	return found
}
