package program

import (
	"slices"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/inventory"
)

// ManagedPath is a path that a repeatable step writes, or keeps absent.
type ManagedPath struct {
	Step string
	// File is the index in the step's Files.
	File int
	// Dest is absolute, or else starts with ./ for the account's home.
	Dest   string
	Absent bool
	// Conditional is whether the step has a When.
	Conditional bool
}

// ManagedPaths lists those of a spec, and reads no file. Sources need not have been
// built: one that is missing counts as a single file.
func ManagedPaths(spec Spec) (paths []ManagedPath) {
	for _, given := range spec.Steps {
		if !given.Repeatable {
			continue
		}
		for i, file := range given.Files {
			s := &Step{StepSpec: given, local: folder.Folder{Dir: spec.Dir, FS: spec.FS}, namesOnly: true}
			failure, dests := s.addFile(i, file), []string(nil)
			if dest, err := destinationOf(file, false); failure != nil && err == nil {
				dests = []string{dest}
			}
			for _, dest := range slices.Concat(dests, s.Destinations(), s.AbsentPaths()) {
				paths = append(paths, ManagedPath{given.Name, i, dest, file.Absent, given.When != ""})
			}
		}
	}
	return paths
}

// SureToRun reports of each host whether a step's When holds by its inventory alone.
func SureToRun(spec Spec, step string, hosts []inventory.Host) []bool {
	sure := make([]bool, len(hosts))
	given := spec.Steps[slices.IndexFunc(spec.Steps, func(s StepSpec) bool { return s.Name == step })]
	spec.Steps, spec.Rollout = []StepSpec{{Name: step, When: given.When, Repeatable: true}}, nil
	compiled, err := Compile(spec)
	if err != nil || len(hosts) == 0 { // the file's own run reports a mistake
		return sure
	}
	bound, err := compiled.Bind(hosts, Inputs{Fleet: hosts}, 1)
	for i := 0; err == nil && i < len(hosts); i++ {
		sure[i] = !compiled.Steps[0].namesFleet && bound[i].WouldRun(compiled.Steps[0])
	}
	return sure
}
