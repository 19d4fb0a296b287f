package runner

import (
	"strconv"
	"strings"

	"github.com/sub/sub/internal/lists"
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

// Pasts reads that of each step in one round trip, with up to limit bytes of its script.
func (r *Runner) Pasts(steps []string, limit int) (pasts []Past, err error) {
	if len(steps) > 0 {
		err = r.send(strings.Join(lists.Map(steps, func(step string) string { return call("show_past", step, strconv.Itoa(limit)) }), "\n"), readLibrary)
	}
	pasts = make([]Past, len(steps))
	for n := 0; n < len(steps) && err == nil; n++ {
		pasts[n], err = r.receivePast()
	}
	return pasts, err
}

func (r *Runner) receivePast() (Past, error) {
	script, err := r.receiveWhole()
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

// StepName names one of a file's own steps, or one of a task's.
type StepName struct{ Task, Step string }

// Manifests returns that of each step's latest attempt, or "", given the file's ledger. A task's is of the last id to run the step.
func (r *Runner) Manifests(dir string, steps []StepName) ([]string, error) {
	requests := lists.Map(steps, func(s StepName) string { return call("show_manifest", s.Task, s.Step) })
	if err := r.send(r.about(dir, strings.Join(requests, "\n")), readLibrary); err != nil {
		return nil, err
	}
	manifests := make([]string, len(steps))
	for n := range steps {
		got, err := r.receiveWhole()
		if err != nil {
			return nil, err
		}
		manifests[n] = got.body
	}
	return manifests, nil
}
