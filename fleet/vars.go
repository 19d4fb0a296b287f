package fleet

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/remote"
)

// varWarnings are those that need no hosts.
func (f *File) varWarnings() (warnings []string) {
	for _, warning := range f.config.ChangedValues() {
		warnings = append(warnings, warning.Error())
	}
	if f.config.ListsAllVars() {
		warnings = append(warnings, f.config.IdleOverrides(nil, "")...)
	}
	return warnings
}

func (f *openFile) warnOfFileVars() {
	for _, warning := range f.file.config.ChangedValues() {
		f.warn(warning.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(f.file.vars)) {
		if err := shellvar.CheckKept(name); err != nil {
			f.warn(fmt.Sprintf("%s: %v, so only templates get this value", option.Var, err))
		}
	}
	f.warnOfUnfitVariables(f.scope.Vars().Env())
}

func (f *reachedFile) warnOfUnfitVariables(env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if err := remote.CheckVariable(name, env[name]); err != nil {
			f.warn(err.Error() + ", so only templates get it")
		}
	}
}

// warnOfHostVars names, once each, the hosts' own vars that no command gets, and
// the overrides that nothing reads.
func (f *openFile) warnOfHostVars() {
	if f.options.Warn == nil {
		return
	}
	unfit := map[string]string{}
	for _, host := range f.found.Hosts {
		for name, value := range host.Vars.Env() {
			err := remote.CheckVariable(name, value)
			if _, inFile := f.scope.Defaults[name]; err == nil && !inFile {
				err = shellvar.CheckKept(name)
			}
			if err != nil && unfit[name] == "" {
				unfit[name] = host.Name + ": " + err.Error() + ", so only templates and expressions get it"
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unfit)) {
		f.warn(unfit[name])
	}
	exec, _ := f.options.For.(ExecOptions)
	for _, warning := range f.file.config.IdleOverrides(f.found.Hosts, exec.Script) {
		f.warn(warning)
	}
}

func (f *openFile) checkStepVars(kind programKind, through string) error {
	if kind.stepless {
		return nil
	} else if err := f.file.config.CheckStepVars(f.all, through); err != nil {
		return inputError(err)
	}
	return nil
}
