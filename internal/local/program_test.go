package local

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoCommandInheritsSudosPassword(t *testing.T) {
	t.Setenv(SudoPasswordVariable, "open-sesame")
	t.Setenv("OTHER", "kept")
	for _, interactive := range []bool{false, true} {
		output, err := Command{Args: Shell("echo $SUB_SUDO_PASSWORD$OTHER"), Interactive: interactive}.Output(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "kept\n", string(output.Stdout))
	}
}
