package runner

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sub/sub/lockfile"
)

// EnterTask has later requests be about a task's ledger, which the first turn there makes for the generation.
// The zero task leads back to the file's own. Call ReadLedger next.
func (r *Runner) EnterTask(task lockfile.Task, generation string) {
	r.task, r.generation, r.opened = task, generation, false
}

// opening is the request that tells the shell where the ledger is.
func (r *Runner) opening() string {
	if r.task.IsZero() {
		return call("open_ledger", r.stateDir)
	}
	return call("open_ledger", r.stateDir) + "; " + call("open_task", r.task.Name, r.task.ID, r.generation)
}

// outside makes a request about the file's own ledger, even within a task.
func (r *Runner) outside(request string) string { return r.about(r.stateDir, request) }

func parseLayerTask(lines string) *lockfile.LayerTask {
	line, dir, _ := strings.Cut(lines, "\n")
	if mark := lockfile.ParseTaskMark(line); !mark.IsZero() {
		return &lockfile.LayerTask{TaskMark: mark, Dir: strings.TrimSuffix(dir, "\n")}
	}
	return nil
}

// FindLog returns the task that was the last to run a step of this name, or any step for "". It returns zero if the
// file's own steps were, or none was. Either field of among, if set, leaves out all else. ReadLedger must have been called before.
func (r *Runner) FindLog(step string, among lockfile.Task) (latest lockfile.Task, err error) {
	pattern := ""
	if step != "" {
		pattern = regexp.QuoteMeta(step) + " "
	}
	got, err := r.read(call("list_task_logs", strconv.Itoa(r.lastTurn), pattern, step))
	latestTurn, hasLog := got.number("turn"), map[string]bool{}
	if !among.IsZero() {
		latestTurn = 0
	}
	for line := range strings.Lines(got.body) { // the logs come first
		name, text, isTurn := strings.Cut(line, ":")
		if !isTurn {
			hasLog[path.Dir(path.Dir(line))] = true
			continue
		}
		turn, _ := strconv.Atoi(path.Base(name)) // else it is no turn, and never the latest
		task := lockfile.ParseTaskMark(text).Task
		fits := cmp.Or(among.Name, task.Name) == task.Name && cmp.Or(among.ID, task.ID) == task.ID
		if fits && hasLog[task.Folder()] && turn > latestTurn {
			latest, latestTurn = task, turn
		}
	}
	return latest, err
}

// tasksAtOnce keeps a request within the limit of a command's arguments.
const tasksAtOnce = 250

// readTaskJournals reads those of every task and id, given the file's own ledger.
func (r *Runner) readTaskJournals(outer *lockfile.Ledger) (journals []*lockfile.Journal, err error) {
	var marked *lockfile.Ledger // only it can be at work
	if task := outer.MarkedBy.Task; !task.IsZero() {
		ledger, err := r.ReadLedgerIn(r.stateDir + "/" + task.Folder())
		if err != nil {
			return nil, err
		}
		marked = ledger.Ledger
	}
	tasks, err := r.listTasks()
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(tasks, tasksAtOnce) {
		files, err := r.readTaskFiles(some)
		if err != nil {
			return nil, err
		}
		for _, task := range some {
			var ledger *lockfile.Ledger
			if task == outer.MarkedBy.Task {
				ledger = marked
			}
			journals = append(journals, lockfile.ReadTaskJournal(task, ledger, files[task]))
		}
	}
	return journals, nil
}

func (r *Runner) listTasks() (tasks []lockfile.Task, err error) {
	listing, err := r.readHistory("list_tasks", "listed")
	for line := range strings.SplitSeq(listing, "\n") {
		if name, id, _ := strings.Cut(line, "/"); lockfile.ValidName(name) && lockfile.ValidName(id) {
			tasks = append(tasks, lockfile.Task{Name: name, ID: id})
		}
	}
	return tasks, err
}

// readTaskFiles returns each task's by their paths in its ledger.
func (r *Runner) readTaskFiles(tasks []lockfile.Task) (map[lockfile.Task]map[string]string, error) {
	var paths []string
	files := map[lockfile.Task]map[string]string{}
	for _, task := range tasks {
		files[task] = map[string]string{}
		for _, part := range []string{"format", "generation", "turns", "locks"} {
			paths = append(paths, path.Join(task.Name, task.ID, part))
		}
	}
	lines, err := r.readHistory(call("show_tasks", paths...), "shown")
	for name, text := range splitByFile(lines) {
		if parts := strings.SplitN(name, "/", 3); len(parts) == 3 {
			if own := files[lockfile.Task{Name: parts[0], ID: parts[1]}]; own != nil {
				own[parts[2]] = text
			}
		}
	}
	return files, err
}
