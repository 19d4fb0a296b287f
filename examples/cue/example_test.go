package cue_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
)

func load(vars map[string]string) (*fleet.File, error) {
	return fleet.Load("site.cue", fleet.LoadOptions{Vars: vars})
}

func TestEachStage(t *testing.T) {
	for stage, want := range map[string]struct {
		hosts   int
		workers string
	}{"staging": {1, "2"}, "production": {4, "8"}} {
		file, err := load(map[string]string{"stage": stage})
		require.NoError(t, err)
		remarks, err := file.Check(t.Context(), fleet.CheckOptions{})
		require.NoError(t, err)
		assert.Empty(t, remarks.Warnings)
		assert.Equal(t, "install-nginx", file.Steps()[0])

		site, err := file.Open(t.Context(), fleet.Options{})
		require.NoError(t, err)
		assert.Len(t, site.Hosts().Hosts, want.hosts)
		require.NoError(t, site.Close())

		var script strings.Builder
		require.NoError(t, file.Export(t.Context(), &script, fleet.ExportOptions{}))
		assert.Contains(t, script.String(), "="+want.workers+"'")
	}
}

func TestTheErrorsThatTheReadmeShows(t *testing.T) {
	_, err := load(nil)
	assert.ErrorContains(t, err, "--var stage=VALUE")
	_, err = load(map[string]string{"stage": "staging", "workers": "500"})
	assert.ErrorContains(t, err, "<=64")
}
