package provision

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/hosttest"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// memoryCluster is hosts that are named by their indexes, and have these facts: key
// is there once step "keygen" is locked, member once "init" or "join" is, and primary as the test says.
type memoryCluster struct {
	t       *testing.T
	hosts   []*hosttest.Host
	primary int

	mu    sync.Mutex
	asked []string // the hosts that facts were asked of
}

func newCluster(t *testing.T, size int) *memoryCluster {
	t.Helper()
	c := &memoryCluster{t: t}
	for range size {
		c.hosts = append(c.hosts, &hosttest.Host{})
	}
	return c
}

func clusterSpec(steps ...StepSpec) Spec {
	for i := range steps {
		steps[i].Script = "do " + steps[i].Name
	}
	return Spec{Generation: "g", Claim: true, RebootTimeout: 10 * time.Minute, Steps: steps, Facts: []query.Fact{
		{Name: "key"}, {Name: "token", Secret: true}, {Name: "member", Type: query.OK}, {Name: "primary", Type: query.OK},
	}}
}

func (c *memoryCluster) gather(ctx context.Context, host inventory.Host, _ []query.Fact, _ *query.Login) query.Answers {
	c.mu.Lock()
	c.asked = append(c.asked, host.Name)
	c.mu.Unlock()
	h := c.hosts[host.Target.Port]
	login, err := h.Login(ctx)
	if err != nil {
		return query.Answers{Err: err}
	}
	login.Close()
	answers := query.Answers{Errors: map[string]error{}, Facts: map[string]any{
		"member": h.Locked("init") || h.Locked("join"), "primary": host.Target.Port == c.primary, "token": "t0ken",
	}}
	answers.Facts["key"] = "k" + host.Name
	if !h.Locked("keygen") {
		answers.Errors["key"] = errors.New("no such file")
	}
	return answers
}

// engine takes the inventory and the hosts to act on, each as digits such as "012".
func (c *memoryCluster) engine(spec Spec, options Options, listed, chosen string) *Engine {
	c.t.Helper()
	hostsOf := func(digits string) []inventory.Host {
		return lists.Map(strings.Split(digits, ""), func(name string) inventory.Host {
			index, _ := strconv.Atoi(name)
			return inventory.Host{Name: name, Target: remote.Target{Port: index}}
		})
	}
	program, err := Compile(spec)
	require.NoError(c.t, err)
	options.Dialer, err = remote.NewDialer(remote.Options{Confined: true})
	require.NoError(c.t, err)
	c.t.Cleanup(options.Dialer.Close)
	options.Fleet, options.Gather = hostsOf(listed), c.gather
	engine, err := NewEngine(program, hostsOf(chosen), options)
	require.NoError(c.t, err)
	logInWith(engine, func(ctx context.Context, target remote.Target) (hostRunner, error) {
		return c.hosts[target.Port].Login(ctx)
	})
	return engine
}

func (c *memoryCluster) all() string { return "0123456789"[:len(c.hosts)] }

func (c *memoryCluster) provision(spec Spec, options Options) []Result {
	c.t.Helper()
	return c.engine(spec, options, c.all(), c.all()).Provision(c.t.Context())
}

func (c *memoryCluster) plan(spec Spec) []Result {
	c.t.Helper()
	return c.engine(spec, Options{Diff: true}, c.all(), c.all()).Plan(c.t.Context())
}

func (c *memoryCluster) starts() []string { return lists.Map(c.hosts, (*hosttest.Host).Starts) }

// written is all that the ledgers hold.
func (c *memoryCluster) written() (texts []string) {
	for _, h := range c.hosts {
		texts = slices.Concat(texts, h.Turns, slices.Sorted(maps.Values(h.Files)), []string{strconv.Itoa(len(h.Notes))})
	}
	return texts
}

func outlines(results []Result) []string { return lists.Map(results, outline) }

// verdicts is such as "changed, failed blocked".
func verdicts(results []Result) string {
	return strings.Join(lists.Map(results, func(r Result) string { return strings.TrimSpace(string(r.Status) + " " + string(r.Reason)) }), ", ")
}
