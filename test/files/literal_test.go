package files

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
)

func TestAOnceStepThatRanWithALiteralNameHasTwoWaysOn(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(1)
	steps := func(keys, dest string) {
		op.Steps(`cmds = [{ name = "s", ` + keys + `files = [{ content = "x", dest = ` + dest + ` }] }]`)
	}
	steps("", `"apps/$app", literal = true`)
	require.Equal(t, "changed", op.Statuses(0, "provision"))

	steps("", `"apps/$app"`)
	said := op.Sub(2, "provision")
	assert.Contains(t, said, "add literal = true")
	op.Sub(0, "history")

	steps("", `"apps/shop"`)
	assert.Contains(t, op.Statuses(1, "provision"), "refused")
	steps(printed(t, said, "accepts = ")+", ", `"apps/shop"`)
	assert.Equal(t, "ok", op.Statuses(0, "provision"))
}
