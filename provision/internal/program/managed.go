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
	// Dest is absolute, or else starts with ./ for the account's home. It is empty for an entry whose dest is a template.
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
			if file.DestIsTemplate {
				paths = append(paths, ManagedPath{given.Name, i, "", file.Absent, given.When != ""})
				continue
			}
			s := &Step{StepSpec: given, local: folder.Folder{Dir: spec.Dir, FS: spec.FS}, namesOnly: true}
			failure, dests := s.addFile(i, file), []string(nil)
			if dest, err := destinationOf(file, false); failure != nil && err == nil {
				dests = []string{dest}
			}
			for _, dest := range slices.Concat(dests, s.fixed.destinations(), s.fixed.absentPaths()) {
				paths = append(paths, ManagedPath{given.Name, i, dest, file.Absent, given.When != ""})
			}
		}
	}
	return paths
}

// SureToRun reports of each host whether a step's When holds by its inventory alone.
func SureToRun(spec Spec, step string, hosts []inventory.Host) []bool {
	sure := make([]bool, len(hosts))
	bare := bareStep(spec, step)
	bare.Let, bare.Params = nil, slices.Clone(bare.Params)
	for i := range bare.Params {
		bare.Params[i].Optional = true
	}
	for i, bound := range bindAlone(spec, bare, hosts) {
		sure[i] = bound.WouldRun(bound.Steps[0])
	}
	return sure
}

// SurePaths returns for each host what an entry whose dest is a template comes to, where its inventory alone tells.
func SurePaths(spec Spec, entry ManagedPath, hosts []inventory.Host) [][]string {
	paths := make([][]string, len(hosts))
	bare, file := bareStep(spec, entry.Step), spec.step(entry.Step).Files[entry.File]
	file.Template = false // only its dest is rendered
	bare.Files = []FileSpec{file}
	for i, bound := range bindAlone(spec, bare, hosts) {
		paths[i] = append(bound.Destinations(bound.Steps[0]), bound.AbsentPaths(bound.Steps[0])...)
	}
	return paths
}

func (s Spec) step(name string) StepSpec {
	return s.Steps[slices.IndexFunc(s.Steps, func(step StepSpec) bool { return step.Name == name })]
}

// bareStep returns what decides where a step runs, and with what vars.
func bareStep(spec Spec, name string) StepSpec {
	given := spec.step(name)
	return StepSpec{Name: name, When: given.When, Repeatable: true, Params: given.Params, With: given.With, Let: given.Let, Secrets: given.Secrets}
}

// bindAlone returns nothing for a step that reads hosts, or has a mistake, which the file's own run reports.
func bindAlone(spec Spec, bare StepSpec, hosts []inventory.Host) []*Binding {
	spec.Steps, spec.Rollout = []StepSpec{bare}, nil
	compiled, err := Compile(spec)
	if err != nil || len(hosts) == 0 || compiled.Steps[0].namesFleet {
		return nil
	}
	bound, err := compiled.Bind(hosts, Inputs{Fleet: hosts, NoSecrets: true}, 1)
	if err != nil {
		return nil
	}
	return bound
}
