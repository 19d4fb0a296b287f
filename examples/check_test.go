package examples_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
)

// As "sub check" does, this follows requires, and parses scripts and templates.
func TestEveryFilePassesCheck(t *testing.T) {
	paths, err := filepath.Glob("*/*.toml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			estate, err := fleet.LoadEstate([]string{path}, fleet.LoadOptions{})
			require.NoError(t, err)
			for _, file := range estate.Files() {
				report, err := file.Check(t.Context(), fleet.CheckOptions{})
				require.NoError(t, err)
				assert.Empty(t, report.Warnings)
			}
		})
	}
}
