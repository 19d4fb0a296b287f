package stories

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/site"
	"github.com/sub/sub/test/stories/internal/world"
)

// managedPaths returns the files that steps install or remove.
func (s *story) managedPaths() (paths []string) {
	for _, step := range s.site.AllSteps() {
		for _, entry := range step.Entries {
			paths = append(paths, entry.Paths()[:min(2, len(entry.Paths()))]...)
		}
	}
	return paths
}

// touched records a change that was made to a host by hand.
func (s *story) touched(h *host, err error, format string, args ...any) {
	s.must(err)
	s.note("%s$ "+format, append([]any{h.Name}, args...)...)
	h.files, h.settled = h.Snapshot(), false
}

func (s *story) editByHand(d dice.Dice) bool {
	h := s.someHost(d)
	path, found := some(d, "path", s.managedPaths(), func(string) bool { return true })
	if !found {
		return false
	}
	s.handWritten++
	text, mode := fmt.Sprintf("written by hand, no. %d.", s.handWritten), dice.Pick[fs.FileMode](d, "mode", 0o644, 0o644, 0o600)
	h.forget(path)
	h.expectSaved(path, text)
	s.troubled = s.troubled || h.heldSecret[path] // such an edit can be neither saved nor removed
	s.touched(h, h.Write(path, text+"\n", mode), "echo %s >%s  # mode %o, if it is new", shellWords(text), shellWords(path), mode)
	return true
}

func (s *story) removeByHand(d dice.Dice) bool {
	h, paths := s.someHost(d), s.managedPaths()
	for _, step := range s.site.Steps() {
		if step.Probed || step.UntilDone {
			paths = append(paths, step.Effect(), step.Effect())
		}
	}
	path, found := some(d, "path", paths, h.has)
	if found {
		h.forget(path)
		s.touched(h, h.Remove(path), "rm %s", shellWords(path))
	}
	return found
}

// chmodByHand opens up no secret, which would not be sub's doing.
func (s *story) chmodByHand(d dice.Dice) bool {
	h := s.someHost(d)
	path, found := some(d, "path", s.managedPaths(), func(path string) bool { return h.has(path) && len(s.secretsIn(h.files[path].Text)) == 0 })
	if found {
		mode := dice.Pick[fs.FileMode](d, "mode", 0o600, 0o666, 0o755)
		s.touched(h, os.Chmod(h.Path(path), mode), "chmod %o %s", mode, shellWords(path))
	}
	return found
}

func (h *host) has(path string) bool {
	_, exists := h.files[path]
	return exists
}

// knownFile holds the secrets that are in use on a host, for a step to print.
const knownFile = "story/known"

// The pieces of a trap. A step that fails counts on -e to stop it. STEP stands for its name in the journal, and TRAP for the trap's file.
const (
	failing   = `echo "fail STEP" >>` + site.JournalFile + `; false`
	onlyOnce  = `: >TRAP; `
	blurting  = `cat ` + knownFile + `; `
	cutting   = `: >` + world.CutFile
	vanishing = `echo down >` + world.CutFile + `.new; mv ` + world.CutFile + `.new ` + world.CutFile
)

var traps = []string{
	failing, failing, failing, blurting + failing, blurting + failing, onlyOnce + failing,
	onlyOnce + `kill -KILL $$`, onlyOnce + `kill -KILL $$`, onlyOnce + `kill -TERM $$`, onlyOnce + cutting, onlyOnce + vanishing,
}

// setTrap makes a step go wrong on one host, or on all. It favours one that has yet to run.
func (s *story) setTrap(d dice.Dice) bool {
	h := s.someHost(d)
	step, found := s.someStep(d, func(step *site.Step) bool {
		return step.Scripted && (step.Repeatable || step.Task != "" || h.attempts[step.Name] != finished)
	})
	if found {
		s.trap(step, h, d)
	}
	return found
}

func (s *story) trap(step *site.Step, h *host, d dice.Dice) {
	path := site.TrapPrefix + step.FullName()
	trap := strings.NewReplacer("STEP", step.JournalName(), "TRAP", path).Replace(dice.Pick(d, "trap", traps...))
	if !slices.Contains(s.site.Main.AllSteps(), step) { // a required file knows nothing of the other's secrets
		trap = strings.TrimPrefix(trap, blurting)
	}
	s.troubled = true
	for _, h := range dice.Pick(d, "where", []*host{h}, []*host{h}, s.hosts) {
		s.touched(h, h.Write(path, trap+"\n", 0o600), "echo %s >%s", shellWords(trap), path)
	}
	if step.Repeatable && h.attempts[step.Name] == finished {
		edit(func(*story, dice.Dice) bool { step.Version++; return true })(s, d)
	}
}

// loadTraps gives the traps that blurt the secrets of today.
func (s *story) loadTraps() {
	for _, h := range s.hosts {
		if !h.blurts() {
			continue
		}
		text := ""
		for _, secret := range s.site.SecretsInUse(h.Name) {
			text, s.stray[secret] = text+secret.Value+"\n", true
		}
		if !h.has(knownFile) || h.files[knownFile].Text != text {
			s.touched(h, h.Write(knownFile, text, 0o600), "printf %%s %s >%s", shellWords(text), knownFile)
		}
	}
}

func (h *host) blurts() bool {
	return slices.ContainsFunc(h.traps(), func(path string) bool { return strings.HasPrefix(h.files[path].Text, blurting) })
}

func (h *host) traps() (paths []string) {
	for path, file := range h.files {
		if strings.HasPrefix(path, site.TrapPrefix) && file.Text != "" {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func (s *story) takeDown(d dice.Dice) bool {
	h := s.someHost(d)
	h.GoDown()
	s.troubled = true
	s.note("# %s goes down", h.Name)
	return true
}

// rebuild wipes a host, unless it alone knows of a fleet step, which docs/reference/clusters.md says would run again.
func (s *story) rebuild(d dice.Dice) bool {
	h := s.someHost(d)
	var lost []string
	for _, step := range s.instances() {
		knows := func(other *host) bool {
			return other != h && s.inInventory(other) && other.attempts[step.key] == none && other.has(step.lock) && step.AppliesTo(other.values)
		}
		if !step.Fleet || !h.spent(step.key) && !slices.Contains(s.doneOnLostHosts, step.key) {
			continue
		} else if !slices.ContainsFunc(s.hosts, knows) {
			return false
		}
		lost = append(lost, step.key)
	}
	s.must(h.Wipe())
	*h, s.doneOnLostHosts = *blankHost(h.Host, h.values), append(s.doneOnLostHosts, lost...)
	s.note("# %s is rebuilt", h.Name)
	return true
}

// loseReply spares fil/ssh, since what that drops would then depend on timing.
func (s *story) loseReply(d dice.Dice) bool {
	if s.site.FilterLogsIn() {
		return false
	}
	h := s.someHost(d)
	h.packetsToCut, s.troubled = 8+d.Below("packets", 10), true
	s.note("# in the next run, the link to %s breaks after %d packets", h.Name, h.packetsToCut)
	return true
}

func (s *story) breakHook(d dice.Dice) bool {
	if !s.site.Main.Hooks {
		return false
	}
	file := site.StuckPrefix + s.someHost(d).Name
	s.must(s.operator.Write(file, "stuck\n", 0o644))
	s.troubled = true
	s.note("$ touch %s", file)
	return true
}

// mend ends every failure that lasts.
func (s *story) mend(dice.Dice) (mended bool) {
	for _, h := range s.hosts {
		if h.Down() {
			s.must(h.ComeBack())
			s.note("# %s comes back", h.Name)
			mended = true
		}
		for _, path := range h.traps() {
			s.touched(h, h.Remove(path), "rm %s", path)
			mended = true
		}
		if file := site.StuckPrefix + h.Name; s.operator.Read(file) != "" {
			s.must(s.operator.Remove(file))
			s.note("$ rm %s", file)
			mended = true
		}
	}
	return mended
}
