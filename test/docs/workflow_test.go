// Package docs_test checks what the manual gives readers to copy.
package docs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestTheWorkflowPassesActionlint(t *testing.T) {
	actionlint := filepath.Join(lab.NeedRelease(t, "actionlint", "1.7.12"), "actionlint")
	page, err := os.ReadFile("../../docs/howto/run-in-ci.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```yaml\n(.*?)```\n").FindSubmatch(page)
	require.NotNil(t, block, "the page has no workflow")
	workflow := lab.Write(t, filepath.Join(t.TempDir(), "sub.yml"), string(block[1]))

	output, err := exec.CommandContext(t.Context(), actionlint, "-shellcheck", lab.Need(t, "shellcheck"), workflow).CombinedOutput()
	require.NoError(t, err, "%s", output)
}
