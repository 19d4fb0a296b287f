package faults

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/provision"
	"github.com/sub/sub/test/internal/harness"
)

func TestAFailureHasItsLastWordsWhateverHoldsTheOutput(t *testing.T) {
	eachShell(t, func(t *testing.T, sh shell) {
		for name, daemon := range map[string]string{"nothing": "", "a daemon": "(" + gate + ") &\n"} {
			t.Run(name, func(t *testing.T) {
				h := newHost(t, sh)
				// The copier is behind when the step ends, and stays so until the runner has turned to it.
				const lag = `for p in /proc/[0-9]*; do [ $p/fd/1 -ef ledger/logs/a.log ] && copier=${p#/proc/}; done
					kill -STOP $copier; (while kill -0 $$; do sleep 0.01; done; sleep 0.2; kill -CONT $copier) >/dev/null 2>&1 &`
				step := once("a", "echo first\nuntil [ -s ledger/logs/a.log ]; do sleep 0.01; done\n"+daemon+lag+"\necho last words; exit 3")
				assert.ErrorContains(t, h.run(build, step).expect("failed: a=failed").Err, "first\nlast words")
			})
		}
	})
}

func TestADaemonThatNeverRestsKeepsToItsOwnLog(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		daemon := once("a", "while [ -e journal ] && [ ! -e go ]; do echo tick; done &")
		h.run(build, daemon, once("b", "echo mine")).expect("changed: a=ran b=ran")
		assert.Equal(t, "mine\n", h.Read("ledger/logs/b.log"))
	})
}

func TestTheLogOutlivesTheRunnersWholeGroup(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		const script = `echo before; until [ -s ledger/logs/a.log ]; do sleep 0.01; done
			read -r _ _ _ _ group _ </proc/$PPID/stat; kill -KILL -$group; seq 100000; echo after >/dev/stderr`
		h.run(build, once("a", script)).expect("refused interrupted: a=interrupted")
		harness.Await(t, "the log's end", func() bool { return strings.HasSuffix(h.Read("ledger/logs/a.log"), "\n100000\nafter\n") })
		assert.True(t, strings.HasPrefix(h.Read("ledger/logs/a.log"), "before\n1\n"))
	})
}

func TestAStepThatIsStoppedKeepsItsLastWords(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		o := h.run(build, once("a", "trap 'echo last words >/dev/stderr; exit' TERM\necho first; echo ready >>journal\n"+gate))
		h.awaitJournal("a ready")
		h.run(resolve(provision.Stop)).expect("changed:")
		o.expect("refused interrupted: a=interrupted")
		assert.Regexp(t, `(?s)^first\n.*last words\n$`, h.Read("ledger/logs/a.log"))
	})
}

func TestOutputThatFindsNoRoomIsReported(t *testing.T) {
	eachShell(t, func(t *testing.T, sh shell) {
		h := newSmallHost(t, sh)
		freed := once("a", "cat /dev/zero >/srv/fill || :\nseq 100000\nrm /srv/fill\nexit 1")
		assert.ErrorContains(t, h.run(build, freed).expect("failed: a=failed").Err, "some of the output is missing")
		assert.ErrorContains(t, h.run(build, once("a", "seq 200000")).wait().Err, "the disk is full")
	})
}
