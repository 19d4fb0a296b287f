package provision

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
	// counts as one too. Without them, the script goes by Committed alone.
	Ancestors []string
	Horizon   time.Time
	// Definitions is as in Options.
	Definitions map[string]string
	// Requires is as in Options. The script reads their ledgers as the account that runs it.
	Requires []Requirement
}

// Export writes the steps as one POSIX script, which keeps the same ledger as
// Provision does. A step that needs an operator is a *SpecError, and then
// nothing is written.
func (p *Program) Export(to io.Writer, options ExportOptions) error {
	through, err := p.Through(options.Through)
	if err != nil {
		return err
	} else if to == nil {
		return errors.New("an export needs somewhere to write")
	} else if err := checkRequirements(options.Requires); err != nil {
		return err
	}
	part := &Program{spec: p.spec, steps: p.steps[:through]}
	for _, s := range part.steps {
		if err := s.checkExportable(); err != nil {
			return err
		}
	}
	bound, err := (&binder{Program: part, needed: through, renderer: newRenderer(nil)}).bind(inventory.Host{Vars: options.Vars})
	if err != nil {
		return err
	}
	script := runner.Script{Generation: p.spec.Generation, StateDir: p.spec.StateDir, NeedsRoot: p.spec.Sudo, History: p.Steps()}
	script.About = lockfile.About{Commit: options.Commit, Dirty: options.Dirty}
	for _, required := range options.Requires {
		script.Requires = append(script.Requires, required.forExport())
	}
	if options.Commit != "" {
		script.Committed, script.Ancestors, script.Horizon = options.Committed, options.Ancestors, options.Horizon
	}
	for i, step := range bound.history() {
		s := part.steps[i]
		lock := lockfile.Lock{Checksum: step.Checksum, Inputs: step.Inputs, Repeatable: step.Repeatable, Operator: "export", Commit: options.Commit, Committed: options.Committed}
		lock.Definition, script.History[i].Inputs = options.Definitions[step.Name], step.Inputs
		staging := bound.staging(s)
		staging.Removal = p.unattendedRemoval(s)
		script.Steps = append(script.Steps, runner.ScriptStep{Step: bound.forRunner(s, lock), Staging: staging, NamesHost: s.words[hostVar] && !s.NoCloneWarning, Retries: s.Retries, RetryDelay: s.RetryDelay})
	}
	return runner.WriteScript(to, script)
}

func (s *step) checkExportable() error {
	switch {
	case len(s.Secrets) > 0:
		return &SpecError{s.Name, -1, errors.New("it has secrets, which an exported script would give away")}
	case s.decidedLate():
		return &SpecError{s.Name, -1, errors.New("it has when, let or scope, which an exported script cannot evaluate")}
	case s.Reboot:
		return &SpecError{s.Name, -1, errors.New("it needs a reboot, which an exported script cannot wait for")}
	}
	for _, u := range s.uploads {
		if u.template != nil && (u.template.ReadsHost || u.template.ReadsHosts) {
			return &SpecError{s.Name, u.index, fmt.Errorf("%s reads a host, and an exported script is for any host", u.path)}
		}
	}
	return nil
}
