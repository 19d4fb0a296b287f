// Package site generates what an operator has written: the files, their sources and their values.
// It also says what they mean, by rules of its own and without asking sub.
package site

import (
	"slices"
	"strconv"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/tree"
)

// Site is the meaning of an operator's folder. Write spells it out.
type Site struct {
	Hosts []*Host
	// Shared holds the vars that are the same on every host.
	Shared tree.Table
	// Rotations counts how often each secret has been changed.
	Rotations map[string]int
	// Main requires Base, which may be nil.
	Main, Base *File
	// Match, if set, is what a host must meet to stay in the inventory.
	Match *Condition
	// DropsUnreachable is whether a filter leaves out the hosts that are down.
	DropsUnreachable bool
	// Tested, if set, is the test "chosen", which some hosts fail.
	Tested *Condition

	// Spelling chooses the language, and where each value comes from. It changes no meaning.
	Spelling dice.Dice
	// Doubtful asks for a spelling that sub may refuse.
	Doubtful bool

	settings dice.Dice
	steps    int
}

// File is one of the site's files.
type File struct {
	Name, Gen, StateDir, Layer string
	Claims                     bool
	// Rolls is whether it has a rollout, and Hooks whether that has before and after.
	Rolls, Hooks bool
	// ToleratesFailure is whether the rollout goes on after one.
	ToleratesFailure bool
	Steps            []*Step
	Tasks            []*Task
}

// Ledger returns the ledger's folder within a host's home.
func (f *File) Ledger() string {
	if f.Layer != "" {
		return f.StateDir + "/layers/" + f.Layer
	}
	return f.StateDir
}

// StateDirs are the folders, within a host's home, in which a ledger may be.
var StateDirs = []string{".sub", "state", "var/ledger"}

// New makes a site, with a step for each of steps.
func New(d dice.Dice, steps []dice.Dice) *Site {
	s := &Site{Shared: tree.Table{}, Rotations: map[string]int{}, Spelling: d.In("spelling"), settings: d}
	for _, name := range HostNames[:dice.Pick(d, "hosts", 2, 2, 2, 2, 2, 3)] {
		s.Hosts = append(s.Hosts, NewHost(name, d.In(name)))
	}
	for _, name := range SharedNames {
		s.Shared[name] = SharedValue(name, d)
	}
	if match := dice.Pick(d, "match", Conditions...); d.Chance("matches", 10) && slices.ContainsFunc(s.Hosts, match.Holds) {
		s.Match = &match
	}
	if name := HostNames[2]; len(s.Hosts) == 2 && d.Chance("unmanaged", 15) {
		s.Hosts = append(s.Hosts, NewHost(name, d.In(name)))
		s.Hosts[2].Unmanaged = true
	}
	if d.Chance("tests", 25) {
		s.Tested = new(dice.Pick(d, "tested", Conditions...))
	}
	s.DropsUnreachable = d.Chance("drops", 12)
	s.Main = &File{
		Name: "sub", Gen: "web-1", Claims: !d.Chance("unclaimed", 5),
		StateDir: dice.Pick(d, "state_dir", StateDirs...), Layer: dice.Pick(d, "layer", "", "", "", "role"),
	}
	if d.Chance("requires", 12) {
		s.Base = &File{Name: "base", Gen: "base-1", Claims: true, StateDir: s.Main.StateDir, Layer: "base"}
		s.Append(s.Base, d.In("base"))
	}
	for _, file := range s.Files() {
		file.Rolls = d.In(file.Name).Chance("rollout", 18)
		file.Hooks = file.Rolls && d.In(file.Name).Chance("hooks", 60)
		file.ToleratesFailure = file.Rolls && d.In(file.Name).Chance("max_failures", 40)
	}
	for _, step := range steps {
		s.Append(s.Main, step)
	}
	for _, name := range []string{"patch", "restart"} {
		if !d.Chance("task "+name, 35) {
			break
		}
		s.Main.addTask(name, d.In(name))
	}
	return s
}

// Files returns the files in the order in which they run.
func (s *Site) Files() []*File {
	if s.Base == nil {
		return []*File{s.Main}
	}
	return []*File{s.Base, s.Main}
}

// AllSteps returns those of every file and task.
func (s *Site) AllSteps() (steps []*Step) {
	for _, file := range s.Files() {
		steps = append(steps, file.AllSteps()...)
	}
	return steps
}

// Steps returns every file's own.
func (s *Site) Steps() (steps []*Step) {
	for _, file := range s.Files() {
		steps = append(steps, file.Steps...)
	}
	return steps
}

// Append adds a step, under a name that no other has had.
func (s *Site) Append(file *File, d dice.Dice) *Step {
	s.steps++
	step := newStep("", "s"+strconv.Itoa(s.steps), d, file.Steps)
	file.Steps = append(file.Steps, step)
	return step
}
