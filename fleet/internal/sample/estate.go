package sample

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// Estate holds a sample for each file of an estate.
type Estate struct {
	members  []*estate.Member
	samples  map[*estate.Member]*Sample
	mistakes map[*estate.Member]error
}

// OfEstate gives each file the names of all, and a required one the hosts of its roles.
func OfEstate(ctx context.Context, members []*estate.Member) *Estate {
	e := &Estate{members, map[*estate.Member]*Sample{}, map[*estate.Member]error{}}
	names, otherNames := new(value.Names), false
	generators := taker{unfiltered: true, lenders: map[string]*Sample{}}
	for _, m := range members {
		if s, _ := generators.take(ctx, m.Config); s == nil { // the next pass meets any mistake
			otherNames = true
		} else {
			names.Join(s.found.Names)
		}
	}
	filters := taker{known: names, lenders: map[string]*Sample{}}
	for _, m := range slices.Backward(members) {
		s, err := filters.take(ctx, m.Config)
		if !otherNames || !errors.Is(err, expr.ErrUnknownName) {
			e.mistakes[m] = err
		}
		if s != nil && !slices.ContainsFunc(m.RequiredBy, func(role *estate.Member) bool { return e.samples[role] == nil }) {
			s.otherNames = otherNames
			e.add(m, s)
		}
	}
	return e
}

// add tells machines apart by their addresses as they are written.
func (e *Estate) add(m *estate.Member, s *Sample) {
	m.Enrol(s.found, func(target remote.Target) string {
		return fmt.Sprintln(strings.ToLower(target.Host), target.Port, m.Config.SSHFor(target).Flags.Way())
	})
	for _, role := range m.RequiredBy {
		s.standIns, s.madeUpHosts = s.standIns || e.samples[role].standIns, s.madeUpHosts || e.samples[role].madeUpHosts
	}
	if m.TakeRolesHosts(func(*estate.Member, inventory.Host) string { return "" }) == nil { // else ssh's config may yet make one of two machines
		s.found.Hosts, e.samples[m] = m.Hosts, s
	}
}

// Of returns that of one file, as the function of this name does.
func (e *Estate) Of(m *estate.Member) (*Sample, error) { return e.samples[m], e.mistakes[m] }

// CheckOverlaps is config.CheckOverlapsAmong, for the files whose hosts are known exactly.
func (e *Estate) CheckOverlaps() error {
	var residents []config.Resident
	for _, m := range e.members {
		if s := e.samples[m]; s != nil && m.Config.Provision != nil && s.isExact(m.Config) {
			hosts := slices.DeleteFunc(s.scope.Apply(s.found.Hosts), func(host inventory.Host) bool { return host.Unmanaged })
			residents = append(residents, m.Resident(hosts))
		}
	}
	return config.CheckOverlapsAmong(residents)
}
