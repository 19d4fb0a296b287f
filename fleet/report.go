package fleet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// Report is what Plan, Status, Provision, Run, Adopt or Resolve found or did.
type Report struct {
	// Generation is the file's.
	Generation string
	// Through is the last step that the run was for, or "" for all.
	Through string
	// Task is set if the steps are a task's.
	Task  lockfile.Task
	Hosts []provision.Result
	// Notes say what the run as a whole left undone.
	Notes []string
	// Required holds a report for each file that StepOptions.WithRequired did first,
	// in order. File is set in those, and then in this one too.
	Required []*Report
	File     string

	hints hints.Writer
}

// Troubles groups the hosts that failed or were refused by their cause.
func (r *Report) Troubles() []Trouble {
	if r == nil {
		return nil
	}
	return troubles(lists.Map(r.Hosts, r.failureOf), r.hints)
}

// Next says what to type for some of the hosts, which stand alike: the hints of their trouble, or how to see and do their pending work.
func (r *Report) Next(hosts ...provision.Result) []string {
	switch names := lists.Map(hosts, func(host provision.Result) string { return host.Host }); {
	case r == nil || len(hosts) == 0:
		return nil
	case hosts[0].Status == provision.Pending:
		return []string{"see what would change: " + r.hints.Plan(names...), "apply it: " + r.hints.Provision(names...)}
	}
	return r.hints.Hints(advice.For(hosts[0].Err, lists.Map(hosts, r.failureOf)...))
}

func (r *Report) anyHost(is func(provision.Result) bool) bool {
	return slices.ContainsFunc(r.Hosts, is)
}

// canBeNamed reports whether a limit can choose the host, which it cannot if the inventory lacks it.
func canBeNamed(host provision.Result) bool {
	problem, ok := errors.AsType[*provision.Problem](host.Err)
	return !host.IsDropped() && (!ok || problem.Fault != provision.HostMissing)
}

func (r *Report) marked() (hosts []string) {
	for _, host := range r.Hosts {
		if host.Marked && host.Status != provision.Skipped && canBeNamed(host) {
			hosts = append(hosts, host.Host)
		}
	}
	return hosts
}

// markedByProvision returns the hosts that a provision of the estate would put back in service.
func (r *Report) markedByProvision() []string {
	return (&Report{Hosts: slices.DeleteFunc(slices.Clone(r.Hosts), func(host provision.Result) bool { return !host.MarkedBy.IsZero() })}).marked()
}

// unfinished names the hosts that a Provision has left with work.
func (r *Report) unfinished() (hosts []hints.Unfinished) {
	for _, host := range r.Hosts {
		if host.Status != provision.OK && host.Status != provision.Changed && host.Status != provision.Skipped && canBeNamed(host) {
			hosts = append(hosts, hints.Unfinished{Name: host.Host, InTrouble: host.Status.Bad()})
		}
	}
	return hosts
}

// noteWhatIsLeft follows a run that changes hosts.
func (r *Report) noteWhatIsLeft() {
	switch left := len(r.unfinished()) > 0; {
	case r.anyHost(func(host provision.Result) bool { return host.Status == provision.Running }):
		r.Notes = append(r.Notes, "steps that are running go on, and their hosts record how they end; to pick them up: "+r.hints.Again())
	case left && len(r.hints.Steps.Rerun) > 0:
		r.Notes = append(r.Notes, "no host records that a step was to run again; to do so on those that have not finished: "+r.hints.Again())
	case left && !r.Task.IsZero() && !r.anyHost(func(host provision.Result) bool { return host.Reason == lockfile.Unfinished }):
		r.Notes = append(r.Notes, "only the same id repeats no step; to go on with it: "+r.hints.Again())
	}
	if blank := r.anyHost(func(host provision.Result) bool { return host.Reason == lockfile.Unclaimed }); blank && r.Task.IsZero() {
		r.Notes = append(r.Notes, "blank hosts were left alone, since the file has claim = false; to build them, add"+option.Claim.If(true))
	} else if blank {
		r.Notes = append(r.Notes, "blank hosts were left alone: a task runs only on those that provision has claimed")
	}
}

func (r *Report) checkHosts() error {
	if err := checkFiles(r.Required); err != nil {
		return err
	}
	if r.anyHost(func(host provision.Result) bool { return host.Status.Bad() }) {
		return failure(r.Troubles())
	}
	return nil
}

// judge fails a run in which a host did, or for which no host was meant.
func (r *Report) judge() error {
	if !r.Task.IsZero() && !r.anyHost(func(host provision.Result) bool { return host.Status != provision.Skipped }) {
		return secrets.OwnWords(fmt.Sprintf("no host is of generation %s, so the task has none; see which they are of: %s", r.Generation, r.hints.Status()))
	}
	if err := r.checkHosts(); err != nil || r.anyHost(func(host provision.Result) bool { return host.Reason != lockfile.OtherGeneration }) {
		return err
	}
	return secrets.OwnWords(fmt.Sprintf("no host is of generation %s; check gen in the file\n"+
		"to keep its steps beside those that the hosts have, give it a ledger of its own: layer = \"NAME\" in [provision]\n"+
		"or, to take the hosts over: %s",
		r.Generation, r.hints.TakeOver(r.Hosts[0].Generation)))
}

// checkFiles fails a run in which a host failed in one of several files, and names that file.
func checkFiles(files []*Report) error {
	for _, file := range files {
		if err := file.checkHosts(); err != nil {
			return fmt.Errorf("%s: %w", file.File, err)
		}
	}
	return nil
}

type hostJSON struct {
	Name     string           `json:"name"`
	Gen      string           `json:"gen"`
	Status   provision.Status `json:"status"`
	Reason   lockfile.Reason  `json:"reason"`
	Error    string           `json:"error"`
	Hints    []string         `json:"hints,omitempty"`
	Note     string           `json:"note,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
	Marked   bool             `json:"marked,omitempty"`
	Task     string           `json:"task,omitempty"`
	ID       string           `json:"id,omitempty"`
	Batch    int              `json:"batch,omitempty"`
	Steps    []stepJSON       `json:"steps"`
}

type stepJSON struct {
	Name      string               `json:"name"`
	Status    provision.StepStatus `json:"status"`
	Why       lockfile.Need        `json:"why,omitempty"`
	On        string               `json:"on,omitempty"`
	Uncertain bool                 `json:"uncertain,omitempty"`
	Note      string               `json:"note,omitempty"`
	Let       map[string]any       `json:"let,omitempty"`
	Causes    []provision.Cause    `json:"causes,omitempty"`
	Files     []fileJSON           `json:"files,omitempty"`
}

type fileJSON struct {
	Dest   string `json:"dest"`
	Change string `json:"change"`
	Diff   string `json:"diff,omitempty"`
}

// MarshalJSON gives the JSON of sub plan, status, provision, run, adopt and resolve.
func (r Report) MarshalJSON() ([]byte, error) {
	type requiredJSON struct {
		File  string     `json:"file"`
		Gen   string     `json:"gen"`
		Hosts []hostJSON `json:"hosts"`
	}
	return marshal(struct {
		Task     string         `json:"task,omitempty"`
		ID       string         `json:"id,omitempty"`
		Hosts    []hostJSON     `json:"hosts"`
		Required []requiredJSON `json:"required,omitempty"`
	}{r.Task.Name, r.Task.ID, lists.Map(r.Hosts, r.hostJSON), lists.Map(r.Required, func(required *Report) requiredJSON {
		return requiredJSON{required.File, required.Generation, lists.Map(required.Hosts, required.hostJSON)}
	})})
}

func (r *Report) hostJSON(host provision.Result) hostJSON {
	return hostJSON{
		Name: host.Host, Gen: host.Generation, Status: host.Status, Reason: host.Reason,
		Error: plaintext.Describe(host.Err, host.Reason == lockfile.Edited), Hints: r.hints.Hints(advice.For(host.Err, r.failureOf(host))),
		Note: host.Note, Warnings: host.Warnings, Marked: host.Marked, Task: host.MarkedBy.Name, ID: host.MarkedBy.ID, Batch: host.Batch,
		Steps: lists.Map(host.Steps, func(step provision.StepResult) stepJSON {
			return stepJSON{step.Name, step.Status, step.Need, step.On, step.Uncertain, step.Note, step.Vars, step.Causes, lists.Map(step.Files, func(file provision.FileChange) fileJSON {
				return fileJSON{file.Dest, file.Summary, file.Diff}
			})}
		}),
	}
}

func marshal[Document any](document Document) ([]byte, error) {
	return []byte(plaintext.CompactJSON(document)), nil
}

func (r *Report) failureOf(host provision.Result) advice.HostFailure {
	return advice.FailureOf(host, r.Hosts, r.Generation)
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

func (r *EstateReport) checkHosts() error { return checkFiles(r.Files) }
