package files

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

func TestVarsReachTheScriptAndValidateAndNothingOfSubs(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		op.Write("a", "new")
		op.Steps(`cmds = [
			{ name = "put", cmd = 'echo "$PATH $_0 ${_1-}" >>/srv/saw', files = [{ src = "a", dest = "/srv/a", validate = 'test -s "$SUB_FILE"; echo "$PATH" >>/srv/saw' }] },
			{ name = "other", shell = "sh -e", cmd = 'echo "$TMPDIR" >>/srv/saw' }]`)
		vars := []string{"--var", "PATH=/opt/app", "--var", "TMPDIR=/no where", "--var", "_0=mine"}
		want := "/opt/app\n/opt/app mine \n/no where\n"
		op.Sub(0, append([]string{"provision"}, vars...)...)
		assert.Equal(t, want, host.Read("/srv/saw"))

		host.Remove("/var/lib/sub")
		export := op.Start(append([]string{"export"}, vars...)...)
		export.Exits(0)
		host.Write("/tmp/export.sh", export.Stdout())
		op.Sub(0, "exec", "--", "sh /tmp/export.sh")
		assert.Equal(t, want+want, host.Read("/srv/saw"))
	})
}
