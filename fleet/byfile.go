package fleet

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
)

// ByFile holds the reports of an estate's files, in the order in which they run.
type ByFile[Report any] struct{ Files []FileReport[Report] }

// FileReport is what one file of an estate would report by itself.
type FileReport[Report any] struct {
	File   string
	Report *Report
}

// MarshalJSON gives {"files": [{"file", …}]}, each with the keys of that file's own JSON.
func (b ByFile[Report]) MarshalJSON() ([]byte, error) {
	return marshal(map[string][]json.RawMessage{"files": b.entries()})
}

func (b ByFile[Report]) entries() []json.RawMessage {
	return lists.Map(b.Files, func(each FileReport[Report]) json.RawMessage {
		return json.RawMessage(`{"file":` + plaintext.CompactJSON(each.File) + "," + plaintext.CompactJSON(each.Report)[1:])
	})
}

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
	columns := lists.Map(whole.Files, func(file *Report) []provision.Result { return file.Hosts })
	for _, row := range estate.Rows(related(r.members), r.members[0].fleets.chosenServers(), columns) {
		whole.Hosts = append(whole.Hosts, EstateHost(row))
	}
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
		if names := r.LeftMarked(m.Member, other.Member); len(names) > 0 && !other.Config.Bare() {
			writer := other.bareHints(r.calls[m])
			if other.Config.Provision.Rollout == nil {
				writer.Steps.Batches = []string{"1"}
			}
			commands = append(commands, writer.Only(names))
		}
	}
	return commands
}

func (r *estateRun) reportOf(m *member) *Report {
	c := *r.calls[m]
	c.hosts = r.Hosts(m.Member)
	report := &Report{Generation: c.file.Generation(), File: m.Config.Path, Hosts: r.Results(m.Member), hints: c.hintWriter()}
	c.addStepHints(report, r.options)
	return report
}

// noteDropped warns of the servers that each file's status lacks. It returns those that are down, and that no file has.
func (r *estateRun) noteDropped() (unseen []string) {
	seen := r.Seen()
	for _, m := range r.members {
		c, names := r.calls[m], []string{}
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

// judge lets a file skip all its hosts, if they belong to other files of their ledger.
func (r *estateRun) judge(whole *EstateReport) error {
	if err := whole.checkHosts(); err != nil {
		return err
	}
	for i, m := range r.members {
		isNobodys := func(host provision.Result) bool { return !r.IsOthers(m.Member, host.Host) }
		if file := whole.Files[i]; len(file.Hosts) > 0 && file.judge() != nil && file.anyHost(isNobodys) {
			return secrets.OwnWords(m.blame(file.judge()).Error())
		}
	}
	return nil
}
