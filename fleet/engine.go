package fleet

import (
	"context"
	"os"
	"os/user"
	"slices"
	"strings"
	"sync"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/git"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

func checkThrough(program *provision.Program, through string) error {
	if _, err := program.Through(through); err != nil {
		return badInput("%s: %w", option.Through, err)
	}
	return nil
}

func (f *reachedFile) program(kind compile.Kind) (*provision.Program, error) {
	program, err := f.programs.Steps(f.file.config, kind)
	return program, inputError(err)
}

// checkInventory refuses to do without the inventory where a step must know of every host.
func (f *openFile) checkInventory() error {
	if step := f.file.config.InventoryStep; step != "" && f.hostPatterns != nil {
		return badInput("%s replaces the inventory, and step %s needs all of it; add the host to the inventory, and use %s instead", option.Hosts, step, option.Limit)
	}
	return nil
}

// prepareEngine returns the program of a kind, and adds to the options what every engine needs.
func (c *call) prepareEngine(ctx context.Context, kind compile.Kind, options *provision.Options) (*provision.Program, error) {
	program, err := c.program(kind)
	if err != nil {
		return nil, err
	}
	if err := c.checkStepVars(kind, options.Through); err != nil {
		return nil, err
	}
	if err := c.checkOverlaps(kind); err != nil {
		return nil, err
	}
	options.Dialer, options.Parallel, options.Stop = c.dialer.With(c.file.config.ProvisionFlags), c.parallel(), c.options.Stop
	options.Inputs, options.Gather = c.stepInputs(ctx, options.Through), c.gatherForStep
	return program, nil
}

// checkStepVars is for the names in the steps' vars, and in the tests that gate their rollout.
func (f *openFile) checkStepVars(kind compile.Kind, through string) error {
	if kind.Stepless {
		return nil
	} else if err := f.file.config.CheckStepVars(f.all, through); err != nil {
		return inputError(err)
	}
	return f.checkTestNames(f.file.config.Verify)
}

// checkOverlaps refuses files of one run that would fight over a path on one of the call's hosts.
func (c *call) checkOverlaps(kind compile.Kind) error {
	if kind.Stepless || len(c.required) == 0 || c.withoutTask != nil {
		return nil
	}
	chosen := choose.Among(c.hosts)
	hosts := slices.DeleteFunc(slices.Clone(c.found.Hosts), func(host inventory.Host) bool { return !chosen(host.Name) })
	return inputError(c.file.config.CheckOverlaps(hosts, c.scope))
}

// newEngine renders the templates for the call's hosts.
func (c *call) newEngine(program *provision.Program, options provision.Options) (*provision.Engine, error) {
	engine, err := provision.NewEngine(program, c.hosts, options)
	if err != nil {
		return nil, inputError(c.file.config.Locate(err))
	}
	return engine, nil
}

// quietEngine raises no events, and knows nothing of git. Making it renders the templates.
func (c *call) quietEngine(ctx context.Context, kind compile.Kind, through string) (*provision.Engine, error) {
	options := provision.Options{Through: through}
	program, err := c.prepareEngine(ctx, kind, &options)
	if err != nil {
		return nil, err
	}
	return c.newEngine(program, options)
}

// runEngine adds the fleet's own options to an operation's, does the work, and
// returns its masked report.
func (c *call) runEngine(ctx context.Context, kind compile.Kind, options provision.Options, work func(*provision.Engine) []provision.Result) (*Report, error) {
	program, err := c.prepareEngine(ctx, kind, &options)
	if err != nil {
		return nil, err
	}
	options.Reconnect, options.Operator = c.file.config.SSH.Reconnect, c.operator()
	if c.options.Events != nil {
		options.Follow, options.Events = c.options.StreamOutput, (&relay{file: c.reachedFile, nested: c.nested(), outputs: map[string]*stepOutput{}}).event
	}
	if !kind.Stepless {
		if err := c.addCommit(ctx, program, &options); err != nil {
			return nil, err
		}
	}
	defer c.beginRun(len(c.hosts))()
	engine, err := c.newEngine(program, options)
	if err != nil {
		return nil, err
	}
	return &Report{Generation: c.file.Generation(), Through: options.Through, Task: c.file.config.Provision.Task.Task, Hosts: c.maskResults(ctx, work(engine)), hints: c.hintWriter()}, nil
}

// addCommit tells an engine which version of the file it runs.
func (f *openFile) addCommit(ctx context.Context, program *provision.Program, options *provision.Options) error {
	if given := f.options.Commit; given != nil {
		options.Commit, options.Committed, options.Dirty = given.Hash, given.Time, func() *bool { return new(given.Dirty) }
		return nil
	}
	checkout, steps := f.file.checkout, git.Steps{Program: program, EncryptedVars: f.secretVars}
	if f.member != nil {
		steps.Outers = lists.Map(f.member.Roles, func(role *estate.Member) *config.File { return role.Config })
	} else if f.outer != nil {
		steps.Outers = []*config.File{f.outer.file.file.config}
	}
	lineage, err := f.file.lineage(ctx, steps, f.warn)
	options.Dirty = sync.OnceValue(func() *bool { return checkout.Dirty(ctx, f.warn) })
	if lineage != nil {
		options.Commit, options.Committed = checkout.Head.Hash, checkout.Head.Time
	}
	if lineage != nil && f.withoutTask == nil { // a task has no repeatable step that could be taken back
		options.Checkout, options.Definitions = lineage, lineage.Definitions()
	}
	return err
}

// lineage returns nil for a file that has no commit.
func (f *File) lineage(ctx context.Context, steps git.Steps, warn func(string)) (lineage *git.Lineage, err error) {
	if f.checkout.LacksGit() {
		warn("git is not installed, so the checkout counts as a folder without history")
	}
	err = f.checkout.Err
	if f.checkout.Head != nil {
		lineage, err = f.checkout.Lineage(ctx, steps)
	}
	if err != nil {
		return nil, inputError(err)
	}
	return lineage, nil
}

const (
	operatorVariable = "SUB_OPERATOR"
	// Both are in bytes. Every reading of a ledger fetches them.
	operatorLimit, noteLimit = 200, 2000
)

// operator is who the ledger says has changed a host.
func (f *reachedFile) operator() string {
	switch named := strings.TrimSpace(os.Getenv(operatorVariable)); {
	case f.options.Operator != "":
		return f.options.Operator
	case f.file.confined:
		return "sub"
	case named != "":
		return f.masker.Text(named)
	}
	name := os.Getenv("USER")
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	machine, _ := os.Hostname() // the account's name will do
	return name + "@" + machine
}

func (f *reachedFile) checkOperator() error {
	if size := len(os.Getenv(operatorVariable)); size > operatorLimit && f.options.Operator == "" && !f.file.confined {
		return badInput("%s is %d bytes long, and the limit is %d", operatorVariable, size, operatorLimit)
	}
	return nil
}
