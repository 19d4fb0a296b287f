package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// HistoryOptions says which events History keeps.
type HistoryOptions struct {
	// Step, if set, keeps those of one step, which need not be in the file any more.
	Step string
	// Task keeps those of a task, by either of its fields.
	Task lockfile.Task
	// Since, if set, leaves out those that began earlier.
	Since time.Time
}

func (HistoryOptions) secrecy() secrecy { return secretsToMask }

func (o HistoryOptions) check(f *openFile) error {
	return LogsOptions{Step: o.Step, Task: o.Task}.check(f)
}

// HistoryReport is what History found.
type HistoryReport struct {
	Hosts []HostHistory

	run *Report
	// known is whether any host has the wanted step and task, however long ago.
	known bool
}

// HostHistory is what was done on one host.
type HostHistory struct {
	Host string
	// Events are oldest first. Where Err names damage, they are those that could be read.
	Events []lockfile.Entry
	// Note says what Events cannot, such as that a step is running.
	Note string
	Err  error
}

// History reads who ran what on each host, when, and with what result. It covers hosts of any
// generation, needs none of the steps' files or secrets, and writes nothing.
func (f *Fleet) History(ctx context.Context, options HistoryOptions) (*HistoryReport, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*HistoryReport, error) {
		report, err := c.history(ctx, options)
		if err == nil {
			options.warnOfUnknown(c.warn, []*File{c.file}, report)
		}
		return report, err
	})
}

// History is Fleet.History for each file that has a ledger.
func (f *Fleets) History(ctx context.Context, options HistoryOptions) (*ByFile[HistoryReport], error) {
	return operateAll(ctx, f, func(ctx context.Context, pool *remote.Pool) (*ByFile[HistoryReport], error) {
		ctx = pool.Lending(ctx)
		members, err := f.withSteps()
		if err != nil {
			return nil, err
		}
		calls, err := beginAll(ctx, members, options)
		if err != nil {
			return nil, err
		}
		var all ByFile[HistoryReport]
		var failure error
		for _, c := range calls {
			report, err := c.history(ctx, options)
			if report == nil {
				return nil, c.member.blame(err)
			}
			all.Files, failure = append(all.Files, FileReport[HistoryReport]{c.file.Path(), report}), cmp.Or(failure, c.member.blame(err))
		}
		if failure == nil {
			reports := lists.Map(all.Files, func(each FileReport[HistoryReport]) *HistoryReport { return each.Report })
			options.warnOfUnknown(f.first().warn, lists.Map(calls, func(c *call) *File { return c.file }), reports...)
		}
		return &all, failure
	})
}

func (c *call) history(ctx context.Context, options HistoryOptions) (*HistoryReport, error) {
	var mu sync.Mutex
	events, known := map[string][]lockfile.Entry{}, false
	run, err := c.runEngine(ctx, compile.Kind{Stepless: true}, provision.Options{}, func(e *provision.Engine) []provision.Result {
		return e.History(ctx, func(host string, entries []lockfile.Entry) {
			mu.Lock()
			defer mu.Unlock()
			known = known || slices.ContainsFunc(entries, options.names)
			events[host] = options.choose(entries, c.masker)
		})
	})
	if err != nil {
		return nil, err
	}
	report := &HistoryReport{run: run, known: known, Hosts: lists.Map(run.Hosts, func(result provision.Result) HostHistory {
		return HostHistory{Host: result.Host, Events: events[result.Host], Note: result.Note, Err: result.Err}
	})}
	return report, run.checkHosts()
}

// names reports whether an entry is of the wanted step and task.
func (o HistoryOptions) names(e lockfile.Entry) bool {
	return cmp.Or(o.Step, e.Step) == e.Step && cmp.Or(o.Task.Name, e.Task.Name) == e.Task.Name && cmp.Or(o.Task.ID, e.Task.ID) == e.Task.ID
}

// warnOfUnknown is for a step or a task that is most likely mistyped.
func (o HistoryOptions) warnOfUnknown(warn func(string), files []*File, reports ...*HistoryReport) {
	var steps, tasks []string
	for _, file := range files {
		steps = append(steps, file.Steps()...)
		for _, task := range file.Tasks() {
			steps, tasks = append(steps, task.Steps...), append(tasks, task.Name)
		}
	}
	switch {
	case slices.ContainsFunc(reports, func(report *HistoryReport) bool { return report.known }):
	case o.Step != "" && !slices.Contains(steps, o.Step):
		warn(fmt.Sprintf("neither the file nor any host knows a step %q%s", o.Step, suggest.Hint(o.Step, steps)))
	case o.Task.Name != "" && !slices.Contains(tasks, o.Task.Name):
		warn(fmt.Sprintf("neither the file nor any host knows a task %q%s", o.Task.Name, suggest.Hint(o.Task.Name, slices.Compact(slices.Sorted(slices.Values(tasks))))))
	case o.Task.ID != "" && o.Step == "":
		warn(fmt.Sprintf("no host has had a run with the id %q", o.Task.ID))
	}
}

// choose returns the wanted entries, masked. One whose time is unknown may be wanted.
func (o HistoryOptions) choose(entries []lockfile.Entry, m secrets.Masker) (chosen []lockfile.Entry) {
	since := o.Since.Truncate(time.Second) // as the ledger's times are
	for _, entry := range entries {
		if o.names(entry) && (entry.Time.IsZero() || !entry.Time.Before(since)) {
			entry.Operator, entry.Note = m.Text(entry.Operator), m.Text(entry.Note)
			chosen = append(chosen, entry)
		}
	}
	return chosen
}

// Troubles groups the hosts whose history could not be read, or not whole, by their cause.
func (r *HistoryReport) Troubles() []Trouble {
	if r == nil {
		return nil
	}
	return r.run.Troubles()
}

type eventJSON struct {
	Time     string          `json:"time"`
	Step     string          `json:"step"`
	Result   lockfile.Result `json:"result"`
	Operator string          `json:"operator"`
	Commit   string          `json:"commit"`
	Dirty    *bool           `json:"dirty"`
	Note     string          `json:"note"`
	Detail   string          `json:"detail,omitempty"`
	Gen      string          `json:"gen,omitempty"`
	Turn     int             `json:"turn"`
	Task     string          `json:"task,omitempty"`
	ID       string          `json:"id,omitempty"`
}

func newEventJSON(e lockfile.Entry) eventJSON {
	event := eventJSON{"", e.Step, e.Result, e.Operator, e.Commit, e.Dirty, e.Note, e.Detail, e.Generation, e.Turn, e.Task.Name, e.Task.ID}
	if !e.Time.IsZero() {
		event.Time = lockfile.Timestamp(e.Time)
	}
	return event
}

// MarshalJSON gives the JSON of sub history.
func (r HistoryReport) MarshalJSON() ([]byte, error) {
	type historyJSON struct {
		Name   string      `json:"name"`
		Error  string      `json:"error"`
		Note   string      `json:"note,omitempty"`
		Events []eventJSON `json:"events"`
	}
	return marshal(struct {
		Hosts []historyJSON `json:"hosts"`
	}{lists.Map(r.Hosts, func(host HostHistory) historyJSON {
		return historyJSON{host.Host, host.Failure(), host.Note, lists.Map(host.Events, newEventJSON)}
	})})
}

// Failure is the text of Err with every damaged turn named, or "" if there is no Err.
func (h HostHistory) Failure() string {
	if problem, ok := errors.AsType[*provision.Problem](h.Err); ok && problem.Detail != "" {
		return plaintext.Clean(problem.Message + ": " + strings.ReplaceAll(problem.Detail, "\n", "; "))
	}
	return plaintext.Describe(h.Err, false)
}

// HostLedger is what a host's ledger says, whatever the file's steps are.
type HostLedger struct {
	Host string
	// Generation is empty on a blank host.
	Generation string
	// Fingerprint is the same for two names of one machine, as long as no run comes between the readings. It is empty on a blank host.
	Fingerprint string
	// MarkedBy is the task that has yet to finish there, if one has.
	MarkedBy lockfile.Task
	// Err is why it could not be read.
	Err error
}

type ledgersOptions struct{}

func (ledgersOptions) secrecy() secrecy { return noSecrets }

func (ledgersOptions) check(f *openFile) error {
	_, err := f.program(compile.Kind{Stepless: true})
	return err
}

// Ledgers reads each host's ledger. It needs none of the steps' files or secrets, and writes nothing.
func (f *Fleet) Ledgers(ctx context.Context) ([]HostLedger, error) {
	var ledgers []HostLedger
	_, err := operate(ctx, f, ledgersOptions{}, func(ctx context.Context, c *call) (*struct{}, error) {
		results, err := c.survey(ctx, false)
		ledgers = lists.Map(results, func(result provision.Result) HostLedger {
			ledger := HostLedger{Host: result.Host, Generation: result.Generation, Fingerprint: result.Fingerprint, MarkedBy: result.MarkedBy}
			if result.Generation == "" {
				ledger.Err = c.masker.Err(result.Err)
			}
			return ledger
		})
		return nil, err
	})
	return ledgers, err
}
