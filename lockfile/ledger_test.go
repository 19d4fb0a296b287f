package lockfile_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lf "github.com/sub/sub/lockfile"
)

// golden loads a ledger that the first release wrote. Never regenerate these:
// hosts keep theirs, and every later release must read them.
func golden(t testing.TB, name string) lf.Snapshot {
	snapshot := lf.Snapshot{Boot: "now", HasLocks: true, Files: map[string]string{}}
	ledger := os.DirFS("testdata/format1/" + name)
	require.NoError(t, fs.WalkDir(ledger, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(ledger, path)
		if strings.HasPrefix(path, "turns/") {
			snapshot.LastTurn, snapshot.TurnText = snapshot.LastTurn+1, string(text)
		} else {
			snapshot.Files[path] = string(text)
		}
		return err
	}))
	return snapshot
}

func goldenWanted(migrate string) lf.Wanted {
	none := lf.Inputs{}.Digest()
	return lf.Wanted{Generation: "g1", Claim: true, Steps: []lf.Step{
		{Name: "install", Checksum: sum("true"), Inputs: none},
		{Name: "conf", Checksum: sum(":"), Inputs: none, Repeatable: true},
		{Name: "migrate", Checksum: sum(migrate), Inputs: none},
	}}
}

func TestGoldenLedgers(t *testing.T) {
	for name, tc := range map[string]struct {
		migrate string
		want    lf.Decision
		failure *lf.Failure
	}{
		"built":       {"exit 0", lf.Decision{Needs: []lf.Need{"", "", ""}}, nil},
		"adopted":     {"exit 0", lf.Decision{Needs: []lf.Need{"", lf.New, ""}}, nil},
		"resolved":    {"exit 137", lf.Decision{Needs: []lf.Need{"", "", ""}}, nil},
		"failed":      {"exit 3", lf.Decision{Needs: []lf.Need{"", "", lf.New}}, &lf.Failure{Step: "migrate", Status: 3}},
		"interrupted": {"exit 137", lf.Decision{Verdict: lf.Refuse, Reason: lf.Interrupted, Step: "migrate", Needs: []lf.Need{"", "", lf.New}}, &lf.Failure{Step: "migrate", Status: 137, Killed: true}},
	} {
		t.Run(name, func(t *testing.T) {
			ledger := lf.Read(golden(t, name))
			require.Nil(t, ledger.Damage)
			assert.Equal(t, tc.want, lf.Decide(goldenWanted(tc.migrate), ledger))
			assert.Equal(t, tc.failure, ledger.Turn.Failure)
			lock := ledger.Locks["install"]
			assert.Equal(t, "deploy@example.org", lock.Operator)
			assert.Equal(t, noon, lock.Committed)
			assert.Equal(t, name == "adopted", lock.Adopted)
		})
	}
}

func TestDamage(t *testing.T) {
	replace := func(path, old, text string) func(*lf.Snapshot) {
		return func(s *lf.Snapshot) { s.Files[path] = strings.Replace(s.Files[path], old, text, 1) }
	}
	for want, harm := range map[lf.Damage]func(*lf.Snapshot){
		{What: "format is missing"}:                               func(s *lf.Snapshot) { delete(s.Files, "format") },
		{What: "format does not hold a version number"}:           replace("format", "1", "one"),
		{What: "generation does not hold a name"}:                 replace("generation", "g1", "g 1"),
		{What: "there are locks, and no generation"}:              func(s *lf.Snapshot) { delete(s.Files, "generation") },
		{What: "locks/conf has no valid checksum"}:                replace("locks/conf", "v1:", "v2:"),
		{What: "locks/conf has no valid kind"}:                    replace("locks/conf", "repeatable", "other"),
		{What: "locks/conf has a commit date that is not a date"}: replace("locks/conf", "committed=", "committed=x"),
		{What: "locks/migrate is cut short"}:                      replace("locks/migrate", "how=ran", ""),
		{What: "turns/7 is missing"}:                              replace("locks/conf", "turn=1", "turn=7"),
		{What: "turns/1 has a step that cannot be read"}:          func(s *lf.Snapshot) { s.TurnText += "begin x\npid 1 1\n" },
		{What: "turns/1 has an adoption that cannot be read"}:     func(s *lf.Snapshot) { s.TurnText += "adopt g2 ../x 1\n" },
		{What: "locks cannot be read", Unreadable: true}:          func(s *lf.Snapshot) { s.Unreadable = "locks" },
		{What: "it is in format 2, and this release reads format 1", Newer: true}: func(s *lf.Snapshot) {
			s.Files["format"], s.Files["locks/conf"], s.Unreadable = "2\n", "{}", "turns"
		},
	} {
		snapshot := golden(t, "built")
		harm(&snapshot)
		assert.Equal(t, &want, lf.Read(snapshot).Damage)
	}
}

// A power cut keeps any first part of what was not yet flushed.
func TestNoPartOfALockReadsAsDoneOrAsNotBegun(t *testing.T) {
	snapshot := golden(t, "built")
	snapshot.TurnText, _, _ = strings.Cut(snapshot.TurnText, "end migrate")
	whole := strings.TrimSpace(snapshot.Files["locks/migrate"])
	for size := range len(whole) {
		snapshot.Files["locks/migrate"] = whole[:size]
		ledger := lf.Read(snapshot)
		require.Equal(t, lf.Interrupted, lf.Decide(goldenWanted("exit 0"), ledger).Reason, "%q", whole[:size])
		require.Equal(t, "migrate", ledger.TornLock)
	}
}

// A full disk takes any first part of a line, and may have room again for the next.
func TestHalfABeginningIsNoDamage(t *testing.T) {
	snapshot := golden(t, "built")
	before, line := snapshot.TurnText, lf.Attempt{Step: "next", Lock: lockOf(lf.Step{Checksum: sum("")})}.String()
	for size := range len(line) {
		for _, after := range []string{"", "\nend next unstarted\nclosed\n"} {
			snapshot.TurnText = before + line[:size] + after
			ledger := lf.Read(snapshot)
			require.Nil(t, ledger.Damage, "%q", line[:size]+after)
			require.Nil(t, ledger.Turn.Open, "%q", line[:size]+after)
		}
	}
}

func TestALockReadsBackAsItWasWritten(t *testing.T) {
	lock := lf.Lock{
		Checksum: sum(""), Inputs: sum("x"), Repeatable: true, Reboot: true, Started: noon, Retry: 2, Operator: "é x\nhow=ran*",
		Commit: "abc", Committed: noon, Boot: "b-1", Turn: 1, Adopted: true,
	}
	snapshot := golden(t, "built")
	snapshot.Files["locks/x"], lock.Operator = lock.String(), "é_x_how_ran_"
	assert.Equal(t, lock, lf.Read(snapshot).Locks["x"])
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"built", "adopted", "resolved", "failed", "interrupted"} {
		s := golden(f, name)
		f.Add(s.Files["format"], s.Files["generation"], s.Files["locks/install"], s.TurnText, "runner b 1 2 ann now run")
		f.Add("", "\x00", s.Files["locks/install"][:90], s.TurnText[:150], "")
	}
	f.Fuzz(func(t *testing.T, format, generation, lock, turn, mark string) {
		ledger := lf.Read(lf.Snapshot{
			Boot: "now", HasLocks: true, LastTurn: 2, TurnText: turn,
			Files: map[string]string{"format": format, "generation": generation, "locks/install": lock, "rolling": mark},
		})
		decision := lf.Decide(goldenWanted(""), ledger)
		if decision.Verdict == lf.Proceed && decision.Needs[0] != lf.Done {
			// Only the lock of a repeatable step gives way, or half of one that the turn accounts for.
			require.True(t, ledger.Locks["install"].Repeatable || ledger.TornLock == "install", "%+v", decision)
		}
		if open := ledger.Turn.Open; open != nil {
			require.True(t, lf.ValidName(open.Step), "it becomes a path on the host")
		}
	})
}

func TestHidingProcessOneIsNoNewBoot(t *testing.T) {
	for pair, same := range map[[2]string]bool{
		{"k-12", "k-12"}: true, {"k-12", "k-0"}: true, {"k-0", "k-12"}: true, {"k-12", "k-13"}: false, {"k-0", "j-0"}: false, {"k-10", "k-11"}: false,
	} {
		assert.Equal(t, same, lf.SameBoot(pair[0], pair[1]), pair)
	}
}
