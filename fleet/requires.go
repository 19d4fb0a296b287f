package fleet

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/joint"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/planwords"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// reachRequired gives each required file a way to log in to this one's hosts. It runs nothing in those files.
func (f *openFile) reachRequired() error {
	for _, file := range f.file.required {
		required := newReachedFile(file, f.options, f.shared)
		required.waiter = f.waiter
		if file.config.Bare() {
			required.dialer = f.dialer
		} else if err := required.makeDialer(); err != nil {
			return err
		}
		if own := f.member.sibling(file.config); own != nil { // which reads each secret and each source once for the estate
			required.store, required.programs = own.store, own.programs
		}
		required.required = slices.DeleteFunc(slices.Clone(f.required), func(earlier *reachedFile) bool {
			return !slices.Contains(file.config.Required, earlier.file.config)
		})
		f.required = append(f.required, required)
	}
	return nil
}

// requirements returns what a host must have before this file's steps.
func (c *call) requirements() (requirements []provision.Requirement, err error) {
	for _, required := range c.required {
		file := required.file.config
		requirement := provision.Requirement{Required: provision.Required{Name: file.Path}, Dialer: c.otherLogin(required)}
		if requirement.Program, err = required.program(compile.Kind{Requirement: true}); err != nil {
			return nil, err
		}
		if c.joint != nil {
			known := c.joint.Standing(file)
			requirement.Met, requirement.Foreseen, requirement.Unfinished = c.ownNames(known.Met), c.ownNames(known.Foreseen), c.ownNames(known.Unfinished)
		}
		requirements = append(requirements, requirement)
	}
	return requirements, nil
}

// otherLogin returns the way that a required file logs in, or nil if that is this one's.
func (c *call) otherLogin(required *reachedFile) *remote.Dialer {
	switch own, file := c.file.config, required.file.config; {
	case file.LogsInLike(own) && file.Provision.Sudo == own.Provision.Sudo:
		return nil
	case file.BorrowsLogin():
		return c.dialer.With(file.ProvisionFlags)
	default:
		return required.dialer.With(file.ProvisionFlags)
	}
}

// inRequired returns a call of the required file at a path, on this one's hosts; or this call, for "".
func (c *call) inRequired(ctx context.Context, path string) (*call, error) {
	if path == "" {
		return c, nil
	}
	for _, reached := range c.required {
		if own := reached.file.Path(); filepath.Clean(own) == filepath.Clean(path) || c.file.onDisk && sameFile(own, path) {
			file, err := c.opened.file(ctx, c.openFile, reached, noSecrets)
			if err != nil {
				return nil, err
			}
			part := &call{openFile: file}
			part.actOn(choose.Among(c.hosts))
			return part, nil
		}
	}
	known := lists.Map(c.required, func(reached *reachedFile) string { return reached.file.Path() })
	return nil, badInput("%s: %s does not require %q%s", option.Required, c.file.Path(), path, suggest.Hint(path, known))
}

// inEachFile does something in each required file, on this call's hosts, and then in this one.
func (c *call) inEachFile(ctx context.Context, do func(*call) error) error {
	for _, reached := range c.required {
		part, err := c.inRequired(ctx, reached.file.Path())
		if err != nil {
			return err
		} else if err := do(part); err != nil {
			return err
		}
	}
	return do(c)
}

// openedRequired holds each required file from when a call first runs it, or needs its secrets.
type openedRequired struct {
	turn  chan struct{} // a lock that a cancelled call need not wait for
	files map[*reachedFile]*openFile
}

func newOpenedRequired() *openedRequired {
	return &openedRequired{turn: make(chan struct{}, 1), files: map[*reachedFile]*openFile{}}
}

// file reads a required file's vars and finds its hosts, once.
func (o *openedRequired) file(ctx context.Context, outer *openFile, reached *reachedFile, need secrecy) (*openFile, error) {
	ctx, cancel := outer.untilStopped(ctx)
	defer cancel()
	if err := parallel.Take(ctx, o.turn); err != nil {
		return nil, err
	}
	defer func() { <-o.turn }()
	if o.files[reached] == nil {
		opening := &call{openFile: &openFile{reachedFile: reached}}
		if err := opening.openFor(ctx, outer, need); err != nil {
			return nil, err
		}
		o.files[reached] = opening.openFile
	}
	return o.files[reached], nil
}

// openFor finds a required file's hosts: its own, and those of the outer file that
// it lacks. All are added, so that what it sees does not depend on a limit.
func (c *call) openFor(ctx context.Context, outer *openFile, need secrecy) error {
	file := c.file.config
	if own := outer.member.sibling(file); own != nil {
		c.openFile = own.under(outer, c.reachedFile)
		return nil
	} else if err := c.readScope(ctx); err != nil {
		return err
	}
	if err := c.readSecrets(ctx, need, ""); err != nil {
		return err
	}
	if err := c.collect(ctx, nil); err != nil {
		return err
	}
	c.addSecretVars(outer.secretVars...)
	if len(file.Collect) == 0 { // it knows no more of the fleet than the outer file does
		c.hostPatterns = outer.hostPatterns
	}
	c.found = new(*c.found)
	names := new(value.Names)
	names.Join(c.found.Names)
	c.found.Names = addNames(names, outer.found.Hosts)
	c.outer = newOuterFile(outer)
	c.admit(c.outer.Merge(c.listing(), outer.listing(), file.HasSSH()))
	return nil
}

func (f *openFile) listing() joint.Listing {
	return joint.Listing{Hosts: f.found.Hosts, Machine: f.dialer.Machine}
}

// outerFile is the file that is being run, as one that it requires knows it.
type outerFile struct {
	file *openFile
	joint.Roster
}

func newOuterFile(file *openFile) *outerFile { return &outerFile{file, joint.NewRoster()} }

// ownNames translates a set of the outer file's hosts.
func (f *openFile) ownNames(outer map[string]bool) map[string]bool {
	if f.outer == nil {
		return outer
	}
	own := map[string]bool{}
	for name, outerName := range f.outer.Names {
		own[name] = outer[outerName]
	}
	return own
}

// root returns the file that was opened: this one, or the one that requires it.
func (f *openFile) root() *openFile {
	if f.outer == nil {
		return f
	}
	return f.outer.file
}

// rootName returns that file's name for one of this one's hosts.
func (f *openFile) rootName(host string) string {
	if f.outer == nil {
		return host
	}
	return f.outer.Names[host]
}

// warnOfRequired adds to a status a warning for each host on which a required file has work, or is in trouble.
func (c *call) warnOfRequired(ctx context.Context, report *Report) {
	positions := map[string]int{}
	for i, host := range report.Hosts {
		if host.Status != provision.Skipped && host.Status != provision.Unreachable && host.Reason != lockfile.Requires && canBeNamed(host) {
			positions[host.Host] = i
		}
	}
	hints := report.hints
	hints.Steps.WithRequired = true
	for _, reached := range c.required {
		path := reached.file.config.Path
		part, results, err := c.lookAtRequired(ctx, reached, func(name string) bool { _, wanted := positions[name]; return wanted })
		if err != nil && ctx.Err() == nil {
			c.warn(fmt.Sprintf("cannot tell whether %s, which is required, has work pending: %v", path, err))
		}
		for _, result := range results {
			own := &report.Hosts[positions[part.rootName(result.Host)]]
			if work := describeWork(result); work != "" && own.Reason != lockfile.Unfinished {
				own.Warnings = append(own.Warnings, fmt.Sprintf("%s is required, and %s; to see it: %s", path, work, hints.Plan()))
			}
		}
	}
}

// lookAtRequired plans a required file on some of the call's hosts. It does without its secrets if they cannot be read.
func (c *call) lookAtRequired(ctx context.Context, reached *reachedFile, wanted func(name string) bool) (*call, []provision.Result, error) {
	if !slices.ContainsFunc(choose.Names(c.hosts), wanted) {
		return nil, nil, nil
	}
	file, err := c.opened.file(ctx, c.openFile, reached, noSecrets)
	if err != nil {
		return nil, nil, err
	}
	part := &call{openFile: file, noSecrets: c.noSecrets}
	part.actOn(wanted)
	if part.readSecrets(ctx, allSecrets, "") != nil {
		part.noSecrets = true
	}
	report, err := part.planFile(ctx, StepOptions{NoDiffs: true, Allow: []string{string(lockfile.Requires)}, withoutDropped: true})
	if err != nil {
		return nil, nil, err
	}
	return part, report.Hosts, nil
}

// describeWork returns "" for a host that is in order, as far as is known.
func describeWork(result provision.Result) string {
	var steps []string
	for _, step := range planwords.Steps(result, "") {
		if step.Need != lockfile.Unknown {
			steps = append(steps, fmt.Sprintf("%s (%s)", step.Name, step.Need))
		}
	}
	switch {
	case result.Status.Bad():
		return "there the host is " + strings.TrimSuffix(fmt.Sprintf("%s: %s", result.Status, result.Reason), ": ")
	case len(steps) > 0:
		return "has work pending: " + plaintext.Some(steps, 3)
	case result.Status == provision.Pending && result.Note != "":
		return "has work pending: " + result.Note
	}
	return ""
}
