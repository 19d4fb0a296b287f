package fleet

import (
	"context"
	"sync"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision"
)

// programKind is how an operation changes the file's steps.
type programKind struct {
	claim bool
	// stepless is for what must work in an emergency: it needs none of the
	// steps' files, templates or secrets.
	stepless bool
	// requirement is for a file whose once-steps are only looked for on a host.
	requirement bool
}

func (f *File) compile(kind programKind) (*provision.Program, error) {
	file := *f.config
	if file.Provision != nil {
		spec := *file.Provision
		spec.Claim = spec.Claim || kind.claim
		if kind.stepless {
			spec.Steps = nil
		}
		file.Provision = &spec
	}
	compile := file.Compile
	if kind.requirement {
		compile = file.CompileRequirement
	}
	program, err := compile()
	if err != nil {
		return nil, inputError(err)
	}
	return program, nil
}

// program compiles each kind once, so that a Provision installs what its Plan showed.
func (f *Fleet) program(kind programKind) (*provision.Program, error) {
	f.compiling.Lock()
	defer f.compiling.Unlock()
	if f.programs[kind] == nil {
		program, err := f.file.compile(kind)
		if err != nil {
			return nil, err
		}
		f.programs[kind] = program
	}
	return f.programs[kind], nil
}

// checkInventory refuses -H where a step must know of every host.
func (f *Fleet) checkInventory() error {
	if step := f.file.config.InventoryStep; step != "" && f.options.HostPatterns != nil {
		return badInput("-H replaces the inventory, and step %s needs all of it; add the host to the inventory, and use --limit instead", step)
	}
	return nil
}

func checkThrough(program *provision.Program, through string) error {
	if _, err := program.Through(through); err != nil {
		return badInput("--through: %w", err)
	}
	return nil
}

// prepareEngine returns the program of a kind, and adds to the options what every engine needs.
func (f *Fleet) prepareEngine(kind programKind, options *provision.Options) (*provision.Program, error) {
	program, err := f.program(kind)
	if err != nil {
		return nil, err
	}
	if err := f.checkStepVars(kind, options.Through); err != nil {
		return nil, err
	}
	options.Dialer, options.Parallel, options.Stop = f.dialer.With(f.file.config.ProvisionFlags), f.parallel(), f.options.Stop
	options.Inputs = f.stepInputs(options.Secrets, options.Through)
	if f.options.HostPatterns == nil {
		options.Fleet = f.all
	}
	return program, nil
}

// newEngine renders the templates for the chosen hosts.
func (f *Fleet) newEngine(program *provision.Program, options provision.Options) (*provision.Engine, error) {
	engine, err := provision.NewEngine(program, f.chosen, options)
	if err != nil {
		return nil, inputError(f.file.config.Locate(err))
	}
	return engine, nil
}

// quietEngine raises no events, and knows nothing of git. Making it renders the templates.
func (f *Fleet) quietEngine(kind programKind, secrets map[string]string, through string) (*provision.Engine, error) {
	options := provision.Options{Inputs: provision.Inputs{Secrets: secrets}, Through: through}
	program, err := f.prepareEngine(kind, &options)
	if err != nil {
		return nil, err
	}
	return f.newEngine(program, options)
}

// runEngine adds the fleet's own options to an operation's, does the work, and
// returns its masked report.
func (f *Fleet) runEngine(ctx context.Context, kind programKind, options provision.Options, work func(*provision.Engine) []provision.Result) (*Report, error) {
	program, err := f.prepareEngine(kind, &options)
	if err != nil {
		return nil, err
	}
	options.Reconnect, options.Operator, options.Gather = f.file.config.SSH.Reconnect, f.operator(), f.gatherForStep
	options.OnSecret = func(value string) { f.masking.addUnlisted(value) }
	if f.options.Events != nil {
		options.Follow, options.Events = f.options.StreamOutput, (&relay{fleet: f, outputs: map[string]*stepOutput{}}).event
	}
	if !kind.stepless {
		options.Dirty = sync.OnceValue(func() *bool { return f.file.dirty(ctx, f.options.Commit, f.warn) })
		if commit := f.commit(); commit != nil {
			options.Commit, options.Committed = commit.Hash, commit.Time
			if commit == f.file.commit {
				lineage := f.file.newLineage(ctx, f.warn)
				options.Checkout, options.Definitions = lineage, lineage.present(program)
			}
		}
	}
	defer f.beginRun(len(f.chosen))()
	engine, err := f.newEngine(program, options)
	if err != nil {
		return nil, err
	}
	results := f.prepareToMask(ctx, work(engine))
	return &Report{Generation: f.file.Generation(), Through: options.Through, Hosts: lists.Map(results, f.masker().result), advisor: f.advisor()}, nil
}
