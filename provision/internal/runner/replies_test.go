package runner

import (
	"maps"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFileThatWasListedAndNotPrintedIsUnreadable(t *testing.T) {
	files, unreadable := splitFiles("format\nlocks/a\nlocks/b\nlocks/.swp\n", "==> /dev/null <==\n\n==> format <==\n1\n\n==> locks/a <==\nx=1\n")
	assert.Equal(t, map[string]string{"format": "1\n", "locks/a": "x=1\n"}, files)
	assert.Equal(t, "locks/b", unreadable)
}

func TestTurnsBeforeAnAdoptionVouchForNothing(t *testing.T) {
	finished := parseFinished("locks/a\nturns/1:end old ok\nturns/10:end b ok\nturns/2:adopt g stage 2\n")
	maps.DeleteFunc(finished, func(_ string, done bool) bool { return !done })
	assert.Equal(t, map[string]bool{"a": true, "b": true}, finished)
}

func TestDescriptionsKeepOddPaths(t *testing.T) {
	found := map[string]FileInfo{}
	parseDescriptions([]string{`/a\b  c`}, "f", "\\abc  /a\\\\b  c\nstat\t4750\t0\troot\t4\tadm\t/a\\b  c\n", found)
	assert.Equal(t, map[string]FileInfo{
		`/a\b  c`: {Exists: true, Plain: true, Hash: "abc", Heritable: true, Mode: 0o4750, Owner: Account{"0", "root"}, Group: Account{"4", "adm"}},
	}, found)
}

func TestEachReplyToAChangeHasItsError(t *testing.T) {
	r := &Runner{stateDir: "/ledger"}
	assert.NoError(t, r.judge(reply{kind: "took"}, "took"))
	assert.ErrorIs(t, r.judge(reply{kind: "lost"}, "took"), ErrTurnLost)
	assert.ErrorContains(t, r.judge(reply{kind: "closed"}, "took"), `unexpected reply "closed"`)
	for said, cause := range map[string]Cause{
		"dd: No space left on device": DiskFull, "Disk quota exceeded": DiskFull,
		"mkdir: Read-only file system": ReadOnlyDisk, "ln: Permission denied": NoAccess, "ln: I/O error": Other,
	} {
		var failure *Error
		require.ErrorAs(t, r.judge(reply{kind: "trouble", body: said}, "took"), &failure)
		assert.Equal(t, cause, failure.Cause, said)
	}
}

func FuzzSplitFiles(f *testing.F) {
	f.Add("format\nlocks/a\n", "==> format <==\n1\n\n==> locks/b <==\n")
	f.Fuzz(func(t *testing.T, names, contents string) {
		files, _ := splitFiles(names, contents)
		for name, text := range files {
			assert.Contains(t, names, name)
			assert.Contains(t, contents, text)
		}
	})
}

func FuzzPrintfFormat(f *testing.F) {
	f.Add([]byte("-n 100% \\c 'quoted'\n\x00\x001\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		printed, err := exec.CommandContext(t.Context(), "sh", "-c", "printf "+printfFormat(data)).Output()
		require.NoError(t, err)
		assert.Equal(t, string(data), string(printed))
	})
}
