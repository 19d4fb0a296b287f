package stories

import (
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/site"
	"github.com/sub/sub/test/stories/internal/world"
)

// journalLine is what a step wrote of itself: start, finish, fail, or scribble and a path.
type journalLine struct{ event, step, path string }

func (l journalLine) String() string { return strings.TrimSpace(l.event+" "+l.step+" "+l.path) + ";" }

// readJournal returns the lines that are new since the last call.
func (h *host) readJournal() (lines []journalLine) {
	text := h.files[site.JournalFile].Text
	for line := range strings.Lines(text[h.journalRead:]) {
		words := append(strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3), "")
		lines = append(lines, journalLine{words[0], words[1], words[2]})
	}
	h.journalRead = len(text)
	return lines
}

// steps returns those of which the visit's journal has such an event.
func (v visit) steps(event string) (names []string) {
	for _, line := range v.journal {
		if line.event == event {
			names = append(names, line.step)
		}
	}
	return names
}

// changed returns the files that the command made, removed or altered.
func (v visit) changed() (paths []string) {
	for path, file := range v.files {
		if old, existed := v.before[path]; !existed || old.Text != file.Text || old.Mode != file.Mode {
			paths = append(paths, path)
		}
	}
	for path := range v.before {
		if !v.has(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// inLedger is true of sub's own files: the ledgers, and the list of where they are.
func inLedger(path string) bool {
	return path == ".sub.ledgers" || slices.ContainsFunc(site.StateDirs, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
}

// lock is a lock file, read as docs/internals/ledger.md describes it.
type lock struct {
	// step is as in the journal.
	path, step string
	fields     map[string]string
}

// locksIn returns the locks of all a host's ledgers, but for those that an adoption has replaced.
func locksIn(files world.Snapshot) (locks []lock) {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		ledger, step, isLock := strings.Cut(path, "/locks/")
		if !isLock || strings.Contains(ledger, "/old/") || strings.Contains(ledger, "/tmp/") {
			continue
		}
		if _, run, inTask := strings.Cut(ledger, "/tasks/"); inTask {
			step += "@" + run
		}
		found := lock{path, step, map[string]string{}}
		for line := range strings.Lines(files[path].Text) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			found.fields[key] = value
		}
		locks = append(locks, found)
	}
	return locks
}

// generation returns that of a file's ledger, which is empty if the host is blank.
func generation(files world.Snapshot, file *site.File) string {
	return strings.TrimSpace(files[file.Ledger()+"/generation"].Text)
}

func isLocked(files world.Snapshot, file *site.File, step *site.Step) bool {
	return files[file.Ledger()+"/locks/"+step.Name].Text != ""
}
