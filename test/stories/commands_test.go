package stories

import (
	"slices"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/site"
)

// commands are what may end a scene.
var commands = []action{
	{"provision", 44, (*story).provision},
	{"provision, with a doubtful spelling", 4, (*story).provisionDoubtfully},
	{"plan", 6, (*story).plan},
	{"status", 4, reading("status", []string{"--no-secrets"})},
	{"logs", 8, (*story).logs},
	{"logs, after a secret has changed", 16, (*story).logsAfterRotation},
	{"history", 2, reading("history", []string{"--since", "1h"})},
	{"test", 3, reading("test", []string{"--any-gen"})},
	{"query", 2, reading("query", nil)},
	{"adopt", 7, (*story).adopt},
	{"resolve", 40, (*story).resolve},
	{"export", 10, (*story).export},
	{"run a task", 50, (*story).runTask},
	{"run a task, edit it and run it again", 25, (*story).runEditedTask},
	{"run a task that fails, and then another command", 35, (*story).runIntoTrouble},
	{"run a task dry", 8, (*story).runDry},
}

// openings are the commands for blank hosts.
var openings = []action{
	{"provision", 88, (*story).provision},
	{"adopt", 4, (*story).adopt},
	{"export", 12, (*story).export},
	{"provision, and run a task", 130, (*story).provisionAndRun},
	{"run a task", 4, (*story).runTask},
}

// flags is a command line that is being made up.
type flags struct {
	args []string
	dice dice.Dice
}

func (s *story) begin(verb string, d dice.Dice) *flags {
	takesEstate := slices.Contains([]string{"provision", "plan", "status", "test", "history"}, verb)
	if takesEstate && s.written.EstateFlags != nil && d.Chance("estate", 75) {
		return &flags{append([]string{verb}, s.written.EstateFlags...), d}
	}
	return &flags{append([]string{verb}, s.written.Flags...), d}
}

func (f *flags) maybe(percent int, words ...string) {
	if len(words) > 0 && f.dice.Chance(words[0], percent) {
		f.args = append(f.args, words...)
	}
}

func (s *story) stepFlags(verb string, d dice.Dice) *flags {
	f := s.begin(verb, d)
	estate := s.parse(f.args).estate
	if !estate {
		f.maybe(12, "--through", dice.Pick(d, "through", s.site.Main.Steps...).Name)
	}
	if step, found := some(d, "rerun", s.stepsOf(s.parse(f.args), s.site.Main), func(step *site.Step) bool { return step.Repeatable }); found {
		f.maybe(15, "--rerun", step.Name)
	}
	f.maybe(8, "--batches", dice.Pick(d, "batches", "1", "1,100%", "50%"))
	if !s.site.Main.Claims {
		f.maybe(70, "--claim")
	}
	if s.site.Base != nil && !estate {
		f.maybe(75, "--with-required")
	}
	return f
}

func (s *story) provision(d dice.Dice) bool {
	f := s.stepFlags("provision", d)
	f.maybe(25, s.choose(d)...)
	f.maybe(55, "--format", "json")
	f.maybe(20, "--verbose")
	f.maybe(5, "--note", "ticket 12; it's urgent")
	f.maybe(5, "--parallel", "1")
	s.run(s.parse(f.args))
	return true
}

// provisionDoubtfully spells one thing in a way that sub must refuse, unless it does what was meant.
func (s *story) provisionDoubtfully(d dice.Dice) bool {
	choice := s.chooseDoubtfully(d)
	if s.site.Doubtful = choice == nil; s.site.Doubtful {
		s.publish()
		defer func() {
			s.site.Doubtful, s.hints = false, nil
			s.publish()
		}()
	}
	c := s.parse(append(s.stepFlags("provision", d).args, choice...))
	c.doubtful = true
	s.run(c)
	return true
}

func (s *story) plan(d dice.Dice) bool {
	f := s.stepFlags("plan", d)
	f.maybe(25, s.choose(d)...)
	f.maybe(60, "--format", dice.Pick(d, "format", "json", "markdown"))
	f.maybe(25, "--no-secrets")
	f.maybe(20, "--exit-code")
	s.run(s.parse(f.args))
	return true
}

// reading makes an action of a command that changes nothing.
func reading(verb string, option []string) func(*story, dice.Dice) bool {
	return func(s *story, d dice.Dice) bool {
		f := s.begin(verb, d)
		f.maybe(25, s.choose(d)...)
		f.maybe(60, "--format", "json")
		f.maybe(25, option...)
		s.run(s.parse(f.args))
		return true
	}
}

func (s *story) logs(d dice.Dice) bool {
	step, found := some(d, "step", s.site.Main.AllSteps(), func(step *site.Step) bool { return step.Secret })
	if !found || d.Chance("any step", 30) {
		step = dice.Pick(d, "step", s.site.Main.AllSteps()...)
	}
	f := s.begin("logs", d)
	f.maybe(75, step.Name)
	if run, found := some(d, "run", s.runs, func(run taskRun) bool { return run.task == step.Task }); found {
		f.maybe(50, "--task", run.task)
		f.maybe(30, "--id", run.id)
	}
	f.maybe(25, s.choose(d)...)
	f.maybe(50, "--format", "json")
	s.run(s.parse(f.args))
	return true
}

// logsAfterRotation asks for logs that hold a secret which sub can no longer read.
func (s *story) logsAfterRotation(d dice.Dice) bool { return edit((*story).rotate)(s, d) && s.logs(d) }

func (s *story) adopt(d dice.Dice) bool {
	if !slices.ContainsFunc(s.site.Main.Steps, func(step *site.Step) bool { return !step.Repeatable }) {
		return false
	}
	f := s.begin("adopt", d)
	f.maybe(40, s.choose(d)...)
	f.maybe(25, "--through", dice.Pick(d, "through", s.site.Main.Steps...).Name)
	f.maybe(60, "--force")
	f.maybe(50, "--format", "json")
	if s.regenerated {
		f.maybe(90, "--from-gen", "web-1")
	}
	s.run(s.parse(f.args))
	return true
}

// resolve settles a step that was killed. The operator may have finished its work by hand.
func (s *story) resolve(d dice.Dice) bool {
	h, found := some(d, "host", s.hosts, func(h *host) bool { return s.inInventory(h) && len(h.cutShort()) > 0 })
	if !found {
		return false
	}
	f := s.begin("resolve", d)
	f.args = append(f.args, dice.Pick(d, "answer", "--retry", "--done"))
	f.maybe(60, "--limit", h.Name)
	if _, run := splitKey(h.cutShort()[0]); run.task != "" {
		f.maybe(40, "--task", run.task, "--id", run.id)
	}
	s.run(s.parse(f.args))
	return true
}

// export runs the steps that can be exported as a script, on one host.
func (s *story) export(d dice.Dice) bool {
	steps := s.site.Main.Steps
	if end := slices.IndexFunc(steps, func(step *site.Step) bool { return !step.Portable || step.Secret }); end >= 0 {
		steps = steps[:end]
	}
	vars, possible := s.site.ExportFlags()
	h := s.someHost(d)
	if len(steps) == 0 || !possible || h.values.Unmanaged || h.blurts() { // a script has no secrets, and so masks none
		return false
	}
	c := s.parse(slices.Concat(s.begin("export", d).args, vars, []string{"--through", steps[len(steps)-1].Name}))
	if exported := s.run(c); exported.Exit == 0 {
		s.runScript(c, h, exported.Stdout)
	}
	return true
}
