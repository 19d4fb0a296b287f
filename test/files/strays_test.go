package files

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

func TestCheckWarnsOfStraysInAFolder(t *testing.T) {
	op := harness.NewOperator(t)
	op.Write(".gitignore", "*.swp\n/built\n")
	op.Touch("site/a", "site/deep/a.swp", "built/a", "built/b.swp")
	op.Steps(`cmds = [{ name = "s", files = [{ src = "site", dest = "/srv/site" }, { src = "built", dest = "/srv/built" }] }]`)
	op.Commit("first")
	op.Touch("site/.git/config")
	said := op.Sub(0, "check")
	assert.Contains(t, said, "src site holds a .git")
	assert.Contains(t, said, "src site holds deep/a.swp, which git ignores")
	assert.NotContains(t, said, "built")

	op.Edit("sub.toml", `src = "site"`, `src = "site", exclude = [".git", "*.swp"]`)
	assert.NotContains(t, op.Sub(0, "check"), "warning")
}
