package config

import (
	"fmt"
	"path"
	"reflect"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// target is a managed path, and the file that it is of.
type target struct {
	provision.ManagedPath
	file *File
}

// RequiredPaths returns the managed paths of the files that this one requires.
func (f *File) RequiredPaths() (targets []provision.ManagedPath) {
	for _, required := range f.Required {
		targets = append(targets, provision.ManagedPaths(*required.Provision)...)
	}
	return targets
}

// CheckOverlaps refuses repeatable steps, of this file and those that it requires, that would undo each
// other's work on every run. Where one has a when, they must be sure to meet on one of the hosts. Those
// are as this file's inventory gives them, without the scope's vars, and may be nil.
func (f *File) CheckOverlaps(hosts []inventory.Host, scope inventory.Scope) error {
	if len(f.Required) == 0 {
		return nil
	}
	targets, apart := map[string][]target{}, map[[2]target]bool{}
	for _, file := range append(slices.Clip(f.Required), f) {
		for _, each := range provision.ManagedPaths(*file.Provision) {
			later := target{each, file}
			for _, earlier := range targets[later.Dest] {
				steps := [2]target{earlier.ofStep(), later.ofStep()}
				if !later.opposes(earlier) || apart[steps] {
					continue
				} else if !earlier.Conditional && !later.Conditional {
					return later.overlap(earlier, "")
				}
				first, second := f.sureToRun(earlier, hosts, scope), f.sureToRun(later, hosts, scope)
				for i, host := range hosts {
					if first[i] && second[i] {
						return later.overlap(earlier, " on "+host.Name)
					}
				}
				apart[steps] = true
			}
			targets[later.Dest] = append(targets[later.Dest], later)
		}
	}
	return nil
}

func (c target) ofStep() target { return target{provision.ManagedPath{Step: c.Step}, c.file} }

// opposes is for targets with one Dest. Two accounts have two homes.
func (c target) opposes(other target) bool {
	a, b := c.file, other.file
	oneLogin := reflect.DeepEqual(a.ProvisionFlags.Then(a.SSH.Flags), b.ProvisionFlags.Then(b.SSH.Flags))
	oneHome := a.Provision.Sudo == b.Provision.Sudo && (a.Provision.Sudo || oneLogin)
	return a != b && (!c.Absent || !other.Absent) && (path.IsAbs(c.Dest) || oneHome)
}

// sureToRun leaves in doubt a required file's when, unless its vars are known without running anything of that file's.
func (f *File) sureToRun(c target, hosts []inventory.Host, scope inventory.Scope) []bool {
	sameHosts := len(c.file.Collect) == 0 || c.file.Dir == f.Dir && reflect.DeepEqual(c.file.writtenInventory(), f.writtenInventory())
	switch {
	case !c.Conditional:
		return slices.Repeat([]bool{true}, len(hosts))
	case c.file == f:
	case !sameHosts || c.file.HasSourcedVars():
		return make([]bool, len(hosts))
	default:
		scope = c.file.SampleScope()
	}
	return provision.SureToRun(*c.file.Provision, c.Step, scope.Apply(hosts))
}

func (f *File) writtenInventory() []any { return lists.Map(f.root.list("collect"), (*node).data) }

func (c target) overlap(other target, where string) error {
	verb := map[bool]string{false: "writes", true: "removes"}
	err := fmt.Errorf("it %s %s%s, and the repeatable step %s of %s %s it, so each run would undo the other\nleave that path to one of them, or give each a when that keeps them on different hosts",
		verb[c.Absent], c.Dest, where, other.Step, other.file.Path, verb[other.Absent])
	return c.file.Locate(&provision.SpecError{Step: c.Step, File: c.File, Err: err})
}
