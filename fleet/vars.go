package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// knownNames returns the vars and groups of the scope, and of some hosts.
func knownNames(scope inventory.Scope, hosts []inventory.Host) *value.Names {
	names := new(value.Names)
	names.Add(scope.Vars(), nil)
	return addNames(names, hosts)
}

// joinNames returns new Names that know all that these do.
func joinNames(all ...*value.Names) *value.Names {
	joined := new(value.Names)
	for _, names := range all {
		joined.Join(names)
	}
	return joined
}

func addNames(names *value.Names, hosts []inventory.Host) *value.Names {
	for _, host := range hosts {
		names.Add(host.Vars, host.Groups)
	}
	return names
}

// checkOverrides refuses one that nothing reads.
func (f *openFile) checkOverrides() error {
	exec, _ := f.options.For.(ExecOptions)
	if err := f.file.config.CheckOverrides(f.found.Hosts, append(slices.Clip(f.options.Where), exec.Script)...); err != nil {
		return inputError(err)
	}
	return nil
}

// warnOfUnfitVars names, once each, the vars that cannot be in the environment. A script that
// plainly reads one is refused; this is for a program that it calls.
func (f *openFile) warnOfUnfitVars() {
	if f.options.Warn == nil {
		return
	}
	unfit := map[string]string{}
	note := func(place string, vars inventory.Vars) {
		for name, text := range vars.Env() {
			if err := cmp.Or(remote.CheckVariable(name, text), shellvar.CheckKept(name)); err != nil && unfit[name] == "" {
				unfit[name] = place + err.Error() + ", so only templates and expressions get it"
			}
		}
	}
	note("", f.scope.Vars())
	for _, host := range f.found.Hosts {
		note(host.Name+": ", host.Vars)
	}
	for _, name := range slices.Sorted(maps.Keys(unfit)) {
		f.warn(unfit[name])
	}
}

// checkScriptVars refuses a script that reads a var which one of the call's hosts would not give it.
func (c *call) checkScriptVars(script string) error {
	read := shellvar.Read(script)
	for _, host := range c.hosts {
		if err := host.Vars.CheckGiven(read); err != nil {
			return badInput("%s: %w", host.Name, err)
		}
	}
	return nil
}

// checkTestNames refuses a test that names a var or a group which no host has. The tests may be nil.
func (f *openFile) checkTestNames(tests *query.Suite) error {
	if err := f.file.config.CheckTestNames(tests, f.found.Names); err != nil {
		return inputError(err)
	}
	return nil
}

// checkStepVars is for the names in the steps' vars, and in the tests that gate their rollout.
func (f *openFile) checkStepVars(kind programKind, through string) error {
	if kind.stepless {
		return nil
	} else if err := f.file.config.CheckStepVars(f.all, through); err != nil {
		return inputError(err)
	}
	return f.checkTestNames(f.file.config.Verify)
}
