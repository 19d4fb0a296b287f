package files

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

// foreseeing is a first step with a file, at which sub looks at the destinations of those after it.
const foreseeing = `{ name = "first", files = [{ content = "1", dest = "/srv/first" }] }`

// A lone new file is installed in another way than several are.
var lateFiles = map[string]string{
	"one file":  `{ content = "new", dest = "/srv/app/conf" }`,
	"two files": `{ content = "new", dest = "/srv/app/conf" }, { content = "new", dest = "/srv/app/other" }`,
}

func TestAFileMeetsTheHostAsEarlierStepsLeaveIt(t *testing.T) {
	const old = "mkdir app; echo old >app/conf"
	for name, c := range map[string]struct{ before, step, status, original string }{
		"a folder is made":     {"", "mkdir -m 750 app", "750 644 0:0", ""},
		"a folder is replaced": {old, "rm -r app; mkdir -m 750 app", "750 644 0:0", ""},
		"a folder is mounted":  {old, "mount -t tmpfs -o mode=711 app app", "711 644 0:0", ""},
		"a file is made":       {"", old + "; chmod 640 app/conf; chown 1:7 app/conf", "755 640 1:7", "old\n"},
		"a file is edited":     {"mkdir app; printf new >app/conf", "echo edit >app/conf", "755 644 0:0", "edit\n"},
		"a file is removed":    {"mkdir app; printf new >app/conf", "rm app/conf", "755 644 0:0", ""},
		"a file is closed":     {old, "chmod 600 app/conf", "755 600 0:0", "old\n"},
		"a file is given away": {old, "chown 1 app/conf", "755 644 1:0", "old\n"},
		"a folder gets setgid": {old, "chgrp 7 app; chmod g+s app", "2755 644 0:0", "old\n"},
		"a folder loses it":    {old + "; chgrp 7 app app/conf; chmod g+s app", "chmod g-s app", "755 644 0:7", "old\n"},
	} {
		for count, files := range lateFiles {
			t.Run(name+"/"+count, func(t *testing.T) {
				op, host := newHost(t, "cd /srv; "+c.before)
				op.Steps(fmt.Sprintf(`cmds = [%s, { name = "between", cmd = "cd /srv; %s" }, { name = "late", files = [%s] },
					{ name = "look", cmd = "cd /srv; echo $(stat -c %%a app; stat -c '%%a %%u:%%g' app/conf; cat app/conf; find . -name '.sub-*') >/tmp/seen" }]`, foreseeing, c.step, files))
				op.Sub(0, "provision")
				assert.Equal(t, c.status+" new", host.Words("/tmp/seen"))
				assert.Equal(t, c.original, host.Read("/var/lib/sub/originals/1/srv/app/conf"))
			})
		}
	}
}

func TestNoStepMeetsALaterOnesFiles(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t).With("TOKEN=canary")
		host := op.Isolated(shell, "mkdir /srv/app")
		op.Steps(`cmds = [` + foreseeing + `,
			{ name = "look", cmd = "ls -A /srv/app >/tmp/seen; find /srv /var/lib/sub /tmp -type f | xargs grep -l can[a]ry >>/tmp/seen || :; exit 3" },
			{ name = "open", files = [{ content = "canary", dest = "/srv/app/open" }] },
			{ name = "closed", files = [{ secret = "TOKEN", dest = "/srv/app/closed" }] }]
			[secrets]
			TOKEN = { env = "TOKEN" }`)
		assert.Contains(t, op.Sub(1, "provision"), "exited with status 3")
		assert.Empty(t, host.Read("/tmp/seen"))
		assert.Empty(t, host.List("/srv/app"))
	})
}

func TestANewFileHasItsModeUnderADefaultACL(t *testing.T) {
	lab.Need(t, "setfacl")
	op, host := newHost(t, "setfacl -d -m g::rwx,o::- /srv")
	op.Steps(`cmds = [` + foreseeing + `, { name = "look", cmd = "stat -c %a /srv/first /var/lib/sub/files/first >/tmp/seen" }]`)
	op.Sub(0, "provision")
	assert.Equal(t, "644 600", host.Words("/tmp/seen"))
}

func TestALaterFileThatCannotBeStagedFailsItsOwnStep(t *testing.T) {
	for count, files := range lateFiles {
		t.Run(count, func(t *testing.T) {
			op, _ := newHost(t, "mkdir /srv/app")
			op.Steps(`cmds = [` + foreseeing + `, { name = "between", cmd = "mount -t tmpfs -o ro app /srv/app" }, { name = "late", files = [` + files + `] }]`)
			report := op.Report(1, "provision").Hosts[0]
			assert.Equal(t, []string{"first", "between"}, report.StepsThat("ran"))
			assert.Equal(t, []string{"late"}, report.StepsThat("failed"))
			assert.Contains(t, report.Error, "the files of step late: the file system is read-only")
		})
	}
}

func TestANewFileIsKnownAsSubsOwn(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		op.Write("site/a", "-1 % \\n 'é'\n")
		op.Write("bytes", "\x00\xff\x01")
		op.Steps(`cmds = [{ name = "site", repeatable = true, files = [{ src = "site", dest = "/srv/site", prune = true }] },
			{ name = "bytes", cmd = "cp /srv/bytes /srv/copy", files = [{ src = "bytes", dest = "/srv/bytes" }] }]`)
		op.Sub(0, "provision")
		assert.Equal(t, op.Read("site/a")+op.Read("bytes"), host.Read("/srv/site/a")+host.Read("/srv/copy"))
		assert.NotContains(t, host.Read("/var/lib/sub/files/site"), "unfinished")

		op.Remove("site/a")
		op.Write("site/b", "b")
		op.Sub(0, "provision")
		assert.Equal(t, []string{"b"}, host.List("/srv/site"))
		assert.False(t, host.Has("/var/lib/sub/originals"))
	})
}

func TestAPlanReadsTheHostAsOftenForManyStepsAsForOne(t *testing.T) {
	op, host := newHost(t, `mount -t tmpfs bin /usr/local/bin
		printf '#!/bin/sh\necho >>/tmp/looks\nexec /usr/bin/sha256sum "$@"\n' >/usr/local/bin/sha256sum; chmod +x /usr/local/bin/sha256sum`)
	var steps []string
	for i := range 5 {
		host.Write(fmt.Sprint("/srv/c", i), fmt.Sprintln("old", i))
		steps = append(steps, fmt.Sprintf(`{ name = "c%d", files = [{ content = "new %[1]d\n", dest = "/srv/c%[1]d", diff = true }] }`, i))
	}
	op.Steps("cmds = [" + strings.Join(steps, ",\n") + "]")
	plan := op.Sub(0, "plan")
	for i := range 5 {
		assert.Regexp(t, fmt.Sprintf(`/srv/c%d.*\n.*\n *-old %[1]d\n *\+new %[1]d\n`, i), plan)
	}
	assert.Equal(t, "\n", host.Read("/tmp/looks"))
}
