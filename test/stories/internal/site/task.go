package site

import (
	"slices"
	"strconv"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/tree"
)

// Task is a [task.NAME] table.
type Task struct {
	Name string
	// Order may be nil.
	Order *Order
	Steps []*Step

	named int
}

// Order is an expression that places a host, and what it means. A lower rank goes first.
type Order struct {
	Expr string
	Rank func(*Host) int
}

func falseFirst(truth bool) int {
	if truth {
		return 1
	}
	return 0
}

var orders = []Order{
	{`host.vars.rack`, func(h *Host) int { return h.Rack }},
	{`20 - host.seen_rack`, func(h *Host) int { return -h.Rack }},
	{`host.vars.debug`, func(h *Host) int { return falseFirst(h.Debug) }},
	{`"edge" in host.groups`, func(h *Host) int { return falseFirst(h.Name == "web1") }},
}

func (f *File) addTask(name string, d dice.Dice) {
	task := &Task{Name: name}
	if d.Chance("ordered", 70) {
		task.Order = new(dice.Pick(d, "order", orders...))
	}
	for i := range dice.Pick(d, "steps", 1, 1, 2, 2, 3) {
		task.Insert(i, d.In("step"+strconv.Itoa(i)), f)
	}
	f.Tasks = append(f.Tasks, task)
}

// Insert adds a step, under a name that no other of the task has had. The file's own steps have the same names.
func (t *Task) Insert(at int, d dice.Dice, file *File) {
	t.named++
	t.Steps = slices.Insert(t.Steps, at, newStep(t.Name, "s"+strconv.Itoa(t.named), d, file.Steps))
}

// Task finds one by its name. It is nil if there is none.
func (f *File) Task(name string) *Task {
	for _, task := range f.Tasks {
		if task.Name == name {
			return task
		}
	}
	return nil
}

// AllSteps returns the file's own, and those of its tasks.
func (f *File) AllSteps() []*Step {
	steps := slices.Clone(f.Steps)
	for _, task := range f.Tasks {
		steps = append(steps, task.Steps...)
	}
	return steps
}

func (w *writer) tasks(file *File) tree.Table {
	tables := tree.Table{}
	for _, task := range file.Tasks {
		table := tree.Table{"cmds": w.cmds(task.Steps)}
		if task.Order != nil {
			table["order"] = tree.Text(task.Order.Expr)
		}
		tables[task.Name] = table
	}
	return tables
}
