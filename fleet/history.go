package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// HistoryOptions says which events History keeps.
type HistoryOptions struct {
	// Step, if set, keeps those of one step, which need not be in the file any more.
	Step string
	// Since, if set, leaves out those that began earlier.
	Since time.Time
}

func (HistoryOptions) secrecy() secrecy { return secretsToMask }

func (o HistoryOptions) check(f *openFile) error { return LogsOptions{Step: o.Step}.check(f) }

// HistoryReport is what History found.
type HistoryReport struct {
	Hosts []HostHistory

	run *Report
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
		var mu sync.Mutex
		events := map[string][]lockfile.Entry{}
		known := options.Step == "" || slices.Contains(c.file.Steps(), options.Step)
		run, err := c.runEngine(ctx, programKind{stepless: true}, provision.Options{}, func(e *provision.Engine) []provision.Result {
			return e.History(ctx, func(host string, entries []lockfile.Entry) {
				mu.Lock()
				defer mu.Unlock()
				known = known || slices.ContainsFunc(entries, func(e lockfile.Entry) bool { return e.Step == options.Step })
				events[host] = options.choose(entries, c.masker)
			})
		})
		if err != nil {
			return nil, err
		}
		report := &HistoryReport{run: run, Hosts: lists.Map(run.Hosts, func(result provision.Result) HostHistory {
			return HostHistory{Host: result.Host, Events: events[result.Host], Note: result.Note, Err: result.Err}
		})}
		if err = run.checkHosts(); err == nil && !known {
			c.warn(fmt.Sprintf("neither the file nor any host knows a step %q%s", options.Step, suggest.Hint(options.Step, c.file.Steps())))
		}
		return report, err
	})
}

// choose returns the wanted entries, masked. One whose time is unknown may be wanted.
func (o HistoryOptions) choose(entries []lockfile.Entry, m secrets.Masker) (chosen []lockfile.Entry) {
	since := o.Since.Truncate(time.Second) // as the ledger's times are
	for _, entry := range entries {
		if (o.Step == "" || entry.Step == o.Step) && (entry.Time.IsZero() || !entry.Time.Before(since)) {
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
}

func newEventJSON(e lockfile.Entry) eventJSON {
	event := eventJSON{"", e.Step, e.Result, e.Operator, e.Commit, e.Dirty, e.Note, e.Detail, e.Generation, e.Turn}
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
