package config

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"

	"github.com/sub/sub/fleet/internal/document"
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
	var claims []claim
	var templated []target
	fixed := map[string][]target{}
	for _, file := range append(slices.Clip(f.Required), f) {
		for _, each := range provision.ManagedPaths(*file.Provision) {
			if entry := (target{each, file}); each.Dest == "" {
				templated = append(templated, entry)
			} else {
				claims, fixed[each.Dest] = append(claims, claim{target: entry}), append(fixed[each.Dest], entry)
			}
		}
	}
	err := checkClaims(claims, func(earlier, later claim) (where string, meet bool) {
		if !earlier.Conditional && !later.Conditional {
			return "", true
		}
		first, second := f.sureToRun(earlier.target, hosts, scope), f.sureToRun(later.target, hosts, scope)
		for i, host := range hosts {
			if first[i] && second[i] {
				return " on " + host.Name, true
			}
		}
		return "", false
	})
	if err != nil {
		return err
	}
	return f.checkTemplatedOverlaps(templated, fixed, hosts, scope)
}

// checkClaims refuses the first that opposes an earlier one on its path, if the two are sure to meet on a host.
func checkClaims(claims []claim, whereTheyMeet func(earlier, later claim) (where string, meet bool)) error {
	byDest, apart := map[string][]claim{}, map[[2]target]bool{}
	for _, later := range claims {
		for _, earlier := range byDest[later.Dest] {
			steps, byStep := [2]target{earlier.ofStep(), later.ofStep()}, earlier.only == nil && later.only == nil
			if !later.opposes(earlier.target) || byStep && apart[steps] {
				continue
			} else if where, meet := whereTheyMeet(earlier, later); meet {
				return later.overlap(earlier.target, where)
			}
			apart[steps] = apart[steps] || byStep
		}
		byDest[later.Dest] = append(byDest[later.Dest], later)
	}
	return nil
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
	oneHome := a.Provision.Sudo == b.Provision.Sudo && (a.Provision.Sudo || a.LogsInLike(b) || b.LogsInLike(a))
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

func (f *File) writtenInventory() []any {
	return lists.Map(f.root.List("collect"), (*document.Node).Data)
}

func (c target) overlap(other target, where string) error {
	verb := map[bool]string{false: "writes", true: "removes"}
	err := fmt.Errorf("it %s %s%s, and the repeatable step %s of %s %s it, so each run would undo the other\nleave that path to one of them, or give each a when that keeps them on different hosts",
		verb[c.Absent], c.Dest, where, other.Step, other.file.Path, verb[other.Absent])
	return c.file.Locate(&provision.SpecError{Step: c.Step, File: c.File, Err: err})
}

// Resident is a file of an estate, with its hosts.
type Resident struct {
	*File
	// Hosts have all their vars. Machines holds, for each of them, what is the same for one server in every file.
	Hosts    []inventory.Host
	Machines []string
}

// CheckOverlapsAmong is CheckOverlaps for files that have hosts in common, and different ledgers there.
func CheckOverlapsAmong(files []Resident) error {
	var claims []claim
	for i := range files {
		claims = append(claims, files[i].claims()...)
	}
	return checkClaims(claims, func(earlier, later claim) (where string, meet bool) {
		if later.by.Ledger() == earlier.by.Ledger() {
			return "", false
		}
		taken, both := earlier.sureHosts(), maps.Clone(later.sureHosts())
		maps.DeleteFunc(both, func(machine, _ string) bool { return taken[machine] == "" })
		if len(both) == 0 {
			return "", false
		}
		return " on " + slices.Min(slices.Collect(maps.Values(both))), true
	})
}

// claim is a path that a file manages. Outside an estate, it has only its target.
type claim struct {
	target
	by *Resident
	// only is for a path that a template comes to: it has the hosts on which it does, as sureHosts returns them.
	only map[string]string
}

func (r *Resident) claims() (claims []claim) {
	for _, each := range provision.ManagedPaths(*r.Provision) {
		if each.Dest != "" {
			claims = append(claims, claim{target{each, r.File}, r, nil})
			continue
		}
		hostsOf := map[string]map[string]string{}
		for i, dests := range provision.SurePaths(*r.Provision, each, r.Hosts) {
			for _, each.Dest = range dests {
				if hostsOf[each.Dest] == nil {
					hostsOf[each.Dest] = map[string]string{}
					claims = append(claims, claim{target{each, r.File}, r, hostsOf[each.Dest]})
				}
				hostsOf[each.Dest][r.Machines[i]] = r.Hosts[i].Name
			}
		}
	}
	return claims
}

// sureHosts returns the names of those on which its step is sure to run, by machine.
func (c claim) sureHosts() map[string]string {
	if c.only != nil {
		return c.only
	}
	var holds []bool
	if c.Conditional {
		holds = provision.SureToRun(*c.by.Provision, c.Step, c.by.Hosts)
	}
	names := map[string]string{}
	for i, host := range c.by.Hosts {
		if !c.Conditional || holds[i] {
			names[c.by.Machines[i]] = host.Name
		}
	}
	return names
}
