package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// task is a [task.NAME] table.
type task struct {
	name  string
	table *node
	steps []provision.StepSpec
	// inventoryStep is as in File.
	inventoryStep string
}

func (b *builder) buildTasks() {
	ownStep := b.InventoryStep
	defer func() { b.InventoryStep = ownStep }()
	names := map[string]string{}
	for name, table := range b.root.get("task").entries {
		if b.Provision == nil {
			b.mistakes.add(table.at, "task %s runs on the hosts of a generation, and there is no [provision] table with a gen", name)
			return
		} else if first := names[strings.ToLower(name)]; first != "" {
			b.mistakes.add(table.at, "the task name %s is taken by %s; letter case makes no difference", name, first)
		}
		names[strings.ToLower(name)], b.InventoryStep = name, ""
		b.checkTask(name, table)
		steps := b.buildSteps(table.list("cmds"))
		b.tasks = append(b.tasks, task{name, table, steps, b.InventoryStep})
	}
}

func (b *builder) checkTask(name string, table *node) {
	if len(table.list("cmds")) == 0 {
		b.mistakes.add(table.at, "task %s has no steps; give it a [[task.%[1]s.cmds]]", name)
	}
	for _, step := range table.list("cmds") {
		if step.boolean("repeatable") {
			b.mistakes.add(step.get("repeatable").at, "step %s of task %s cannot be repeatable: it runs once for each id, and again under the next", step.text("name"), name)
		}
	}
	if order := table.get("order"); order != nil {
		if _, err := b.FactSchema().Compile(valueOf[string](order), false); err != nil {
			b.mistakes.add(order.at, "task %s: order: %w", name, err)
		}
	}
}

// TaskNames returns the tasks' names, in order.
func (f *File) TaskNames() []string { return slices.Clone(f.root.get("task").names()) }

// TaskOrder returns a task's order, or "", and its place.
func (f *File) TaskOrder(name string) (expression string, at Position) {
	if order := f.root.get("task").get(name).get("order"); order != nil {
		return valueOf[string](order), order.at
	}
	return "", Position{}
}

// ForTask returns the file with a task's steps in place of its own. One that it does not have has
// none. They run under the file's rollout, or else on one host at a time, and claim no host.
func (f *File) ForTask(run lockfile.TaskMark) *File {
	file, spec := *f, *f.Provision
	file.Provision, file.steps, file.InventoryStep = &spec, nil, ""
	spec.Task, spec.Steps, spec.Claim, spec.Roles, spec.RoleLedgers = run, nil, false, nil, nil
	spec.Rollout = cmp.Or(spec.Rollout, &provision.Rollout{})
	for _, each := range f.tasks {
		if each.name == run.Name {
			spec.Steps, file.steps, file.InventoryStep = each.steps, each.table.list("cmds"), each.inventoryStep
		}
	}
	return &file
}

// everyStep returns the tables of the file's own steps, and of its tasks'.
func (f *File) everyStep() []*node {
	steps := slices.Clip(f.root.get("provision").list("cmds"))
	for _, table := range f.root.get("task").entries {
		steps = append(steps, table.list("cmds")...)
	}
	return steps
}

// Lets returns the expression of each let, in the tasks too.
func (f *File) Lets() (expressions []string) {
	for _, step := range f.everyStep() {
		for _, let := range step.get("let").entries {
			expressions = append(expressions, valueOf[string](let))
		}
	}
	return expressions
}
