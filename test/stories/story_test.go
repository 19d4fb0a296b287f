package stories

import (
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/site"
	"github.com/sub/sub/test/stories/internal/world"
)

// story is the state machine: what the operator has written, the hosts, and what is known of their past.
type story struct {
	site     *site.Site
	written  site.Written
	access   site.Access
	operator *world.Operator
	hosts    []*host

	// choices holds the meaning of each --limit and --where that the story has made up.
	choices map[string]func(*site.Host) bool
	// hints are the commands that the last one suggested.
	hints []command
	// checkedHints holds the commands that are known to parse.
	checkedHints map[string]bool
	// secrets holds every value that a secret has had. A stray one was printed by a step that does not list it.
	secrets, stray map[site.Secret]bool
	// troubled is set once something has happened for which sub may fail or refuse a host.
	troubled bool
	// relocated is set once the ledger has moved, and regenerated once the file has another generation.
	relocated, regenerated bool
	// recordsSplit is set once a file may have been written by another step than has it now, or under another ledger.
	recordsSplit bool
	// doneOnLostHosts holds the fleet steps whose host has since been rebuilt.
	doneOnLostHosts []string
	// repeatsAllowed is set once the operator has agreed that a fleet step may run again.
	repeatsAllowed bool
	handWritten    int
	// runs holds each task and id that has been run. An outdated one's task has been edited since.
	runs     []taskRun
	outdated map[taskRun]bool

	transcript strings.Builder
	tally      map[string]int
}

// host is one host, with its values and its past.
type host struct {
	*world.Host
	values *site.Host
	// files is what it held after the last command or change by hand.
	files world.Snapshot
	// attempts holds how each step's latest attempt ended, and journalRead how much of the journal that covers.
	attempts    map[string]attempt
	journalRead int
	// vouched holds the steps that the operator has declared done here, and succeeded those that ever were.
	vouched, succeeded map[string]bool
	// originals are the contents that sub did not write, and heldSecret the paths where it last wrote a secret.
	originals  []original
	heldSecret map[string]bool
	// settled is whether it was brought up to date, and nothing that matters has changed since.
	settled bool
	// packetsToCut is for the next command that changes hosts.
	packetsToCut int
}

func blankHost(machine *world.Host, values *site.Host) *host {
	return &host{
		Host: machine, values: values, files: machine.Snapshot(),
		attempts: map[string]attempt{}, vouched: map[string]bool{}, succeeded: map[string]bool{}, heldSecret: map[string]bool{},
	}
}

// verdict ends a story. Its text must not vary with the details, since rapid shrinks only to the same failure.
type verdict string

// tell acts a plot out.
func tell(machine *world.Machine, p plot) (told outcome) {
	s := &story{
		site: site.New(p.site, p.steps), choices: map[string]func(*site.Host) bool{}, checkedHints: map[string]bool{},
		secrets: map[site.Secret]bool{}, stray: map[site.Secret]bool{}, tally: map[string]int{"stories": 1},
		outdated: map[taskRun]bool{},
	}
	stderr := os.Stderr
	watchdog := time.AfterFunc(5*harness.Patience, func() {
		fmt.Fprintln(stderr, s.transcript.String())
		debug.SetTraceback("all")
		panic("the story above hangs")
	})
	defer watchdog.Stop()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case verdict:
			told.Verdict = string(cause)
		default:
			told.Verdict = "a panic"
			s.note("%v\n%s", cause, debug.Stack())
		}
		told.Transcript, told.Tally = s.transcript.String(), s.tally
	}()

	stage, err := machine.NewWorld(lists.Map(s.site.Hosts, func(h *site.Host) string { return h.Name }))
	s.must(err)
	defer stage.Close()
	s.operator, s.access = stage.Operator, stage.Access
	for i, each := range stage.Hosts {
		s.hosts = append(s.hosts, blankHost(each, s.site.Hosts[i]))
	}
	s.publish()
	for i, scene := range p.scenes {
		s.play(scene, i == 0)
	}
	return told
}

// play acts out one scene. In the first, the hosts are blank.
func (s *story) play(d dice.Dice, first bool) {
	befores, afters, count := changes, commands, dice.Pick(d, "changes", 1, 1, 2, 2, 3)
	if first {
		befores, afters, count = prologues, openings, dice.Pick(d, "changes", 0, 0, 1, 1, 2)
	}
	for i := range count {
		s.act(d.In(fmt.Sprint("change", i)), befores)
	}
	s.act(d, afters)
	for i := range 3 {
		d := d.In(fmt.Sprint("hint", i))
		if len(s.hints) == 0 || !d.Chance("heeds", 55) {
			return
		}
		if d.Chance("mends", 75) {
			s.mend(d)
		}
		s.followHint(d)
	}
}

// action is something that may happen next. do returns false, and does nothing, if it cannot happen now.
type action struct {
	name   string
	weight int
	do     func(*story, dice.Dice) bool
}

// act does one of the actions.
func (s *story) act(d dice.Dice, actions []action) {
	var lots []action
	for _, each := range actions {
		lots = append(lots, slices.Repeat([]action{each}, each.weight)...)
	}
	for try := range 20 {
		if chosen := dice.Pick(d, fmt.Sprint("action", try), lots...); chosen.do(s, d) {
			s.tally["action: "+chosen.name]++
			return
		}
	}
}

// publish writes the site to the operator's folder, and notes what has changed there.
func (s *story) publish() {
	old := s.written
	s.written = s.site.Write(s.access)
	s.must(s.operator.Publish(s.written))
	for _, name := range slices.Sorted(maps.Keys(s.written.Sources)) {
		s.noteFile(name, old.Sources[name].Text, s.written.Sources[name].Text)
	}
	for _, name := range slices.Sorted(maps.Keys(old.Sources)) {
		if _, kept := s.written.Sources[name]; !kept {
			s.note("rm %s", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.written.Env)) {
		if value := s.written.Env[name]; value != old.Env[name] {
			s.note("export %s", shellWords(name+"="+value))
		}
	}
	for _, h := range s.hosts {
		s.secrets[site.JoinKey(h.Name)] = true
		s.secrets[s.site.Secret(site.Token, h.Name)], s.secrets[s.site.Secret(site.Key, h.Name)] = true, true
	}
}

// some returns one of the items that fit.
func some[T any](d dice.Dice, label string, items []T, fits func(T) bool) (item T, found bool) {
	items = slices.DeleteFunc(slices.Clone(items), func(each T) bool { return !fits(each) })
	if len(items) == 0 {
		return item, false
	}
	return dice.Pick(d, label, items...), true
}

func (s *story) someHost(d dice.Dice) *host { return dice.Pick(d, "host", s.hosts...) }

// step finds a step by its name in the journal. It is nil for one that was taken out.
func (s *story) step(key string) *site.Step {
	name, run := splitKey(key)
	for _, step := range s.site.AllSteps() {
		if step.Name == name && step.Task == run.task {
			return step
		}
	}
	return nil
}
