package cmd

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/shell"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/cmd/internal/report"
)

func quietRoot() *cobra.Command {
	nowhere := report.Stream{Writer: io.Discard}
	return (&cli{console: app.Console{Out: nowhere, Err: nowhere}}).newRoot()
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	for _, command := range append(quietRoot().Commands(), quietRoot()) {
		require.NotEmpty(t, command.Example, command.CommandPath())
		for line := range strings.Lines(command.Example) {
			line, _, _ = strings.Cut(line, " > ")
			if !strings.HasPrefix(line, "  sub ") {
				continue
			}
			words, err := shell.Fields(line, nil)
			require.NoError(t, err, line)
			found, rest, err := quietRoot().Find(words[1:])
			require.NoError(t, err, line)
			assert.NoError(t, found.ParseFlags(rest), line)
			assert.NoError(t, found.ValidateArgs(found.Flags().Args()), line)
		}
	}
}
