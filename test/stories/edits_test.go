package stories

import (
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/site"
)

// changes are what may happen between two commands.
var changes = []action{
	{"edit a repeatable step", 4, edit((*story).editRepeatable)},
	{"append a step", 6, edit((*story).appendStep)},
	{"insert a step", 2, edit((*story).insertStep)},
	{"move a file to another step", 5, edit((*story).moveEntry)},
	{"edit a once-step", 3, edit((*story).editOnce)},
	{"accept an edit", 12, edit((*story).accept)},
	{"edit a file's content", 6, edit((*story).editContent)},
	{"change a var", 4, edit((*story).changeVar)},
	{"change a host's values", 3, edit((*story).changeHost)},
	{"change a secret", 6, edit((*story).rotate)},
	{"give or take a secret", 3, edit((*story).toggleSecret)},
	{"move the ledger", 4, edit((*story).moveLedger)},
	{"begin a generation", 1, edit((*story).beginGeneration)},
	{"take a step out", 2, edit((*story).removeStep)},
	{"edit a task", 12, edit((*story).editTask)},
	{"stop managing a host", 2, edit((*story).stopManaging)},
	{"respell", 6, (*story).respell},
	{"edit a file by hand", 9, (*story).editByHand},
	{"remove a file by hand", 4, (*story).removeByHand},
	{"change a mode by hand", 2, (*story).chmodByHand},
	{"set a trap", 9, (*story).setTrap},
	{"take a host down", 2, (*story).takeDown},
	{"rebuild a host", 2, (*story).rebuild},
	{"lose a reply", 2, (*story).loseReply},
	{"break a hook", 3, (*story).breakHook},
	{"mend", 12, (*story).mend},
}

// prologues are what may happen to blank hosts.
var prologues = []action{
	{"edit a file by hand", 6, (*story).editByHand},
	{"set a trap", 10, (*story).setTrap},
	{"take a host down", 1, (*story).takeDown},
	{"lose a reply", 2, (*story).loseReply},
	{"break a hook", 2, (*story).breakHook},
}

// edit makes an action of a change to the site's meaning.
func edit(change func(*story, dice.Dice) bool) func(*story, dice.Dice) bool {
	return func(s *story, d dice.Dice) bool {
		if !change(s, d) {
			return false
		}
		s.hints = nil // they may repeat a --var that is out of date
		for _, h := range s.hosts {
			h.settled = false
		}
		s.publish()
		return true
	}
}

func (s *story) someStep(d dice.Dice, fits func(*site.Step) bool) (*site.Step, bool) {
	return some(d, "step", s.site.AllSteps(), fits)
}

func (s *story) appendStep(d dice.Dice) bool {
	s.site.Append(dice.Pick(d, "file", append(s.site.Files(), s.site.Main)...), d.In("step"))
	return true
}

func (s *story) insertStep(d dice.Dice) bool {
	file := s.site.Main
	at, steps := d.Below("place", len(file.Steps)), file.Steps
	file.Steps = slices.Clone(steps[:at])
	step := s.site.Append(file, d.In("step"))
	file.Steps = append(file.Steps, steps[at:]...)
	s.troubled = s.troubled || !step.Repeatable
	return true
}

func (s *story) moveEntry(d dice.Dice) bool {
	from, found := s.someStep(d, func(step *site.Step) bool { return step.Repeatable && step.Scripted && len(step.Entries) > 0 })
	if !found {
		return false
	}
	to, found := s.someStep(d.In("to"), func(step *site.Step) bool { return step.Repeatable && step != from })
	if found {
		to.Entries, from.Entries, to.Portable = append(to.Entries, from.Entries[0]), from.Entries[1:], to.Portable && from.Portable
		s.recordsSplit = true
	}
	return found
}

func (s *story) editRepeatable(d dice.Dice) bool {
	step, found := s.someStep(d, func(step *site.Step) bool { return step.Repeatable && step.Scripted })
	if found {
		step.Version++
	}
	return found
}

func (s *story) editOnce(d dice.Dice) bool {
	step, found := s.someStep(d, func(step *site.Step) bool { return !step.Repeatable && step.Task == "" })
	if found {
		step.Version++
		s.troubled = true
	}
	return found
}

// accept lists the checksums that the hosts have for an edited once-step.
func (s *story) accept(d dice.Dice) bool {
	step, found := s.someStep(d, func(step *site.Step) bool { return !step.Repeatable && step.Version > 1 })
	if !found {
		return false
	}
	before := len(step.Accepts)
	for _, h := range s.hosts {
		for _, lock := range locksIn(h.files) {
			if sum := strings.TrimPrefix(lock.fields["checksum"], "v1:"); s.step(lock.step) == step && !slices.Contains(step.Accepts, sum[:12]) {
				step.Accepts = append(step.Accepts, sum[:12])
			}
		}
	}
	slices.Sort(step.Accepts)
	return len(step.Accepts) > before
}

func (s *story) editContent(d dice.Dice) bool {
	step, found := s.someStep(d, func(step *site.Step) bool { return step.Repeatable && len(step.Entries) > 0 })
	if found {
		dice.Pick(d, "entry", step.Entries...).Version++
	}
	return found
}

func (s *story) changeVar(d dice.Dice) bool {
	name := dice.Pick(d, "var", site.SharedNames...)
	s.site.Shared[name] = site.SharedValue(name, d)
	return true
}

// changeHost leaves alone the values that a filter reads, since two runs with no host in common may each run a fleet step.
func (s *story) changeHost(d dice.Dice) bool {
	if s.site.Match != nil {
		return false
	}
	h := s.someHost(d)
	values := site.NewHost(h.Name, d)
	h.values.Rack, h.values.Debug, h.values.Minor = values.Rack, values.Debug, values.Minor
	return true
}

// stopManaging leaves a ledger that must get no further note. It spares a host that may alone know of a fleet step.
func (s *story) stopManaging(dice.Dice) bool {
	h := s.hosts[len(s.hosts)-1]
	begun := func(step instance) bool {
		return step.Fleet && (len(s.spentOn(step.key)) > 0 || slices.Contains(s.doneOnLostHosts, step.key))
	}
	if h.values.Unmanaged || s.site.Match != nil || slices.ContainsFunc(s.instances(), begun) {
		return false
	}
	h.values.Unmanaged = true
	return true
}

func (s *story) rotate(d dice.Dice) bool {
	name, found := some(d, "secret", []string{site.Token, site.Key}, s.site.Uses)
	if found {
		s.site.Rotations[name]++
	}
	return found
}

func (s *story) toggleSecret(d dice.Dice) bool {
	step, found := s.someStep(d, func(step *site.Step) bool { return step.Repeatable })
	if found {
		step.Secret = !step.Secret
	}
	return found
}

// moveLedger keeps to one generation, since a new one in a new place is a new start.
func (s *story) moveLedger(d dice.Dice) bool {
	if s.regenerated || s.repeatsAllowed {
		return false
	}
	file := s.site.Main
	if d.Chance("layer", 50) {
		file.Layer, _ = some(d, "name", []string{"", "role", "app"}, func(layer string) bool { return layer != file.Layer })
	} else {
		file.StateDir, _ = some(d, "name", site.StateDirs, func(dir string) bool { return dir != file.StateDir })
	}
	s.relocated, s.recordsSplit, s.troubled = true, true, true
	return true
}

func (s *story) beginGeneration(dice.Dice) bool {
	if s.regenerated || s.relocated {
		return false
	}
	s.site.Main.Gen, s.regenerated, s.recordsSplit, s.troubled = "web-2", true, true, true
	return true
}

func (s *story) removeStep(d dice.Dice) bool {
	file := s.site.Main
	if len(file.Steps) < 2 {
		return false
	}
	i := d.Below("step", len(file.Steps))
	s.troubled = s.troubled || !file.Steps[i].Repeatable
	file.Steps = slices.Delete(file.Steps, i, i+1)
	return true
}

// respell takes the same values from other sources, so a host that was settled stays so.
func (s *story) respell(d dice.Dice) bool {
	s.site.Spelling, s.hints = d.In("spelling"), nil
	s.note("# the same site, spelt otherwise")
	s.publish()
	return true
}
