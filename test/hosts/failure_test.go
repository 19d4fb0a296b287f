package hosts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestAFailureUnderBashNamesItsLine(t *testing.T) {
	lab.Need(t, "bash")
	op := harness.NewOperator(t)
	host := op.SSHD(lab.Options{})
	for script, want := range map[string]string{
		"true\ngrep -q $SUB_STEP /dev/null\ntrue":             "status 1 at line 2: grep -q $SUB_STEP /dev/null\n",
		"f() {\n  true; false\n}\nf":                          "status 1 at line 2: false\n",
		"true\nyes | head -n 1 >/dev/null":                    "status 141 at line 2: yes | head -n 1 >/dev/null\n",
		"#!/usr/bin/env bash\nset -e\nx=$(false)":             "status 1 at line 3: x=$(false)\n",
		"set +e\nfalse\nexit 1":                               "status 1\n",
		"(false) &\nwait $! || true\nexit 1":                  "status 1\n",
		"ulimit -f 0\nfalse":                                  "status 1\n",
		"false":                                               "status 1\n",
		"trap 'echo mine >>traps' ERR\nf() { false; }\nfalse": "status 1\n",
		"env >env\nset -x\nfalse":                             "status 1 at line 3: false\n  | + false\n  next",
	} {
		op.Steps(fmt.Sprintf(`cmds = [{ name = "a", cmd = %q }]`, script))
		said := op.Sub(1, "provision")
		assert.Contains(t, said, "step a exited with "+want, script)
		assert.Equal(t, strings.Contains(want, "141"), strings.Contains(said, "pipefail"), script)
	}
	assert.Equal(t, "mine", host.Words("traps"))
	assert.NotRegexp(t, "BASH_ENV|_sub_", host.Read("env"))
}

func TestLookingForTheLineChangesNoScript(t *testing.T) {
	lab.Need(t, "bash")
	op := harness.NewOperator(t)
	host := op.SSHD(lab.Options{})
	for _, script := range []string{
		"f() { :; }\n(cd . && sh -c 'echo $$ >pid') &\nwait\n[ $! = $(cat pid) ] && echo server || echo subshell",
		"set +e\ntest -e nothing\necho $_",
		"set -a +e\nfalse\nenv | grep -c '^_.*=[0-9]'\ntrue",
		"f() { false; }\ntrap 'echo mine' err\nset +e\nf\ntrue",
		"f() { :; }\nexport SHELLOPTS\nbash -c 'echo $-'",
	} {
		script = "exec >>out\n" + script
		op.Steps(fmt.Sprintf(`cmds = [
			{ name = "empty", repeatable = true, cmd = %q },
			{ name = "watched", repeatable = true, cmd = %q },
			{ name = "plain", repeatable = true, cmd = %q },
		]`, ": >out\nexit\n"+script, script, "# ERR\necho ::: >>out\n"+script))
		op.Sub(0, "provision")
		watched, plain, _ := strings.Cut(host.Read("out"), ":::\n")
		assert.NotEmpty(t, plain, script)
		assert.Equal(t, plain, watched, script)
	}
}
