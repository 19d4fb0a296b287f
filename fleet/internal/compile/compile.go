// Package compile turns a file's steps into the program that an operation needs, and refuses sources that are not whole.
package compile

import (
	"context"
	"slices"
	"sync"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/git"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// Kind is how an operation changes the file's steps.
type Kind struct {
	// Claim builds blank hosts, whatever the file says.
	Claim bool
	// Stepless is for what must work in an emergency: it needs none of the
	// steps' files, templates or secrets.
	Stepless bool
	// Requirement is for a file whose once-steps are only looked for on a host.
	Requirement bool
}

// Steps compiles those of a file, as they are to run beside the files that it requires.
func Steps(ctx context.Context, written *config.File, kind Kind) (*provision.Program, error) {
	file := *written
	if file.Provision != nil {
		spec := *file.Provision
		spec.Claim = spec.Claim || kind.Claim
		spec.RequiredLedgers = lists.Map(file.Required, func(required *config.File) string { return required.Provision.StateDir })
		if kind.Stepless {
			spec.Steps = nil
		} else if !kind.Requirement {
			spec.RequiredPaths = file.RequiredPaths()
		}
		file.Provision = &spec
	}
	switch {
	case kind.Stepless:
		return file.Compile()
	case kind.Requirement:
		return Checked(ctx, file.AsRequirement())
	}
	return Checked(ctx, &file)
}

// Checked refuses steps that would not give hosts what the file means.
func Checked(ctx context.Context, file *config.File) (*provision.Program, error) {
	sources := git.NewSources(file)
	if mistakes := sources.Misplaced(ctx); len(mistakes) > 0 {
		return nil, mistakes
	}
	program, err := sources.Compile(ctx)
	if err != nil {
		return nil, err
	} else if mistakes := sources.Incomplete(ctx, program); len(mistakes) > 0 {
		return nil, mistakes
	}
	// These come last and together, so that the checksum which their cures accept is that of the whole, unedited step.
	if mistakes := slices.Concat(file.Literals(program), sources.Strays(ctx, program)); len(mistakes) > 0 {
		return nil, mistakes
	}
	return program, nil
}

// Cache holds one file's programs, so that a provision installs what its plan showed. It is safe for concurrent use.
type Cache struct {
	mu       sync.Mutex
	programs map[cacheKey]*provision.Program
}

type cacheKey struct {
	kind Kind
	task lockfile.Task
}

// Steps compiles each kind once for the file's own steps, and once for each task's.
func (c *Cache) Steps(file *config.File, kind Kind) (*provision.Program, error) {
	key := cacheKey{kind: kind}
	if file.Provision != nil {
		key.task = file.Provision.Task.Task
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if program := c.programs[key]; program != nil {
		return program, nil
	}
	program, err := Steps(context.Background(), file, kind) // every call shares it
	if err != nil {
		return nil, err
	} else if c.programs == nil {
		c.programs = map[cacheKey]*provision.Program{}
	}
	c.programs[key] = program
	return program, nil
}

// Clear is for a file that has been changed.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.programs)
}
