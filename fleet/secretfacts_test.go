package fleet_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
)

const secretFact = "\n[query]\ntoken = { cmd = 'echo hunter2', secret = true }\nother = 'echo hunter2'"

func TestSecretFactsCostALoginOnlyWhereAHostIsQuoted(t *testing.T) {
	const succeeds, fails = "cmds = [{ name = 's', cmd = 'true' }]", "cmds = [{ name = 's', cmd = 'echo no; false' }]"
	provision := func(hosts *fleet.Fleet) { _, _ = hosts.Provision(t.Context(), fleet.StepOptions{}) }
	exec := func(hosts *fleet.Fleet) {
		report, _ := hosts.Exec(t.Context(), fleet.ExecOptions{Script: "true"})
		assert.NoError(t, report.Close())
	}
	for name, c := range map[string]struct {
		file            string
		do              func(*fleet.Fleet)
		chosen, outside int
	}{
		"a query": {succeeds + secretFact, func(hosts *fleet.Fleet) {
			_, _ = hosts.Query(t.Context(), fleet.QueryOptions{Names: []string{"other"}})
		}, 1, 0},
		"a run that succeeds":       {succeeds + secretFact, provision, 1, 0},
		"a run that fails":          {fails + secretFact, provision, 2, 1},
		"the same, without secrets": {fails, provision, 1, 0},
		"exec":                      {succeeds + secretFact, exec, 2, 1},
		"exec, without secrets":     {succeeds, exec, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			servers, options := startHosts(t, "a", "b")
			options.Limit = []string{"a"}
			c.do(open(t, loadText(t, header+c.file), options))
			assert.Equal(t, []int{c.chosen, c.outside}, []int{servers.Hosts[0].Logins(), servers.Hosts[1].Logins()})
		})
	}
}

func TestAHostThatCannotGiveItsSecretFactsIsOnlyAWarning(t *testing.T) {
	servers, options := startHosts(t, "a", "b")
	servers.Hosts[1].Stop()
	var warnings []string
	options.Limit, options.Warn = []string{"a"}, func(message string) { warnings = append(warnings, message) }
	report, err := open(t, loadText(t, secretFact), options).Exec(t.Context(), fleet.ExecOptions{Script: "echo hunter2"})
	require.NoError(t, err)
	defer report.Close()
	assert.Contains(t, inJSON(t, report), `"output":"***\n"`)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "cannot reach b to read the secret facts")
}

func TestACancelledRunQuotesNoLogThatItCouldNotMask(t *testing.T) {
	_, options := startHosts(t, "a")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options.Events = func(event fleet.Event) {
		if event.Kind == fleet.HostEnded {
			cancel()
		}
	}
	hosts := open(t, loadText(t, header+"cmds = [{ name = 's', cmd = 'echo hunter2; false' }]"+secretFact), options)
	report, err := hosts.Provision(ctx, fleet.StepOptions{})
	require.ErrorIs(t, err, context.Canceled)
	assert.ErrorContains(t, report.Hosts[0].Err, "not shown")
	assert.NotContains(t, inJSON(t, report)+chain(report.Hosts[0].Err), "hunter2")
}
