package fleet

import (
	"context"
	"reflect"
	"slices"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// wrapRequired makes a File of each that this one requires.
func (f *File) wrapRequired() {
	for _, loaded := range f.config.Required {
		required := &File{config: loaded, vars: f.vars, confined: f.confined, onDisk: loaded.FS == nil}
		required.commit, required.commitErr = required.readCommit()
		f.required = append(f.required, required)
	}
}

// exportedRequirements returns what a script of this file must find on a host.
func (f *File) exportedRequirements() (requirements []provision.Required, err error) {
	for _, required := range f.required {
		program, err := required.compile(programKind{requirement: true})
		if err != nil {
			return nil, err
		}
		requirements = append(requirements, provision.Required{Name: required.config.Path, Program: program})
	}
	return requirements, nil
}

// checkRequired adds what Check finds in the required files.
func (f *File) checkRequired(ctx context.Context, report *CheckReport) error {
	for _, required := range f.required {
		if _, err := required.checkItself(ctx, report); err != nil {
			return err
		}
	}
	return nil
}

// reachRequired gives each required file a Fleet that can log in to this one's
// hosts. It runs nothing in those files.
func (f *Fleet) reachRequired(hostKeys map[remote.Target]string) error {
	for _, file := range f.file.required {
		options := f.options
		options.HostPatterns, options.Limit, options.Where = nil, nil, nil
		required := newFleet(file, options, f.masking)
		required.lifetime, required.end, required.all, required.waiter = f.lifetime, f.end, f.all, f.waiter
		if own := file.config; own.Bare() || own.Dir == f.file.config.Dir && reflect.DeepEqual(own.SSH, f.file.config.SSH) {
			required.dialer = f.dialer // which has asked for any passphrase, and holds the jump hosts
		} else if err := required.makeDialer(hostKeys); err != nil {
			return err
		}
		required.required = slices.DeleteFunc(slices.Clone(f.required), func(earlier *Fleet) bool {
			return !slices.Contains(file.config.Required, earlier.file.config)
		})
		f.required = append(f.required, required)
	}
	return nil
}

// requirements returns what a host must have before this file's steps.
func (f *Fleet) requirements() (requirements []provision.Requirement, err error) {
	login := func(file *config.File) remote.Flags { return file.ProvisionFlags.Then(file.SSH.Flags) }
	for _, required := range f.required {
		file := required.file.config
		requirement := provision.Requirement{Required: provision.Required{Name: file.Path}}
		if requirement.Program, err = required.program(programKind{requirement: true}); err != nil {
			return nil, err
		}
		if !reflect.DeepEqual(login(file), login(f.file.config)) || file.Provision.Sudo != f.file.config.Provision.Sudo {
			requirement.Dialer = required.dialer.With(file.ProvisionFlags)
		}
		if f.joint != nil {
			requirement.Foreseen, requirement.Unfinished = f.ownNames(f.joint.foreseen[file]), f.ownNames(f.joint.unfinished[file])
		}
		requirements = append(requirements, requirement)
	}
	return requirements, nil
}

// openedRequired holds the required files from when a call first runs them.
type openedRequired struct {
	turn   chan struct{} // a lock that a cancelled call need not wait for
	fleets []*Fleet
}

// openRequired reads the required files' vars and finds their hosts, once.
func (f *Fleet) openRequired(ctx context.Context) ([]*Fleet, error) {
	ctx, cancel := f.untilStopped(ctx)
	defer cancel()
	if err := parallel.Take(ctx, f.opened.turn); err != nil {
		return nil, err
	}
	defer func() { <-f.opened.turn }()
	for _, reached := range f.required[len(f.opened.fleets):] {
		required := *reached
		required.noSecrets = f.noSecrets
		if err := required.openFor(ctx, f); err != nil {
			return nil, err
		}
		f.opened.fleets = append(f.opened.fleets, &required)
	}
	return f.opened.fleets, nil
}

// openFor finds a required file's hosts: its own, and those of the outer file that
// it lacks. All are added, so that what it sees does not depend on a limit.
func (f *Fleet) openFor(ctx context.Context, outer *Fleet) (err error) {
	file := f.file.config
	if f.scope, err = file.Scope(ctx); err != nil {
		return inputError(err)
	}
	if _, err := f.readSecrets(ctx, allSecrets, ""); err != nil {
		return err
	}
	f.warnOfFileVars()
	f.secretVars = slices.Clone(outer.secretVars)
	if f.found, err = inventory.Collect(ctx, file.Collect, f.collectOptions()); err != nil {
		return file.Locate(err)
	}
	if len(file.Collect) == 0 { // it knows no more of the fleet than the outer file does
		f.options.HostPatterns = outer.options.HostPatterns
	}
	f.outer = new(newOuterFile())
	f.all = f.scope.Apply(f.outer.merge(f.found.Hosts, outer.found.Hosts))
	return nil
}

// outerFile relates a required file's hosts to those of the file that is being run.
type outerFile struct {
	// names holds the outer file's name for each of its hosts, by the required file's.
	names map[string]string
	// added holds the hosts to which the required file alone would not lead.
	added   map[string]bool
	targets map[string]remote.Target
}

func newOuterFile() outerFile {
	return outerFile{names: map[string]string{}, added: map[string]bool{}, targets: map[string]remote.Target{}}
}

// merge knows a host by its name, or else by its address. Where one name has two
// addresses, it is the outer file's that was chosen.
func (o *outerFile) merge(own, outer []inventory.Host) []inventory.Host {
	machine := func(host inventory.Host) remote.Target {
		return remote.Target{Host: host.Target.Host, Port: host.Target.Port}
	}
	merged, isOuter := slices.Clone(own), among(outer)
	byName, byMachine := map[string]int{}, map[remote.Target]int{}
	for i, host := range own {
		if byName[host.Name] = i; !isOuter(host.Name) {
			byMachine[machine(host)] = i
		}
	}
	for _, host := range outer {
		i, known := byName[host.Name]
		if !known {
			i, known = byMachine[machine(host)]
			delete(byMachine, machine(host))
		}
		switch {
		case !known:
			i, merged = len(merged), append(merged, host)
			o.added[host.Name] = true
		case machine(merged[i]) != machine(host):
			merged[i].Target, o.added[host.Name] = host.Target, true
		}
		o.names[merged[i].Name], o.targets[merged[i].Name] = host.Name, merged[i].Target
	}
	return merged
}

// ownNames translates a set of the outer file's hosts.
func (f *Fleet) ownNames(outer map[string]bool) map[string]bool {
	if f.outer == nil {
		return outer
	}
	own := map[string]bool{}
	for name, outerName := range f.outer.names {
		own[name] = outer[outerName]
	}
	return own
}
