package fleet

import (
	"context"
	"slices"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// provisionAll runs the files in their order, except that one waits for any role which carries what it requires.
func (r *estateRun) provisionAll(ctx context.Context) error {
	left, waits := slices.Clone(r.members), map[*member][]*estate.Member{}
	for _, m := range left {
		waits[m] = r.predecessors(m)
	}
	for len(left) > 0 && r.halt == "" && !left[0].file.stopped() && !parallel.Closed(ctx.Done()) {
		next := max(0, slices.IndexFunc(left, func(m *member) bool {
			return !slices.ContainsFunc(left, func(other *member) bool { return slices.Contains(waits[m], other.Member) })
		}))
		m := left[next]
		if err := r.runFile(ctx, m, r.ownHosts(m)); err != nil {
			r.halt = m.Config.Path + " could not be run"
			return err
		}
		left = slices.Delete(left, next, next+1)
	}
	return nil
}

// predecessors returns the files that have to run before one.
func (r *estateRun) predecessors(m *member) (files []*estate.Member) {
	for _, earlier := range r.members[:slices.Index(r.members, m)] {
		if slices.ContainsFunc(m.Config.Lenders, func(lender *config.File) bool { return lender.ID == earlier.Config.ID }) {
			files = append(files, earlier.Member)
		}
	}
	for _, file := range m.Config.Required {
		required := m.sibling(file).member.Member
		files = append(files, required)
		for _, host := range r.ownHosts(m) {
			if carrier := r.carrier(required, m.Server(host.Name)); carrier != nil && carrier != m.Member && !slices.Contains(files, carrier) {
				files = append(files, carrier)
			}
		}
	}
	return files
}

// ownHosts returns those on which no role carries the file.
func (r *estateRun) ownHosts(m *member) []inventory.Host {
	return slices.DeleteFunc(slices.Clone(r.calls[m.Member].hosts), func(host inventory.Host) bool { return r.carrier(m.Member, m.Server(host.Name)) != nil })
}

// carrier returns the role within whose batches a file runs on a server, or nil.
func (r *estateRun) carrier(m *estate.Member, server estate.Server) *estate.Member {
	return estate.Carrier(m, server, r.acts, r.options.Batches != nil)
}

// acts reports whether a role is to run on a server.
func (r *estateRun) acts(role *estate.Member, server estate.Server) bool {
	result, chosen := r.surveyed[role][server]
	return chosen && result.Status != provision.Skipped && !r.surveyed.Unwanted(role, result.Host)
}
