package release

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/release/releases"
)

func TestAnUpgradeKeepsTheModesThatAReleaseGave(t *testing.T) {
	eachRelease(t, func(t *testing.T, old releases.Release) {
		today := harness.NewOperator(t)
		h := handover{t, today.Using(old.Binary), today, today.InProcess(1)[0]}
		requireModes := func() {
			t.Helper()
			for name, want := range map[string]os.FileMode{"private": 0o644, "given": 0o640} {
				info, err := os.Stat(h.host.Path(name))
				require.NoError(t, err)
				require.Equal(t, want, info.Mode(), name)
			}
		}
		today.Touch("private", "given")
		require.NoError(t, os.Chmod(today.Path("private"), 0o600))
		today.Steps(`cmds = [{ name = "put", repeatable = true, cmd = "echo put >>ran", files = [{ src = "private", dest = "~/" }] },
			{ name = "given", repeatable = true, files = [{ src = "given", dest = "~/", mode = "0640" }] }]`)
		h.writer.Sub(0, "provision")
		h.requireNothingToDo("put")

		require.NoError(t, os.Chmod(h.host.Path("private"), 0o666))
		assert.Equal(t, "changed put=ran given=done", summary(today, 0, "provision"))
		requireModes()
		h.requireNothingToDo("put put")

		today.Edit("sub.toml", `, mode = "0640"`, "")
		today.Write("private", "edited")
		today.Sub(0, "provision")
		requireModes()

		today.Write("private", "exported")
		export := today.Start("export")
		export.Exits(0)
		h.host.Write("built.sh", export.Stdout())
		today.Sub(0, "exec", "--", "sh built.sh")
		requireModes()
		today.Sub(0, "plan", "--exit-code")
	})
}
