package runner

import (
	"strconv"
	"strings"
)

// Past is what a ledger keeps of a step's latest attempt, beside its lock.
type Past struct {
	Script    string
	HasScript bool
	// Manifest is as in Step, or empty.
	Manifest string
	// Installed has the hash of each file that the step last put in place, by path.
	Installed map[string]string
}

// Past reads it in one round trip, with up to limit bytes of the script.
func (r *Runner) Past(step string, limit int) (Past, error) {
	script, err := r.read(call("show_past", step, strconv.Itoa(limit)))
	if err != nil {
		return Past{}, err
	}
	manifest, err := r.receiveWhole()
	if err != nil {
		return Past{}, err
	}
	installed, err := r.receiveWhole()
	past := Past{Script: script.body, HasScript: script.kind == "shown", Manifest: manifest.body, Installed: map[string]string{}}
	for line := range strings.Lines(installed.body) {
		if hash, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  "); len(hash) == 64 {
			past.Installed[path] = hash
		}
	}
	return past, err
}
