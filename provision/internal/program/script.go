package program

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// ExportOptions is what goes into an exported script besides the steps.
type ExportOptions struct {
	Vars inventory.Vars
	// Through, if set, is the last step to export.
	Through   string
	Commit    string
	Committed time.Time
	// Dirty is whether the checkout has uncommitted changes, if that is known.
	Dirty *bool
	// Ancestors are Commit and the latest before it, and any commit older than Horizon
	// counts as one too. A step from any other commit never returns to a version that ran earlier.
	Ancestors []string
	Horizon   time.Time
	// Definitions is what Program.Definitions returns.
	Definitions map[string]string
}

// Export writes the steps as one POSIX script, which keeps the same ledger as
// a run does. A step that needs an operator is a *SpecError, and then
// nothing is written.
func (p *Program) Export(to io.Writer, options ExportOptions, requires []Required) error {
	through, err := p.Through(options.Through)
	if err != nil {
		return err
	}
	part := &Program{Spec: p.Spec, Steps: p.Steps[:through], fixedWriters: p.fixedWriters, removers: p.removers}
	for _, s := range part.Steps {
		if err := s.checkExportable(); err != nil {
			return err
		}
	}
	bound, err := (&binder{Program: part, needed: through, renderer: newRenderer(nil, nil)}).bind(inventory.Host{Vars: options.Vars})
	if err != nil {
		return err
	}
	script := runner.Script{Generation: p.Spec.Generation, StateDir: p.Spec.StateDir, NeedsRoot: p.Spec.Sudo, History: p.Identities()}
	script.About = lockfile.About{Commit: options.Commit, Dirty: options.Dirty}
	for _, required := range requires {
		script.Requires = append(script.Requires, required.forScript())
	}
	if options.Commit != "" {
		script.Committed, script.Ancestors, script.Horizon = options.Committed, options.Ancestors, options.Horizon
	}
	for i, step := range bound.Wanted() {
		s := part.Steps[i]
		lock := lockfile.Lock{Checksum: step.Checksum, Inputs: step.Inputs, Repeatable: step.Repeatable, Operator: "export", Commit: options.Commit, Committed: options.Committed}
		lock.Definition, script.History[i].Inputs = options.Definitions[step.Name], step.Inputs
		staging := bound.Staging(s)
		staging.Unattended, staging.Removal = true, bound.unattendedRemoval(s)
		script.Steps = append(script.Steps, runner.ScriptStep{Step: bound.ForRunner(s, lock, Beside{}), Staging: staging, NamesHost: s.words[hostVar] && !s.NoCloneWarning, Retries: s.Retries, RetryDelay: s.RetryDelay})
	}
	return runner.WriteScript(to, script)
}

func (s *Step) checkExportable() error {
	switch {
	case s.NamesSecrets():
		return &SpecError{s.Name, -1, errors.New("it has secrets, which an exported script would give away")}
	case s.decidedLate():
		return &SpecError{s.Name, -1, errors.New("it has when, let or scope, which an exported script cannot evaluate")}
	case s.Reboot:
		return &SpecError{s.Name, -1, errors.New("it needs a reboot, which an exported script cannot wait for")}
	}
	for _, v := range s.varying {
		if v.Prune {
			return &SpecError{s.Name, v.index, errors.New("it prunes a dest that is a template, which an exported script cannot")}
		} else if v.readsHost() {
			return &SpecError{s.Name, v.index, errors.New("its dest or each reads more of a host than its vars, and an exported script is for any host")}
		}
	}
	for _, u := range s.listed.uploads {
		if u.Template && (u.parsed.ReadsHost || u.parsed.ReadsHosts) {
			return &SpecError{s.Name, u.entry, fmt.Errorf("%s reads a host, and an exported script is for any host", u.Path)}
		}
	}
	return nil
}

// Required is another program, with a ledger of its own, whose steps a host must have had.
type Required struct {
	// Name is what messages call it.
	Name    string
	Program *Program
}

// IsRequired reports whether the step must have succeeded on a host before a program that requires its own runs there.
func (s *Step) IsRequired() bool { return !s.Repeatable || s.When == "" }

func (r Required) forScript() runner.ScriptRequirement {
	required := runner.ScriptRequirement{Name: r.Name, Generation: r.Program.Spec.Generation, StateDir: r.Program.Spec.StateDir}
	for _, s := range r.Program.Steps {
		if s.IsRequired() {
			required.Steps = append(required.Steps, s.Identity())
		}
	}
	return required
}
