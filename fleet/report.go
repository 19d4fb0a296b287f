package fleet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// Report is what Plan, Status, Provision, Adopt or Resolve found or did.
type Report struct {
	// Generation is the file's.
	Generation string
	// Through is the last step that the run was for, or "" for all.
	Through string
	Hosts   []provision.Result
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

// unfinished names the hosts that a Provision has left with work.
func (r *Report) unfinished() (hosts []hints.Unfinished) {
	for _, host := range r.Hosts {
		if host.Status != provision.OK && host.Status != provision.Changed && host.Status != provision.Skipped && canBeNamed(host) {
			hosts = append(hosts, hints.Unfinished{Name: host.Host, InTrouble: host.Status.Bad()})
		}
	}
	return hosts
}

func (r *Report) checkHosts() error {
	if err := r.checkRequired(); err != nil {
		return err
	}
	if r.anyHost(func(host provision.Result) bool { return host.Status.Bad() }) {
		return failure(r.Troubles())
	}
	return nil
}

// judge fails a run in which a host did, or for which no host was meant.
func (r *Report) judge() error {
	if err := r.checkHosts(); err != nil || r.anyHost(func(host provision.Result) bool { return host.Reason != lockfile.OtherGeneration }) {
		return err
	}
	return secrets.OwnWords(fmt.Sprintf("no host is of generation %s; check gen in the file\n"+
		"to keep its steps beside those that the hosts have, give it a ledger of its own: layer = \"NAME\" in [provision]\n"+
		"or, to take the hosts over: %s",
		r.Generation, r.hints.TakeOver(r.Hosts[0].Generation)))
}

// checkRequired fails a run in which a host failed in a required file.
func (r *Report) checkRequired() error {
	for _, required := range r.Required {
		if err := required.checkHosts(); err != nil {
			return fmt.Errorf("%s: %w", required.File, err)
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

// MarshalJSON gives the JSON of sub plan, status, provision, adopt and resolve.
func (r Report) MarshalJSON() ([]byte, error) {
	type requiredJSON struct {
		File  string     `json:"file"`
		Gen   string     `json:"gen"`
		Hosts []hostJSON `json:"hosts"`
	}
	return marshal(struct {
		Hosts    []hostJSON     `json:"hosts"`
		Required []requiredJSON `json:"required,omitempty"`
	}{lists.Map(r.Hosts, r.hostJSON), lists.Map(r.Required, func(required *Report) requiredJSON {
		return requiredJSON{required.File, required.Generation, lists.Map(required.Hosts, required.hostJSON)}
	})})
}

func (r *Report) hostJSON(host provision.Result) hostJSON {
	return hostJSON{
		Name: host.Host, Gen: host.Generation, Status: host.Status, Reason: host.Reason,
		Error: plaintext.Describe(host.Err, host.Reason == lockfile.Edited), Hints: r.hints.Hints(advice.For(host.Err, r.failureOf(host))),
		Note: host.Note, Warnings: host.Warnings, Marked: host.Marked,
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
