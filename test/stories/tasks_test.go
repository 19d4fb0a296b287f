package stories

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/site"
)

// taskRun is a task under one id. The zero value stands for the files' own steps.
type taskRun struct{ task, id string }

func (r taskRun) String() string { return r.task + "/" + r.id }

// splitKey reads a step's name in the journal: NAME, or NAME@TASK/ID.
func splitKey(key string) (name string, run taskRun) {
	name, rest, _ := strings.Cut(key, "@")
	run.task, run.id, _ = strings.Cut(rest, "/")
	return name, run
}

// instance is a step as the hosts know it. A task's step has one for each id.
type instance struct {
	*site.Step
	// key is its name in the journal, and lock the path of its lock.
	key, lock string
}

func (s *story) instanceOf(step *site.Step, run taskRun) instance {
	return instance{step, fmt.Sprint(step.Name, "@", run), fmt.Sprint(s.site.Main.Ledger(), "/tasks/", run, "/locks/", step.Name)}
}

// instances returns those of the files' own steps, and of every run so far.
func (s *story) instances() (all []instance) {
	for _, file := range s.site.Files() {
		for _, step := range file.Steps {
			all = append(all, instance{step, step.Name, file.Ledger() + "/locks/" + step.Name})
		}
	}
	for _, run := range s.runs {
		for _, step := range s.site.Main.Task(run.task).Steps {
			all = append(all, s.instanceOf(step, run))
		}
	}
	return all
}

var madeID = regexp.MustCompile(`--id ([\w.-]+)`)

// noteRun records the id of a run. One that sub has made, it must have printed, unless it could not choose its hosts.
func (s *story) noteRun(e *event) {
	if e.verb != "run" || e.Exit == 2 {
		return
	}
	if e.run.id == "" {
		if e.run.id = e.report.ID; e.run.id == "" && madeID.MatchString(e.Stderr) {
			e.run.id = madeID.FindStringSubmatch(e.Stderr)[1]
		}
		if e.run.id == "" && e.Exit == 1 && strings.Contains(e.Stderr, "so nothing was done") { // checkTasksApart holds it to that
			return
		} else if e.run.id == "" || slices.Contains(s.runs, e.run) {
			s.fail("a run without --id printed no new one", "%q", e.run.id)
		}
	}
	if slices.Contains(s.runs, e.run) {
		s.tally["an id was run again"]++
	} else {
		s.runs = append(s.runs, e.run)
	}
}

func (s *story) someTask(d dice.Dice) (*site.Task, bool) {
	return some(d, "task", s.site.Main.Tasks, func(*site.Task) bool { return true })
}

// ids are shared by the tasks, and one begins with another.
var ids = []string{"2026-1", "2026-12", "new", "v1.2_b"}

// runFlags gives a task an id that it has had, one of ids, or none.
func (s *story) runFlags(task *site.Task, d dice.Dice) *flags {
	f := &flags{append([]string{"run", task.Name}, s.written.Flags...), d}
	id := dice.Pick(d, "id", ids...)
	if earlier, found := some(d, "run", s.runs, func(run taskRun) bool { return run.task == task.Name }); found && d.Chance("again", 40) {
		id = earlier.id
	}
	f.maybe(80, "--id", id)
	f.maybe(15, "--batches", dice.Pick(d, "batches", "100%", "1,100%", "50%"))
	f.maybe(25, s.choose(d)...)
	f.maybe(55, "--format", "json")
	return f
}

func (s *story) runTask(d dice.Dice) bool {
	task, found := s.someTask(d)
	if found {
		s.runThis(task, d)
	}
	return found
}

func (s *story) runThis(task *site.Task, d dice.Dice) {
	f := s.runFlags(task, d)
	f.maybe(20, "--verbose")
	f.maybe(5, "--note", "ticket 12; it's urgent")
	s.run(s.parse(f.args))
}

func (s *story) runDry(d dice.Dice) bool {
	task, found := s.someTask(d)
	if found {
		s.run(s.parse(append(s.runFlags(task, d).args, "--dry-run")))
	}
	return found
}

// provisionAndRun is for blank hosts, which a task would skip.
func (s *story) provisionAndRun(d dice.Dice) bool {
	return len(s.site.Main.Tasks) > 0 && s.provision(d) && dice.Pick(d, "then", (*story).runTask, (*story).runTask, (*story).runIntoTrouble)(s, d.In("run"))
}

// runEditedTask runs it first only if no task has been run.
func (s *story) runEditedTask(d dice.Dice) bool {
	return (len(s.runs) > 0 || s.runTask(d.In("first"))) && edit((*story).editTask)(s, d) && s.runTask(d)
}

// runIntoTrouble is likely to leave a host marked, for the next command to meet.
func (s *story) runIntoTrouble(d dice.Dice) bool {
	task, found := s.someTask(d)
	if !found {
		return false
	}
	if !d.Chance("hook", 40) || !s.breakHook(d) {
		s.trap(dice.Pick(d, "step", task.Steps...), s.someHost(d), d)
	}
	s.runThis(task, d)
	switch d := d.In("next"); dice.Pick(d, "command", "none", "provision", "run") {
	case "provision":
		edit((*story).appendStep)(s, d)
		s.provision(d)
	case "run":
		s.runTask(d)
	}
	return true
}

// editTask may change anything, so the ids that the task has had may be refused from then on.
func (s *story) editTask(d dice.Dice) bool {
	task, found := s.someTask(d)
	if !found {
		return false
	}
	at := d.Below("place", len(task.Steps))
	switch step, how := task.Steps[at], dice.Pick(d, "edit", "script", "file", "file", "secret", "insert", "append", "remove"); {
	case how == "file" && len(step.Entries) > 0:
		dice.Pick(d, "entry", step.Entries...).Version++
	case how == "secret":
		step.Secret = !step.Secret
	case how == "insert":
		task.Insert(at, d.In("step"), s.site.Main)
	case how == "append":
		task.Insert(len(task.Steps), d.In("step"), s.site.Main)
	case how == "remove" && len(task.Steps) > 1:
		task.Steps = slices.Delete(task.Steps, at, at+1)
	default:
		step.Version++
	}
	for _, run := range s.runs {
		s.outdated[run] = s.outdated[run] || run.task == task.Name
	}
	return true
}

// taskMayBeRefused reports whether a command may fail for a task's rules, with nothing gone wrong.
func (s *story) taskMayBeRefused(e *event) bool {
	inTheWay := func(v visit) bool {
		marker, marked := markOf(v.before, s.site.Main.Ledger())
		return marked && marker != e.run || e.verb == "run" && s.site.Base != nil && v.before[s.site.Base.Ledger()+"/rolling"].Text != ""
	}
	taken := func(v visit) bool { return slices.Contains(e.chosen, v.host) && s.takes(e, v) }
	return slices.ContainsFunc(e.visits, inTheWay) || e.verb == "run" && (s.outdated[e.run] || !slices.ContainsFunc(e.visits, taken))
}

// checkTaskStepDone is for a run that exited 0. A lock that says skipped or elsewhere was judged when it was written.
func (s *story) checkTaskStepDone(v visit, step instance) {
	if !v.has(step.lock) {
		s.fail(workIsLeft, "%s has no lock on %s", step.key, v.Name)
	} else if step.When == nil && !step.Fleet && !v.done(step.key) {
		s.fail(workIsLeft, "%s has not run on %s", step.key, v.Name)
	}
}
