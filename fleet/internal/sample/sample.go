// Package sample finds a file's hosts as far as that takes running nothing, and tries its filters, templates and expressions on them.
package sample

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// Sample is such hosts. The nil one stands for an inventory that cannot be known, and passes every check.
type Sample struct {
	found *inventory.Inventory
	scope inventory.Scope
	// standIns is whether some values are made up, and madeUpHosts whether some hosts are.
	standIns, madeUpHosts bool
	// otherNames is whether other files may have vars and groups that are not known.
	otherNames bool
}

// Of returns a mistake only if it is certain. Filters may read the known names, which may be nil, beside the file's own.
func Of(ctx context.Context, file *config.File, known *value.Names) (*Sample, error) {
	return taker{known: known, lenders: map[string]*Sample{}}.take(ctx, file)
}

type taker struct {
	known      *value.Names
	unfiltered bool
	lenders    map[string]*Sample // by ID
}

var errUnknowable = errors.New("its hosts cannot be known")

func (t taker) take(ctx context.Context, file *config.File) (*Sample, error) {
	s := &Sample{scope: file.SampleScope(), standIns: len(file.SecretNames()) > 0 || file.HasSourcedVars()}
	var stages []inventory.Stage
	var indexes []int // of those, in the file
	for i, stage := range file.Collect {
		switch stage := stage.(type) {
		case inventory.FromList, inventory.FromFile, inventory.FromOther:
			stages, indexes = append(stages, stage), append(indexes, i)
		case inventory.IfMatch:
			if !t.unfiltered {
				stages, indexes = append(stages, stage), append(indexes, i)
			}
		case inventory.FromCommand:
			if stage.Format != inventory.Words {
				return nil, nil //nolint:nilnil // see Sample
			}
			s.standIns, s.madeUpHosts, indexes = true, true, append(indexes, i)
			stages = append(stages, inventory.FromList{Patterns: []string{fmt.Sprintf("host%d.example.org", i+1)}, Vars: stage.Vars, Groups: stage.Groups, Unmanaged: stage.Unmanaged})
		case inventory.FromAnsible:
			return nil, nil //nolint:nilnil // see Sample
		}
	}
	borrow := func(ctx context.Context, id string) (inventory.Borrowed, error) {
		if _, taken := t.lenders[id]; !taken { // its own mistakes are for its own check
			t.lenders[id], _ = t.take(ctx, file.Lender(id))
		}
		lender := t.lenders[id]
		if lender == nil {
			return inventory.Borrowed{}, errUnknowable
		}
		s.standIns, s.madeUpHosts = s.standIns || lender.standIns, s.madeUpHosts || lender.madeUpHosts
		return inventory.Borrowed{Inventory: lender.found, Defaults: lender.scope.Defaults, Via: id}, nil
	}
	var err error
	s.found, err = inventory.Collect(ctx, stages, inventory.Options{Dir: file.Dir, FS: file.FS, Scope: s.scope, Other: borrow, Known: t.known})
	if failed, ok := errors.AsType[*inventory.StageError](err); ok && errors.Is(err, value.ErrUnfit) && s.isCertain(err) {
		failed.Index = indexes[failed.Index]
		return nil, file.Locate(failed)
	} else if err != nil {
		return nil, nil //nolint:nilerr,nilnil // a list that is made later is no mistake in this file
	}
	return s, nil
}

// isCertain is false of a failure that may be the fault of a stand-in.
func (s *Sample) isCertain(err error) bool {
	if errors.Is(err, expr.ErrUnknownName) {
		return !s.otherNames
	}
	return errors.Is(err, provision.ErrNotSet) || err != nil && !s.standIns
}

// Names returns the vars and groups that there are, or nil if those are not known.
func (s *Sample) Names() *value.Names {
	if s == nil || s.otherNames || len(s.found.Hosts) == 0 { // a program may bring hosts, and their vars
		return nil
	}
	return s.found.Names
}

// Check tries the file's tests, and its program unless that is nil.
func (s *Sample) Check(ctx context.Context, file *config.File, program *provision.Program) error {
	if s == nil {
		return nil
	}
	inputs := provision.Inputs{Secrets: map[string]value.Secret{}, Fleet: s.scope.Apply(s.found.Hosts), Names: s.Names(), Done: ctx.Done()}
	if inputs.Names != nil {
		if err := cmp.Or(file.CheckStepVars(inputs.Fleet, ""), file.CheckTestNames(file.Tests, inputs.Names)); err != nil {
			return err
		}
	}
	if program == nil {
		return nil
	} else if s.isExact(file) && file.Provision.Task.IsZero() {
		if err := file.CheckOverlaps(s.found.Hosts, s.scope); err != nil {
			return err
		}
	}
	for _, name := range file.SecretNames() {
		inputs.Secrets[name] = value.TextSecret(name)
	}
	hosts := slices.DeleteFunc(slices.Clone(inputs.Fleet), func(host inventory.Host) bool { return host.Unmanaged })
	if err := program.CheckTemplates(hosts[:min(len(hosts), 100)], inputs); s.isCertain(err) {
		return file.Locate(err)
	}
	return nil
}

// isExact reports whether the hosts and their vars are the real ones.
func (s *Sample) isExact(file *config.File) bool { return !file.HasSourcedVars() && !s.madeUpHosts }
