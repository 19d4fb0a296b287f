package stories

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/site"
)

// command is a command line, made up or taken from a hint.
type command struct {
	args []string
	verb string
	// flags holds the values of each flag by its long name; "" for one that takes none.
	flags map[string][]string
	file  *site.File
	// estate is whether it is given the files as one.
	estate bool
	// run is the one that it names. Its id is empty until sub has made one.
	run taskRun
	// doubtful is whether it may be refused for how it or the file is spelt.
	doubtful bool
}

var (
	longNames  = map[string]string{"-f": "--file", "-H": "--hosts"}
	valueFlags = []string{
		"--file", "--hosts", "--var", "--limit", "--where", "--format", "--through", "--rerun",
		"--batches", "--allow", "--note", "--parallel", "--from-gen", "--since", "--task", "--id",
	}
)

func (s *story) parse(args []string) command {
	c := command{args: args, verb: args[0], flags: map[string][]string{}, file: s.site.Main}
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		flag, value := cmp.Or(longNames[rest[0]], rest[0]), ""
		if slices.Contains(valueFlags, flag) && len(rest) > 1 {
			rest, value = rest[1:], rest[1]
		}
		c.flags[flag] = append(c.flags[flag], value)
	}
	c.estate = len(c.flags["--file"]) > 1 || c.value("--file") == site.EstateFile
	c.run = taskRun{c.value("--task"), c.value("--id")}
	if c.verb == "run" {
		c.run.task = args[1]
	}
	if c.has("--dry-run") {
		c.verb = dryRunVerb
	}
	if base := s.site.Base; base != nil && !c.estate && strings.HasPrefix(c.value("--file"), base.Name+".") {
		c.file = base
	}
	return c
}

func (c command) has(flag string) bool { return c.flags[flag] != nil }

func (c command) value(flag string) string { return strings.Join(c.flags[flag], ",") }

func (c command) allows(reason string) bool {
	return slices.Contains(strings.Split(c.value("--allow"), ","), reason)
}

// runsSteps is true of the commands that take hosts through steps.
func (c command) runsSteps() bool { return c.verb == "provision" || c.verb == "run" }

// changesHosts is false for a command that must write nothing there.
func (c command) changesHosts() bool {
	return slices.Contains([]string{"provision", "run", "adopt", "resolve", scriptVerb}, c.verb)
}

// asPlan returns the plan for a provision or a run, in JSON, and without the flags that are named.
func (c command) asPlan(without ...string) command {
	plan := c
	plan.verb, plan.args, plan.flags = "plan", []string{"plan", "--format", "json"}, map[string][]string{"--format": {"json"}}
	without = append(without, "--format", "--note", "--verbose")
	if c.verb == "run" {
		plan.verb, plan.args = dryRunVerb, []string{"run", c.run.task, "--dry-run", "--format", "json"}
		without = append(without, c.run.task, "--id")
		if c.run.id != "" {
			plan.args = append(plan.args, "--id", c.run.id)
		}
	}
	for _, arg := range c.args[1:] {
		flag := cmp.Or(longNames[arg], arg)
		if !c.has(flag) || plan.has(flag) || slices.Contains(without, flag) {
			continue
		}
		plan.flags[flag] = c.flags[flag]
		for _, value := range c.flags[flag] {
			plan.args = append(plan.args, arg)
			if value != "" {
				plan.args = append(plan.args, value)
			}
		}
	}
	return plan
}

// filesOf returns the files that a command runs.
func (s *story) filesOf(c command) []*site.File {
	if c.estate || c.has("--with-required") && c.file == s.site.Main {
		return s.site.Files()
	}
	return []*site.File{c.file}
}

// stepsAtStake returns those of the task that a command names, or else every file's own.
func (s *story) stepsAtStake(c command) []*site.Step {
	if task := c.file.Task(c.run.task); task != nil {
		return task.Steps
	}
	return s.site.Steps()
}

// stepsOf returns the steps of one of those files that a command covers.
func (*story) stepsOf(c command, file *site.File) []*site.Step {
	if task := file.Task(c.run.task); task != nil {
		return task.Steps
	}
	if last := slices.IndexFunc(file.Steps, func(step *site.Step) bool { return step.Name == c.value("--through") }); last >= 0 {
		return file.Steps[:last+1]
	}
	return file.Steps
}
