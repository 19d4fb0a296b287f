package fleet_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/provision"
)

func TestALoopForgetsNoHost(t *testing.T) {
	_, options := startHosts(t, "a", "b")
	stored := "{}"
	round := func(script string, hosts []fleet.Host) (outline []string) {
		var memory fleet.Memory
		require.NoError(t, json.Unmarshal([]byte(stored), &memory))
		options := options
		options.Hosts = hosts
		file := loadText(t, header+"rollout = {}\ncmds = [{ name = 's', cmd = '"+script+"' }]")
		report, err := open(t, file, options).Provision(t.Context(), fleet.StepOptions{Memory: &memory})
		require.NotNil(t, report, err)
		for _, host := range report.Hosts {
			outline = append(outline, host.Host+" "+string(host.Status))
		}
		stored = inJSON(t, memory)
		return outline
	}
	const secondTime = "test -e tried || { touch tried; false; }"
	for range 2 {
		assert.Equal(t, []string{"a failed", "b not-started"}, round(secondTime, options.Hosts))
	}
	status, err := open(t, loadText(t, header+"cmds = [{ name = 's', cmd = '"+secondTime+"' }]"), options).Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, provision.StepFailed, status.Hosts[0].Steps[0].Status, "no later turn hides the failure")

	for range 2 {
		assert.Equal(t, []string{"b not-started", "a unreachable"}, round("true", options.Hosts[1:]))
	}
	assert.Equal(t, []string{"a changed", "b changed"}, round("true", options.Hosts))
	assert.Equal(t, "{}", stored)
}
