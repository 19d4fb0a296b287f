package cue_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/config"
	"github.com/sub/sub/inventory"
)

func TestEachStage(t *testing.T) {
	for stage, want := range map[string]struct{ hosts, workers int }{"staging": {1, 2}, "production": {4, 8}} {
		file, err := config.Load("site.cue", []config.Override{{Name: "stage", Text: stage}})
		require.NoError(t, err)
		warnings, err := file.Lint()
		require.NoError(t, err)
		assert.Empty(t, warnings)
		found, err := inventory.Collect(t.Context(), file.Collect, inventory.Options{})
		require.NoError(t, err)
		assert.Len(t, found.Hosts, want.hosts)
		assert.Equal(t, want.workers, file.SampleScope().Vars()["workers"])
		assert.Equal(t, "install-nginx", file.Provision.Steps[0].Name)
		assert.Equal(t, stage == "production", file.Provision.Rollout != nil)
	}
}

func TestTheErrorsThatTheReadmeShows(t *testing.T) {
	_, err := config.Load("site.cue", nil)
	assert.ErrorContains(t, err, "--var stage=VALUE")
	_, err = config.Load("site.cue", []config.Override{{Name: "stage", Text: "staging"}, {Name: "workers", Text: "500"}})
	assert.ErrorContains(t, err, "<=64")
}
