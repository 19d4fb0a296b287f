package program

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/lockfile"
)

func versionedStep(t *testing.T, edit func(*StepSpec)) *Step {
	t.Helper()
	spec := StepSpec{Name: "s", Script: "true", Timeout: 90 * time.Second, Retries: 2, Files: []FileSpec{
		{Inline: true, Content: "a b", Dest: "/etc/a", Mode: "0640", Owner: "o", Group: "g", Template: true, Validate: "test -s $SUB_FILE"},
		{Absent: true, Dest: "/etc/b"},
	}}
	edit(&spec)
	compiled, err := Compile(Spec{Generation: "g", Steps: []StepSpec{spec}})
	require.NoError(t, err)
	return compiled.Steps[0]
}

// Programs and ledgers have stored these very values.
func TestAVersionKeepsItsDigests(t *testing.T) {
	version := versionedStep(t, func(*StepSpec) {}).Version(NoInputs)
	assert.Equal(t, "7b42cee8e6f4dd11dba741462d77882b", version.Digest())
	assert.Equal(t, "da0e6f665e1f0202", version.Settings())
}

func TestBothFormsOfAVersionChangeWithWhatMayCureAFailure(t *testing.T) {
	failed := versionedStep(t, func(*StepSpec) {})
	digest := failed.Version(NoInputs).Digest()
	lock := lockfile.Lock{Checksum: failed.Checksum, Inputs: NoInputs, Settings: failed.Version(NoInputs).Settings()}
	for name, tc := range map[string]struct {
		edit   func(*StepSpec)
		inputs string
		same   bool
	}{
		"nothing":     {func(*StepSpec) {}, NoInputs, true},
		"retry_delay": {func(s *StepSpec) { s.RetryDelay = time.Hour }, NoInputs, true},
		"inputs":      {func(*StepSpec) {}, "other", false},
		"script":      {func(s *StepSpec) { s.Script = "false" }, NoInputs, false},
		"timeout":     {func(s *StepSpec) { s.Timeout = 0 }, NoInputs, false},
		"retries":     {func(s *StepSpec) { s.Retries = 0 }, NoInputs, false},
		"strict":      {func(s *StepSpec) { s.Tolerant = true }, NoInputs, false},
		"validate":    {func(s *StepSpec) { s.Files[0].Validate = "test -f $SUB_FILE" }, NoInputs, false},
	} {
		version := versionedStep(t, tc.edit).Version(tc.inputs)
		assert.Equal(t, tc.same, version.Is(lock), name)
		assert.Equal(t, tc.same, version.Digest() == digest, name)
	}
}
