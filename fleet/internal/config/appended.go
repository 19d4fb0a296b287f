package config

import (
	"slices"

	"github.com/sub/sub/lockfile"
)

// CheckAppended reports each way in which the once-steps are not those of an
// earlier version, with more at the end or edits under accepts.
func (f *File) CheckAppended(earlier, present []lockfile.Step) error {
	positions := map[string]int{}
	for i, step := range present {
		positions[step.Name] = i
	}
	var mistakes Error
	known, last := map[string]bool{}, -1
	for _, old := range earlier {
		known[old.Name] = true
		if old.Repeatable {
			continue
		}
		position, kept := positions[old.Name]
		if !kept {
			mistakes.Add(f.root.Get("provision").At, "the once-step %s was removed or renamed; to withdraw it, keep its name with accepts = [%.12q]", old.Name, old.Checksum)
			continue
		}
		step, at := present[position], f.stepPosition(old.Name)
		if (step.Checksum != old.Checksum || step.Repeatable) && !step.Accepted(old.Checksum) {
			mistakes.Add(at, "the once-step %s was edited; append a new step, or if the old version counts as done, add accepts = [%.12q]", old.Name, old.Checksum)
		}
		for _, accepted := range old.Accepts {
			overlaps := func(other string) bool { return lockfile.Step{Accepts: []string{accepted}}.Accepted(other) }
			if !step.Accepted(accepted) && !overlaps(step.Checksum) && !slices.ContainsFunc(step.Accepts, overlaps) {
				mistakes.Add(at, "step %s no longer accepts %q, which hosts may have run", old.Name, accepted)
			}
		}
		if step.Repeatable {
			continue
		}
		if position < last {
			mistakes.Add(at, "the once-step %s was moved before %s", old.Name, present[last].Name)
		}
		last = max(last, position)
	}
	for _, step := range present[:max(last, 0)] {
		if !step.Repeatable && !known[step.Name] {
			mistakes.Add(f.stepPosition(step.Name), "the once-step %s is new, and comes before %s; new once-steps go at the end", step.Name, present[last].Name)
		}
	}
	return mistakes.Sorted().OrNil()
}
