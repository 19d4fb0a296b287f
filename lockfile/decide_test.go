package lockfile_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	lf "github.com/sub/sub/lockfile"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func sum(script string) string { return lf.Checksum(script, "", nil) }

func lockOf(step lf.Step) lf.Lock {
	return lf.Lock{Checksum: step.Checksum, Inputs: step.Inputs, Repeatable: step.Repeatable, Reboot: step.Reboot, Boot: "earlier", Turn: 1, Committed: noon}
}

// scene is a file and a ledger. It starts with once-steps a and b, and the
// repeatable step conf between them, all done.
type scene struct {
	lf.Wanted
	ledger lf.Ledger
}

func newScene() *scene {
	s := &scene{ledger: lf.Ledger{Boot: "now", Generation: "g1", Locks: map[string]lf.Lock{}, Turn: lf.Turn{Number: 1}}}
	s.Wanted = lf.Wanted{Generation: "g1", Claim: true, Committed: noon, Run: "mine"}
	for _, name := range []string{"a", "conf", "b"} {
		step := lf.Step{Name: name, Checksum: sum(name), Repeatable: name == "conf"}
		s.Steps, s.ledger.Locks[name] = append(s.Steps, step), lockOf(step)
	}
	return s
}

func (s *scene) decide() lf.Decision { return lf.Decide(s.Wanted, &s.ledger) }
func (s *scene) blank()              { s.ledger.Generation, s.ledger.Locks = "", nil }

func (s *scene) begin(step lf.Step) {
	delete(s.ledger.Locks, step.Name)
	s.ledger.Turn.Open = &lf.Attempt{Step: step.Name, Lock: lockOf(step)}
}

func (s *scene) owesReboot() {
	s.Steps[0].Reboot = true
	lock := lockOf(s.Steps[0])
	lock.Boot = s.ledger.Boot
	s.ledger.Locks["a"] = lock
}

// rows holds the rows of the table that stop a run, in its order.
var rows = []struct {
	name    string
	arrange func(*scene)
	verdict lf.Verdict
	reason  lf.Reason
	step    string
}{
	{"damaged", func(s *scene) { s.ledger.Damage = &lf.Damage{} }, lf.Refuse, lf.Damaged, ""},
	{"another generation", func(s *scene) { s.ledger.Generation = "g2" }, lf.Skip, lf.OtherGeneration, ""},
	{"a live mark", func(s *scene) { s.ledger.Mark = &lf.Holder{Run: "theirs", Alive: true} }, lf.Refuse, lf.Busy, ""},
	{"a live turn", func(s *scene) { s.ledger.Turn.Alive = true }, lf.Wait, "", ""},
	{"an adoption", func(s *scene) { s.ledger.Turn.Adoption = &lf.Adoption{Generation: "g1"} }, lf.Refuse, lf.Interrupted, ""},
	{"no result", func(s *scene) { s.begin(lf.Step{Name: "c"}) }, lf.Refuse, lf.Interrupted, "c"},
	{"unclaimed", func(s *scene) { s.ledger.Generation, s.Claim = "", false }, lf.Skip, lf.Unclaimed, ""},
	{"edited", func(s *scene) { s.Steps[2].Checksum = sum("other") }, lf.Refuse, lf.Edited, "b"},
	{"ahead", func(s *scene) { s.ledger.Locks["z"] = lf.Lock{} }, lf.Refuse, lf.Ahead, "z"},
	{"out of order", func(s *scene) { delete(s.ledger.Locks, "a") }, lf.Refuse, lf.OutOfOrder, "a"},
}

func TestTheFirstRowThatFitsWins(t *testing.T) {
	for i, row := range rows {
		for _, later := range rows[i:] {
			if row.reason == lf.OtherGeneration && later.name == "an adoption" {
				continue // an adoption into this generation makes the host its own
			}
			t.Run(row.name+" over "+later.name, func(t *testing.T) {
				s := newScene()
				s.owesReboot()
				later.arrange(s)
				row.arrange(s)
				got := s.decide()
				assert.Equal(t, lf.Decision{Verdict: row.verdict, Reason: row.reason, Step: row.step, Needs: got.Needs}, got)
			})
		}
	}
}

func TestDecide(t *testing.T) {
	const a, conf, b = 0, 1, 2
	needs := func(needs ...lf.Need) []lf.Need { return append(needs, "", "", "")[:3] }
	refuse := func(reason lf.Reason, step string, found ...lf.Need) lf.Decision {
		return lf.Decision{Verdict: lf.Refuse, Reason: reason, Step: step, Needs: needs(found...)}
	}
	proceed := func(found ...lf.Need) lf.Decision { return lf.Decision{Needs: needs(found...)} }
	edit := func(s *scene, step int, accepts ...string) {
		s.Steps[step].Checksum, s.Steps[step].Accepts = sum("new"), accepts
	}
	stale := func(s *scene) { s.Committed = noon.Add(-time.Second) }
	everything := needs(lf.New, lf.New, lf.New)

	for _, tc := range []struct {
		name    string
		arrange func(*scene)
		want    lf.Decision
	}{
		{"nothing to do", func(*scene) {}, proceed()},
		{"a blank host", (*scene).blank, lf.Decision{Claim: true, Needs: everything}},
		{"claim concerns only blank hosts", func(s *scene) { s.Claim = false }, proceed()},
		{"an appended step", func(s *scene) { delete(s.ledger.Locks, "b") }, proceed("", "", lf.New)},
		{"another generation's locks count for nothing", func(s *scene) { s.Generation = "g2" }, lf.Decision{Verdict: lf.Skip, Reason: lf.OtherGeneration, Needs: everything}},
		{"half adopted into this generation", func(s *scene) { s.Generation, s.ledger.Turn.Adoption = "g2", &lf.Adoption{Generation: "g2"} }, refuse(lf.Interrupted, "", everything...)},
		{"our own mark", func(s *scene) { s.ledger.Mark = &lf.Holder{Run: "mine", Alive: true} }, proceed()},
		{"a dead mark", func(s *scene) { s.ledger.Mark = &lf.Holder{Run: "theirs"} }, proceed()},
		{"an interrupted repeatable step", func(s *scene) { s.begin(s.Steps[conf]) }, proceed("", lf.New)},
		{"the kind that a step began as counts", func(s *scene) { s.begin(s.Steps[b]); s.Steps[b].Repeatable = true }, refuse(lf.Interrupted, "b", "", "", lf.New)},
		{"an accepted edit", func(s *scene) { edit(s, a, sum("a")[:12]) }, proceed()},
		{"accepts in capitals", func(s *scene) { edit(s, a, strings.ToUpper(sum("a"))) }, proceed()},
		{"accepts of another version", func(s *scene) { edit(s, a, sum("b"), "") }, refuse(lf.Edited, "a")},
		{"made repeatable", func(s *scene) { s.Steps[a].Repeatable = true }, refuse(lf.Edited, "a")},
		{"made repeatable under accepts", func(s *scene) { s.Steps[a].Repeatable, s.Steps[a].Accepts = true, []string{sum("a")} }, proceed()},
		{"made repeatable and edited", func(s *scene) { edit(s, a, sum("a")); s.Steps[a].Repeatable = true }, proceed(lf.Changed)},
		{"made a once-step", func(s *scene) { s.Steps[conf].Repeatable = false }, proceed()},
		{"made a once-step and edited", func(s *scene) { edit(s, conf); s.Steps[conf].Repeatable = false }, proceed("", lf.Changed)},
		{"a changed repeatable step", func(s *scene) { edit(s, conf) }, proceed("", lf.Changed)},
		{"accepts keeps no edit from a repeatable step", func(s *scene) { edit(s, conf, sum("conf")) }, proceed("", lf.Changed)},
		{"a repeatable step's inputs", func(s *scene) { s.Steps[conf].Inputs = "other" }, proceed("", lf.Changed)},
		{"a once-step's inputs", func(s *scene) { s.Steps[a].Inputs = "other" }, lf.Decision{Needs: needs(), OtherInputs: []string{"a"}}},
		{"drift", func(s *scene) { s.Steps[conf].Drifted = true }, proceed("", lf.Drifted)},
		{"a removed repeatable step", func(s *scene) { s.ledger.Locks["z"] = lf.Lock{Repeatable: true} }, proceed()},
		{"an inserted repeatable step", func(s *scene) { delete(s.ledger.Locks, "conf") }, proceed("", lf.New)},
		{"an older checkout", func(s *scene) { edit(s, conf); stale(s) }, refuse(lf.Ahead, "conf", "", lf.Changed)},
		{"an older checkout that changes nothing", stale, proceed()},
		{"an older checkout, allowed", func(s *scene) { edit(s, conf); stale(s); s.AllowAhead = true }, proceed("", lf.Changed)},
		{"no checkout", func(s *scene) { edit(s, conf); s.Committed = time.Time{} }, proceed("", lf.Changed)},
		{"out of order, allowed", func(s *scene) { delete(s.ledger.Locks, "a"); s.AllowOutOfOrder = true }, proceed(lf.New)},
		{"nothing allows an edit", func(s *scene) { edit(s, a); s.AllowAhead, s.AllowOutOfOrder = true, true }, refuse(lf.Edited, "a")},
		{"a reboot is owed", (*scene).owesReboot, lf.Decision{Needs: needs(), Reboot: "a"}},
		{"a reboot is paid", func(s *scene) { s.owesReboot(); s.ledger.Boot = "later" }, proceed()},
		{"reboot added to a step that ran", func(s *scene) { s.Steps[a].Reboot, s.ledger.Boot = true, "earlier" }, proceed()},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := newScene()
			tc.arrange(s)
			assert.Equal(t, tc.want, s.decide())
		})
	}
}

func randomScene(random *rand.Rand) *scene {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	version := func(name string) lf.Step {
		return lf.Step{Name: name, Checksum: sum(fmt.Sprint(oneIn(6))), Inputs: fmt.Sprint(oneIn(6)), Repeatable: oneIn(3), Reboot: oneIn(8)}
	}
	s := newScene()
	s.Steps, s.ledger.Locks, s.AllowAhead, s.AllowOutOfOrder = nil, map[string]lf.Lock{}, oneIn(3), oneIn(3)
	for _, i := range random.Perm(5) {
		step := version(fmt.Sprint("s", i))
		if !oneIn(3) {
			s.ledger.Locks[step.Name] = lockOf(step)
		}
		if oneIn(5) {
			step = version(step.Name)
		}
		step.Drifted = oneIn(4)
		if oneIn(4) {
			step.Accepts = []string{version("").Checksum[:12]}
		}
		if !oneIn(10) {
			s.Steps = append(s.Steps, step)
		}
	}
	for _, row := range rows[:7] {
		if oneIn(20) {
			row.arrange(s)
		}
	}
	return s
}

func TestNoDecisionBreaksThePromise(t *testing.T) {
	seen := map[lf.Reason]bool{}
	for seed := range uint64(4000) {
		s := randomScene(rand.New(rand.NewPCG(seed, 0)))
		locks := maps.Clone(s.ledger.Locks)
		got := s.decide()
		seen[got.Reason] = true
		require.Equal(t, got, s.decide(), "seed %d: the decision is a function", seed)
		require.Equal(t, locks, s.ledger.Locks, "seed %d: it changes nothing", seed)
		if got.Verdict != lf.Proceed {
			continue
		}
		turn := s.ledger.Turn
		require.True(t, s.ledger.Damage == nil && s.ledger.Mark == nil && !turn.Alive && turn.Open == nil && turn.Adoption == nil, "seed %d", seed)
		require.Equal(t, s.Generation, s.ledger.Generation, "seed %d", seed)

		for i, step := range s.Steps {
			lock, locked := locks[step.Name]
			require.Equal(t, !locked, got.Needs[i] == lf.New, "seed %d: %s is new if it has no lock", seed, step.Name)
			if got.Needs[i] == lf.Done {
				continue
			}
			if locked && !lock.Repeatable {
				require.True(t, step.Repeatable && step.Accepted(lock.Checksum), "seed %d: %s runs again unasked", seed, step.Name)
			}
			s.ledger.Locks[step.Name], s.Steps[i].Drifted = lockOf(step), false
			// A run may end after any step, and the next must be able to go on.
			require.Equal(t, lf.Proceed, s.decide().Verdict, "seed %d: after %s", seed, step.Name)
		}
		require.False(t, slices.ContainsFunc(s.decide().Needs, func(need lf.Need) bool { return need != lf.Done }), "seed %d: a run leaves nothing to do", seed)
	}
	assert.Len(t, seen, 9, "every reason came up, and so did none")
}
