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
	var templated []target
	for _, file := range append(slices.Clip(f.Required), f) {
		for _, each := range provision.ManagedPaths(*file.Provision) {
			later := target{each, file}
			if later.Dest == "" {
				templated = append(templated, later)
				continue
			}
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
	return f.checkTemplatedOverlaps(templated, targets, hosts, scope)
}

// checkTemplatedOverlaps is for the entries whose dest is a template, given the other targets by their paths.
func (f *File) checkTemplatedOverlaps(entries []target, fixed map[string][]target, hosts []inventory.Host, scope inventory.Scope) error {
	type hostPath struct {
		host int
		dest string
	}
	rendered, runs := map[hostPath][]target{}, map[target][]bool{}
	for _, entry := range entries {
		for i, dests := range provision.SurePaths(*entry.file.Provision, entry.ManagedPath, f.hostsOf(entry.file, hosts, scope)) {
			for _, dest := range dests {
				own := entry
				own.Dest, own.Conditional = dest, false
				for _, other := range slices.Concat(fixed[dest], rendered[hostPath{i, dest}]) {
					if other.Conditional && runs[other.ofStep()] == nil {
						runs[other.ofStep()] = f.sureToRun(other, hosts, scope)
					}
					if own.opposes(other) && (!other.Conditional || runs[other.ofStep()][i]) {
						return own.overlap(other, " on "+hosts[i].Name)
					}
				}
				rendered[hostPath{i, dest}] = append(rendered[hostPath{i, dest}], own)
			}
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

func (f *File) sureToRun(c target, hosts []inventory.Host, scope inventory.Scope) []bool {
	if !c.Conditional {
		return slices.Repeat([]bool{true}, len(hosts))
	} else if own := f.hostsOf(c.file, hosts, scope); own != nil {
		return provision.SureToRun(*c.file.Provision, c.Step, own)
	}
	return make([]bool, len(hosts))
}

// hostsOf returns the hosts with the vars that a file gives them. For a required file, it returns nil unless those are known without running anything of that file's.
func (f *File) hostsOf(file *File, hosts []inventory.Host, scope inventory.Scope) []inventory.Host {
	sameHosts := len(file.Collect) == 0 || file.Dir == f.Dir && reflect.DeepEqual(file.writtenInventory(), f.writtenInventory())
	switch {
	case file == f:
		return scope.Apply(hosts)
	case !sameHosts || file.HasSourcedVars():
		return nil
	}
	return file.SampleScope().Apply(hosts)
}

func (f *File) writtenInventory() []any { return lists.Map(f.root.list("collect"), (*node).data) }

func (c target) overlap(other target, where string) error {
	verb := map[bool]string{false: "writes", true: "removes"}
	err := fmt.Errorf("it %s %s%s, and the repeatable step %s of %s %s it, so each run would undo the other\nleave that path to one of them, or give each a when that keeps them on different hosts",
		verb[c.Absent], c.Dest, where, other.Step, other.file.Path, verb[other.Absent])
	return c.file.Locate(&provision.SpecError{Step: c.Step, File: c.File, Err: err})
}
