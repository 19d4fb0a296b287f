package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// EstateReport is what Plan, Status or Provision found or did in an estate.
type EstateReport struct {
	// Files holds a report for each file that has steps, in the order in which they run. Its File is set.
	Files []*Report
	// Hosts has each server once.
	Hosts []EstateHost
	// Unseen names, in a Status, the known servers that are not among Hosts, since a filter could not reach them.
	Unseen []string
}

// EstateHost is one server, across the files.
type EstateHost struct {
	Name string
	// Results has one for each of the report's Files, which is nil where the file does not have the host.
	Results []*provision.Result
	// HasRole is false if only baselines and layers take the host, or nothing does.
	HasRole bool
}

// MarshalJSON gives {"files": [{"file", "hosts"}]}.
func (r EstateReport) MarshalJSON() ([]byte, error) { return r.byFile().MarshalJSON() }

func (r EstateReport) byFile() ByFile[Report] {
	return ByFile[Report]{lists.Map(r.Files, func(each *Report) FileReport[Report] { return FileReport[Report]{each.File, each} })}
}

func (r *EstateReport) checkHosts() error {
	for _, file := range r.Files {
		if err := file.checkHosts(); err != nil {
			return fmt.Errorf("%s: %w", file.File, err)
		}
	}
	return nil
}

func (r *estateRun) report() *EstateReport {
	whole := &EstateReport{Files: lists.Map(r.members, r.reportOf)}
	var marked []string
	for _, file := range whole.Files {
		marked = append(marked, file.markedByProvision()...)
	}
	toRerun, unfinished := r.unfinished(whole.Files, true), r.unfinished(whole.Files, false)
	for i, file := range whole.Files { // a hint goes on with the whole estate
		file.hints.Marked = slices.Compact(slices.Sorted(slices.Values(slices.Concat(marked, file.hints.Marked))))
		if r.work == nil {
			continue
		}
		file.hints.Unfinished = toRerun
		if len(toRerun) == 0 {
			file.hints.Unfinished, file.hints.Steps.Rerun = unfinished, nil
		}
		file.hints.OtherRollouts = r.otherRollouts(r.members[i])
		file.noteWhatIsLeft()
	}
	whole.Hosts = r.rows(whole.Files)
	return whole
}

// unfinished returns each host that has work left in any file, or only in those that were to run a step again.
func (r *estateRun) unfinished(files []*Report, toRerun bool) []hints.Unfinished {
	var all []hints.Unfinished
	for i, file := range files {
		if !toRerun || len(r.optionsFor(r.members[i]).Rerun) > 0 {
			all = append(all, file.unfinished()...)
		}
	}
	return lists.Map(lists.GroupBy(all, func(host hints.Unfinished) string { return host.Name }), func(same lists.Group[hints.Unfinished]) hints.Unfinished {
		return hints.Unfinished{Name: same.Key, InTrouble: slices.ContainsFunc(same.Items, func(host hints.Unfinished) bool { return host.InTrouble })}
	})
}

// otherRollouts returns a command for each other file that had left hosts of this one marked, and has not run since.
func (r *estateRun) otherRollouts(m *member) (commands []string) {
	for _, other := range r.members {
		var names []string
		for server, found := range r.surveyed[other.Member] {
			if _, hasRun := r.results[other.Member][server]; other != m && found.Marked && found.MarkedBy.IsZero() && !hasRun && m.Name(server) != "" {
				names = append(names, found.Host)
			}
		}
		if writer := other.bareHints(r.calls[m.Member]); len(names) > 0 && !other.Config.Bare() {
			if other.Config.Provision.Rollout == nil {
				writer.Steps.Batches = []string{"1"}
			}
			commands = append(commands, writer.Only(slices.Sorted(slices.Values(names))))
		}
	}
	return commands
}

func (r *estateRun) reportOf(m *member) *Report {
	c := r.calls[m.Member]
	report := &Report{Generation: c.file.Generation(), File: m.Config.Path, hints: c.hintWriter()}
	report.Hosts = append(lists.Map(c.hosts, func(host inventory.Host) provision.Result {
		if result, known := r.results[m.Member][m.Server(host.Name)]; known {
			return result
		}
		return provision.Result{Host: host.Name, Status: provision.NotStarted, Note: cmp.Or(r.halt, "the run was interrupted")}
	}), r.dropped[m]...)
	c.addStepHints(report, r.options)
	return report
}

func (r *estateRun) rows(files []*Report) (rows []EstateHost) {
	positions, isRole := map[estate.Server]int{}, estate.Roles(r.related())
	for _, server := range r.members[0].fleets.chosenServers() {
		positions[server.Server], rows = len(rows), append(rows, EstateHost{Name: server.name, Results: make([]*provision.Result, len(files))})
	}
	for column, m := range r.members {
		for i, result := range files[column].Hosts {
			if _, chosen := positions[m.Server(result.Host)]; !chosen && result.IsDropped() {
				positions[m.Server(result.Host)], rows = len(rows), append(rows, EstateHost{Name: result.Host, Results: make([]*provision.Result, len(files))})
			}
			if row, chosen := positions[m.Server(result.Host)]; chosen {
				rows[row].Results[column] = &files[column].Hosts[i]
				rows[row].HasRole = rows[row].HasRole || isRole[m.Member] && result.Reason != lockfile.OtherGeneration
			}
		}
	}
	return slices.DeleteFunc(rows, func(row EstateHost) bool { // it is only in files without steps
		return !slices.ContainsFunc(row.Results, func(result *provision.Result) bool { return result != nil })
	})
}

// noteDropped warns of the servers that each file's status lacks. It returns those that are down, and that no file has.
func (r *estateRun) noteDropped() (unseen []string) {
	seen := map[estate.Server]bool{}
	for _, results := range r.results {
		for server := range results {
			seen[server] = true
		}
	}
	for _, m := range r.members {
		c, names := r.calls[m.Member], []string{}
		for _, out := range c.knownDropped() {
			names = append(names, out.Name)
			if server := m.Server(out.Name); !seen[server] && !out.Answered {
				seen[server], unseen = true, append(unseen, out.Name)
			}
		}
		if len(names) > 0 && len(m.Config.Collect) > 0 {
			c.warn(fmt.Sprintf("%s: this status lacks hosts that a filter has dropped: %s", m.Config.Path, plaintext.Some(names, 8)))
		}
	}
	return unseen
}

// knownDropped leaves out those whose key is unknown, which may be the empty addresses of a sweep.
func (c *call) knownDropped() []inventory.ProbedOut {
	isChosen := choose.Among(c.dropped)
	chosen := slices.DeleteFunc(slices.Clone(c.found.ProbedOut), func(out inventory.ProbedOut) bool { return !isChosen(out.Name) })
	known, _ := choose.WithKnownKeys(c.dialer, chosen) // a login reports a known_hosts that cannot be read
	return known
}

// judge lets a file skip all its hosts, if they belong to other files of their ledger.
func (r *estateRun) judge(whole *EstateReport) error {
	if err := whole.checkHosts(); err != nil {
		return err
	}
	takes := func(other *estate.Member, server estate.Server) bool {
		result, acts := r.results[other][server]
		return acts && result.Reason != lockfile.OtherGeneration
	}
	for i, m := range r.members {
		isNobodys := func(host provision.Result) bool { return !estate.IsOthers(r.related(), m.Member, host.Host, takes) }
		if file := whole.Files[i]; len(file.Hosts) > 0 && file.judge() != nil && file.anyHost(isNobodys) {
			return secrets.OwnWords(m.blame(file.judge()).Error())
		}
	}
	return nil
}

// markedByProvision returns the hosts that a provision of the estate would put back in service.
func (r *Report) markedByProvision() []string {
	return (&Report{Hosts: slices.DeleteFunc(slices.Clone(r.Hosts), func(host provision.Result) bool { return !host.MarkedBy.IsZero() })}).marked()
}
