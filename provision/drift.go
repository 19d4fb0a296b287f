package provision

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

const probeTimeout = 30 * time.Second

// findDrift checks the repeatable steps that are otherwise done, and decides again.
func findDrift(h *hostRun, state reading) (reading, error) {
	var checked []int
	var paths []string
	for i, s := range h.bound.steps[:h.horizon(state)] {
		unchanged := state.decision.Needs[i] == lockfile.Done || state.decision.Needs[i] == lockfile.Drifted
		if i >= h.probed && s.Repeatable && unchanged && h.bound.runs(s) && !h.report.ran[i] && (s.Probe != "" || len(s.uploads)+len(s.absent) > 0) {
			checked, paths = append(checked, i), append(append(paths, destinations(s.uploads)...), s.absentPaths()...)
		}
	}
	if len(checked) == 0 {
		return state, nil
	}
	found, err := h.conn.runner.Describe(paths)
	if err != nil {
		return state, err
	}
	for _, path := range paths {
		if found[path].Doubt != "" {
			return state, cannotCompare(path, found[path])
		}
	}
	var probed []*lockfile.Step
	var probes []remote.Command
	for _, i := range checked {
		s, step := h.bound.steps[i], &h.history.Steps[i]
		step.Drifted = slices.ContainsFunc(s.uploads, func(u *upload) bool { return h.bound.difference(u, found[u.Dest]) != "" }) ||
			slices.ContainsFunc(s.absent, func(a absence) bool { return found[a.dest].Exists })
		if s.Probe != "" && !step.Drifted {
			// Without pipefail: "list | grep -q x" would fail at random.
			probe := remote.Command{Script: "set -eu; " + s.Probe, Env: h.bound.env(s), Timeout: cmp.Or(s.Timeout, probeTimeout), Silent: true}
			probed, probes = append(probed, step), append(probes, probe)
		}
	}
	outcomes, err := h.conn.runner.Probe(probes)
	if err != nil {
		return state, err
	}
	for n, outcome := range outcomes {
		step := probed[n]
		step.Drifted = outcome.Status != 0 || outcome.Err != nil
		h.noteProbe(step.Name, outcome.Status, outcome.Err)
		if outcome.Err != nil {
			h.report.warn(fmt.Sprintf("the probe of step %s %v, which counts as drift", step.Name, outcome.Err))
		} else if outcome.Status == 127 {
			h.report.warn(fmt.Sprintf("the probe of step %s did not find a command, which counts as drift", step.Name))
		}
	}
	return h.decide(state.Ledger), nil
}

func cannotCompare(path string, file runner.FileInfo) error {
	return &Problem{Fault: HostFault, Message: "cannot tell whether " + path + " has changed", Detail: file.Doubt}
}

// difference says how a host's file differs from what it should be, or "".
func (b *binding) difference(u *upload, file runner.FileInfo) string {
	switch {
	case file.Doubt != "":
		return "cannot be compared: " + file.Doubt
	case !file.Exists:
		return "new file"
	case !file.Plain:
		return "replaces something that is not a plain file"
	}
	var differences []string
	if file.Hash != b.content(u).hash {
		differences = append(differences, "content")
	}
	if file.Mode != u.Mode {
		differences = append(differences, fmt.Sprintf("mode %04o to %04o", file.Mode, u.Mode))
	}
	if u.Owner != "" && !file.Owner.Is(u.Owner) {
		differences = append(differences, fmt.Sprintf("owner %s to %s", file.Owner.Name, u.Owner))
	}
	if u.Group != "" && !file.Group.Is(u.Group) {
		differences = append(differences, fmt.Sprintf("group %s to %s", file.Group.Name, u.Group))
	}
	return strings.Join(differences, ", ")
}
