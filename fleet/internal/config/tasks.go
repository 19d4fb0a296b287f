package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// task is a [task.NAME] table.
type task struct {
	name  string
	table *document.Node
	steps []provision.StepSpec
	// inventoryStep is as in File.
	inventoryStep string
}

func (b *builder) buildTasks() {
	ownStep := b.InventoryStep
	defer func() { b.InventoryStep = ownStep }()
	names := map[string]string{}
	for name, table := range b.root.Get("task").Entries {
		if b.Provision == nil {
			b.mistakes.Add(table.At, "task %s runs on the hosts of a generation, and there is no [provision] table with a gen", name)
			return
		} else if first := names[strings.ToLower(name)]; first != "" {
			b.mistakes.Add(table.At, "the task name %s is taken by %s; letter case makes no difference", name, first)
		}
		names[strings.ToLower(name)], b.InventoryStep = name, ""
		b.checkTask(name, table)
		steps := b.buildSteps(table.List("cmds"))
		b.tasks = append(b.tasks, task{name, table, steps, b.InventoryStep})
	}
}

func (b *builder) checkTask(name string, table *document.Node) {
	if len(table.List("cmds")) == 0 {
		b.mistakes.Add(table.At, "task %s has no steps; give it a [[task.%[1]s.cmds]]", name)
	}
	for _, step := range table.List("cmds") {
		if step.Boolean("repeatable") {
			b.mistakes.Add(step.Get("repeatable").At, "step %s of task %s cannot be repeatable: it runs once for each id, and again under the next", step.Text("name"), name)
		}
	}
	if order := table.Get("order"); order != nil {
		if _, err := b.FactSchema().Compile(order.AsText(), false); err != nil {
			b.mistakes.Add(order.At, "task %s: order: %w", name, err)
		}
	}
}

// TaskNames returns the tasks' names, in order.
func (f *File) TaskNames() []string { return slices.Clone(f.root.Get("task").Names()) }

// TaskOrder returns a task's order, or "", and its place.
func (f *File) TaskOrder(name string) (expression string, at Position) {
	if order := f.root.Get("task").Get(name).Get("order"); order != nil {
		return order.AsText(), order.At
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
			spec.Steps, file.steps, file.InventoryStep = each.steps, each.table.List("cmds"), each.inventoryStep
		}
	}
	return &file
}

// everyStep returns the tables of the file's own steps, and of its tasks'.
func (f *File) everyStep() []*document.Node {
	steps := slices.Clip(f.root.Get("provision").List("cmds"))
	for _, table := range f.root.Get("task").Entries {
		steps = append(steps, table.List("cmds")...)
	}
	return steps
}

// Lets returns the expression of each let, in the tasks too.
func (f *File) Lets() (expressions []string) {
	for _, step := range f.everyStep() {
		for _, let := range step.Get("let").Entries {
			expressions = append(expressions, let.AsText())
		}
	}
	return expressions
}
