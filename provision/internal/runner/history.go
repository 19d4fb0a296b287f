package runner

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
)

// turnsAtOnce keeps a reply far below bodyLimit, and 10,000 turns to ten round trips.
const turnsAtOnce = 1000

// ReadJournal reads every turn, up to the last of a ledger that has just been read, and those of its tasks.
func (r *Runner) ReadJournal(ledger *lockfile.Ledger) (*lockfile.Journal, error) {
	listing, err := r.readHistory("list_history", "listed")
	if err != nil {
		return nil, err
	}
	journal := lockfile.NewJournal(ledger, splitByFile(listing))
	for numbers := range slices.Chunk(turnNumbers(listing), turnsAtOnce) {
		names := lists.Map(numbers, strconv.Itoa)
		lines, err := r.readHistory(call("show_turns", names...), "shown")
		if err != nil {
			return nil, err
		}
		turns := splitByFile(lines)
		for i, number := range numbers {
			journal.Add(number, turns[names[i]])
		}
	}
	journal.Close()
	if strings.HasPrefix(listing, "tasks\n") {
		tasks, err := r.readTaskJournals(ledger)
		journal.Merge(tasks)
		return journal, err
	}
	return journal, nil
}

func (r *Runner) readHistory(request, expected string) (string, error) {
	if err := r.send(request, historyLibrary); err != nil {
		return "", err
	}
	got, err := r.receiveWhole()
	if err != nil {
		return "", err
	}
	if got.kind == "unreadable" {
		return "", &Error{Cause: NoAccess, Message: r.stateDir + "/tasks cannot be read"}
	}
	return got.body, r.judge(got, expected)
}

func turnNumbers(listing string) (numbers []int) {
	for line := range strings.SplitSeq(listing, "\n") {
		name, isTurn := strings.CutPrefix(line, "turns/")
		if number, err := strconv.Atoi(name); isTurn && err == nil && strconv.Itoa(number) == name {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// splitByFile takes apart what grep printed.
func splitByFile(printed string) map[string]string {
	lines := map[string][]string{}
	for line := range strings.Lines(printed) {
		if name, text, ok := strings.Cut(line, ":"); ok {
			lines[name] = append(lines[name], text)
		}
	}
	files := make(map[string]string, len(lines))
	for name, each := range lines {
		files[name] = strings.Join(each, "")
	}
	return files
}
