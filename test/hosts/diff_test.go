package hosts

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
)

func TestDiffNamesWhatDiffersAndWritesNothing(t *testing.T) {
	t.Parallel()
	op := harness.NewOperator(t)
	first, second := op.Isolated(harness.Dash), op.Isolated(harness.BusyBox)
	op.Steps(`cmds = [{ name = "a", secrets = ["PW"], cmd = "echo x >/srv/conf", files = [{ content = "", dest = "notes" }] }]
		[secrets]
		PW = { cmd = "echo hunter2" }
		[rehearse]
		paths = ["/srv/", "/svr"]
		ignore = ["/srv/*.log", "package:*", "account:*", "group:*", "service:*"]`)
	op.Sub(0, "provision")
	first.Write("/srv/logs/app.log", "")
	second.Write("/srv/logs/other.log", "")
	assert.Contains(t, op.Sub(0, "diff", op.Hosts[0], op.Hosts[1]), "paths in [rehearse] has /svr, which is on neither side")

	second.Write("/root/notes", "edited")
	first.Write("/srv/by hand\x1b[2J hunter2", "password")
	require.NoError(t, os.Chmod(second.Path("/srv/conf"), 0o600))
	history := op.Sub(0, "history")
	said := op.Sub(3, "diff", op.Hosts[0], op.Hosts[1])
	assert.Contains(t, said, `file  /srv/by hand\x1b[2J ***  only on `+op.Hosts[0]+"\n")
	assert.Contains(t, said, "mode: 0644 on "+op.Hosts[0]+", 0600 on "+op.Hosts[1]+"\n")
	assert.Regexp(t, `notes +the content differs`, said, "sub wrote it, though paths lacks it")
	assert.Contains(t, said, ": 3 differences\n")
	assert.Equal(t, history, op.Sub(0, "history"))
}
