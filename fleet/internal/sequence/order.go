package sequence

import (
	"context"
	"slices"

	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// Provision runs the files in their order, except that one waits for any role which carries
// what it requires. Once a rollout has stopped, no later file starts.
func (r *Run) Provision(ctx context.Context) error {
	left, waits := slices.Clone(r.members), map[*estate.Member][]*estate.Member{}
	for _, m := range left {
		waits[m] = r.predecessors(m)
	}
	for len(left) > 0 && r.halt == "" && !r.files[left[0]].Stopped() && !parallel.Closed(ctx.Done()) {
		next := max(0, slices.IndexFunc(left, func(m *estate.Member) bool {
			return !slices.ContainsFunc(left, func(other *estate.Member) bool { return slices.Contains(waits[m], other) })
		}))
		m := left[next]
		halted, err := r.do(ctx, m, r.ownHosts(m))
		if err != nil {
			r.halt = m.Config.Path + " could not be run"
			return err
		} else if halted && !r.files[m].Stopped() {
			r.halt = "the rollout of " + m.Config.Path + " has stopped"
		}
		left = slices.Delete(left, next, next+1)
	}
	return nil
}

// predecessors returns the files that have to run before one.
func (r *Run) predecessors(m *estate.Member) (files []*estate.Member) {
	for _, earlier := range r.members[:slices.Index(r.members, m)] {
		if m.Config.Lender(earlier.Config.ID) != nil {
			files = append(files, earlier)
		}
	}
	for _, file := range m.Config.Required {
		required := r.members[slices.IndexFunc(r.members, func(other *estate.Member) bool { return other.Config.ID == file.ID })]
		files = append(files, required)
		for _, host := range r.ownHosts(m) {
			if carrier := r.carrier(required, m.Server(host.Name)); carrier != nil && carrier != m && !slices.Contains(files, carrier) {
				files = append(files, carrier)
			}
		}
	}
	return files
}

// ownHosts returns those on which no role carries the file.
func (r *Run) ownHosts(m *estate.Member) []inventory.Host {
	return slices.DeleteFunc(slices.Clone(r.hosts[m]), func(host inventory.Host) bool { return r.carrier(m, m.Server(host.Name)) != nil })
}

// carrier returns the role within whose batches a file runs on a server, or nil if it runs by itself.
// A role that drains its hosts is preferred, wherever it is listed.
func (r *Run) carrier(m *estate.Member, server estate.Server) *estate.Member {
	if m.Config.Provision.Rollout != nil {
		return nil
	}
	acting := slices.DeleteFunc(slices.Clone(m.RequiredBy), func(role *estate.Member) bool { return !r.Acts(role, server) })
	rolling := slices.DeleteFunc(slices.Clone(acting), func(role *estate.Member) bool { return role.Config.Provision.Rollout == nil })
	for _, role := range rolling {
		needsAnother := slices.ContainsFunc(rolling, func(other *estate.Member) bool { return slices.Contains(other.RequiredBy, role) })
		if role.Config.Provision.Rollout.Before != "" && !needsAnother {
			return role
		}
	}
	if len(rolling) > 0 {
		return rolling[0]
	}
	for _, role := range acting {
		if r.options.Batches && !slices.ContainsFunc(role.RequiredBy, func(above *estate.Member) bool { return r.Acts(above, server) }) {
			return role
		}
	}
	return nil
}

// Acts reports whether a provision is to run a role on a server.
func (r *Run) Acts(role *estate.Member, server estate.Server) bool {
	result, chosen := r.surveyed[role][server]
	return chosen && result.Status != provision.Skipped && !r.surveyed.Unwanted(role, result.Host)
}
