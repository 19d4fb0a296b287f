package host

import (
	"cmp"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/program"
)

// quoteLog returns the end of a step's log, sealed. The log needs ifUnmarked too, if its manifest has no marks.
func quoteLog(host ledgerReader, step string, ifUnmarked []mask.Mark) string {
	end := host.LogEnd(step)
	if end.Empty() {
		return ""
	}
	return end.FromLog(logNeeds(host, step, ifUnmarked)).Sealed()
}

// quoteOldLog is quoteLog for an attempt that an earlier release may have made.
func quoteOldLog(host ledgerReader, compiled *program.Program, state Reading, step string) string {
	var needs []mask.Mark
	before := InputsBefore(state, step)
	for _, other := range compiled.Steps {
		if inputs, ran := before[other.Name]; ran && other.NamesSecrets() {
			needs = append(needs, inputs)
		}
	}
	return quoteLog(host, step, needs)
}

// logNeeds returns the marks of the secrets that a step's log may hold. If the host cannot say, nothing has that mark.
func logNeeds(host ledgerReader, step string, ifUnmarked []mask.Mark) []mask.Mark {
	pasts, err := host.Pasts([]string{step}, 0)
	if err != nil {
		return []mask.Mark{"unread"}
	}
	manifest := program.ParseManifest(pasts[0].Manifest)
	if manifest.Marks == nil {
		return append(manifest.LogNeeds(), ifUnmarked...)
	}
	return manifest.Marks
}

// InputsBefore returns, by step, the mark of all that each other step had been given when this one last ran, since its log
// may hold their secrets. Nothing has the mark of a step that has run again since.
func InputsBefore(state Reading, step string) map[string]mask.Mark {
	marks, turn := map[string]mask.Mark{}, cmp.Or(state.LastRun(step).Turn, state.Turn.Number)
	for name, lock := range state.Locks {
		switch {
		case name == step || lock.Skipped || lock.Elsewhere:
		case lock.Turn <= turn:
			marks[name] = InputsOf(lock)
		case lock.Earlier != "":
			marks[name] = "replaced"
		}
	}
	return marks
}

// InputsOf returns the mark of all that a lock's step was given.
func InputsOf(lock lockfile.Lock) mask.Mark {
	return mask.Mark(cmp.Or(program.Abridge(lock.Inputs), "unrecorded"))
}
