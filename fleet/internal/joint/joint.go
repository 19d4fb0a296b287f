// Package joint orders the files of one run: those that are required, and the outer one that requires them.
// It knows hosts by the outer file's names.
package joint

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// File is a required file, ready to run.
type File interface {
	Config() *config.File
	Program() *provision.Program
	// OuterName returns the outer file's name for one of its hosts.
	OuterName(host string) string
	// Stopped reports whether the operator wants nothing new started.
	Stopped() bool
	// Do returns a result for each of the work's hosts, also beside an error.
	Do(context.Context, Work) ([]provision.Result, error)
}

// Work is one plan or provision of a File.
type Work struct {
	Plan bool
	// Hosts is nil for all of them.
	Hosts []string
	// Batches, if set, are the sizes that it takes from the outer file.
	Batches []string
	// Limits is set if it runs within the outer file's batches.
	Limits *provision.Limits
	// Repair is whether it has run on the hosts already, and is only to undo drift.
	Repair bool
}

// Standing is what is known of a required file on each host, as provision.Requirement takes it.
type Standing struct{ Met, Foreseen, Unfinished map[string]bool }

// Run is a plan or a provision of several files.
type Run struct {
	outer    *config.File
	planning bool
	// Separately keeps a plan of the outer file from showing the work of the others.
	Separately bool
	parts      []*part
	groundwork *groundwork // nil unless some files are put off until the outer one's batches
}

// New takes the required files, each after those that it requires.
func New(outer *config.File, files []File, planning bool) *Run {
	r := &Run{outer: outer, planning: planning}
	for _, file := range files {
		r.parts = append(r.parts, &part{File: file, work: Work{Plan: planning}, met: map[string]bool{}, foreseen: map[string]bool{}, unfinished: map[string]bool{}})
	}
	return r
}

// Begin does what comes before the outer file. Given the sizes of that file's batches, it
// only plans the files that can run within them.
func (r *Run) Begin(ctx context.Context, batches []string) error {
	var putOff []*part
	for _, p := range r.parts {
		if !r.planning && batches != nil && p.Config().Provision.Rollout == nil {
			if !r.precedesRollout(p) {
				putOff = append(putOff, p)
				continue
			}
			p.work.Batches = batches
		}
		if err := p.begin(ctx, p.work); err != nil {
			return err
		}
	}
	if putOff != nil {
		r.groundwork = &groundwork{first: map[string]bool{}, unbuilt: map[string]bool{}, inside: map[string]bool{}}
	}
	for _, p := range putOff {
		if err := r.groundwork.add(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// precedesRollout reports whether a file with a rollout of its own requires this one, which therefore cannot be put off.
func (r *Run) precedesRollout(p *part) bool {
	return slices.ContainsFunc(r.parts, func(later *part) bool {
		return later.Config().Provision.Rollout != nil && slices.Contains(later.Config().Required, p.Config())
	})
}

// Groundwork returns the work that is left for the outer file's batches, or nil.
func (r *Run) Groundwork() provision.Groundwork {
	if r.groundwork == nil {
		return nil
	}
	return r.groundwork
}

// Standing returns that of a required file. Later work changes the maps.
func (r *Run) Standing(file *config.File) Standing {
	for _, p := range r.parts {
		if p.Config() == file {
			return Standing{p.met, p.foreseen, p.unfinished}
		}
	}
	return Standing{}
}

// Conclude follows the outer file's work, whose results it may amend. It returns those of each required file.
func (r *Run) Conclude(ctx context.Context, outer []provision.Result, plan Planner) (required [][]provision.Result, err error) {
	if r.planning {
		r.foresee(outer)
	} else if r.groundwork != nil {
		r.groundwork.conclude(r.outer.Path)
	}
	for i, p := range r.parts {
		if !r.planning && p.work.Limits == nil { // else each batch has seen to it
			p.repair(ctx, r.changedAfter(i, outer))
		}
	}
	r.findUndone(ctx, outer, plan)
	for _, p := range r.parts {
		required, err = append(required, p.results), cmp.Or(err, p.err)
	}
	return required, err
}

// changedAfter returns the hosts on which the files after one of the required have run steps. In an estate, each of those has had a run of its own.
func (r *Run) changedAfter(index int, outer []provision.Result) []string {
	hosts := changedAmong(outer, sameName)
	for i := index + 1; i < len(r.parts) && !r.Separately; i++ {
		hosts = append(hosts, changedAmong(r.parts[i].results, r.parts[i].OuterName)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

// foresee has a plan show as pending the hosts for which a required file has work, such as to make the account.
func (r *Run) foresee(plan []provision.Result) {
	for _, p := range slices.Backward(r.parts) {
		path := p.Config().Path
		for i, host := range plan {
			failure, failed := errors.AsType[*remote.Error](host.Err)
			switch {
			case !p.foreseen[host.Host]:
			case host.Status == provision.OK && !r.Separately:
				plan[i].Status, plan[i].Note = provision.Pending, "only in "+path
			case failed && host.Reason == "" && (failure.Cause == remote.LoginRefused || failure.SudoFailed()):
				plan[i] = provision.Result{Host: host.Host, Status: provision.Pending, Note: "its steps are not known, since this file cannot log in; " + path + " may see to that"}
			}
		}
	}
}
