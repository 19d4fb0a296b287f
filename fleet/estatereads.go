package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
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

// operateAll is operate for an estate. The work is given a pool, through which the files may share their logins.
func operateAll[Report any](ctx context.Context, f *Fleets, work func(context.Context, *remote.Pool) (*Report, error)) (*Report, error) {
	if f == nil || f.shared == nil {
		return nil, badInput("the estate has not been opened")
	} else if f.lifetime.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := parallel.Until(ctx, f.lifetime.Done(), errClosed)
	defer cancel()
	if ctx.Err() != nil {
		return nil, cancellation(ctx)
	}
	pool := cmp.Or(f.warm.Swap(nil), remote.NewPool())
	defer pool.Close()
	report, err := work(ctx, pool)
	return report, f.first().verdict(ctx, err)
}

// newCall begins an operation, which may be nil, on the file's chosen hosts.
func (m *member) newCall(operation Operation) *call {
	forgoes := operation != nil && slices.ContainsFunc(m.fleets.members, func(each *member) bool { return each.file.file.forgoesSecrets(operation) })
	return &call{openFile: m.file, selection: m.chosen, noSecrets: forgoes}
}

// blame has an error name the file that it is of.
func (m *member) blame(err error) error {
	if _, located := errors.AsType[config.Error](err); err == nil || located {
		return err
	}
	return fmt.Errorf("%s: %w", m.Config.Path, err)
}

// Hosts is Fleet.Hosts for each file.
func (f *Fleets) Hosts() *ByFile[HostsReport] {
	report := &ByFile[HostsReport]{}
	for i := 0; f != nil && i < len(f.members); i++ {
		m := f.members[i]
		report.Files = append(report.Files, FileReport[HostsReport]{m.Config.Path, m.file.describe(m.chosen.hosts)})
	}
	return report
}

// Names returns one for each chosen server, however many files have it.
func (f *Fleets) Names() []string {
	if f == nil {
		return nil
	}
	return f.chosenNames()
}

// withSteps returns the files that have a [provision] table. It is an error if none has.
func (f *Fleets) withSteps() ([]*member, error) {
	members := slices.DeleteFunc(slices.Clone(f.members), func(m *member) bool { return m.Config.Provision == nil })
	if len(members) == 0 {
		return nil, badInput("no file of the estate has a [provision] table, so there are no steps")
	}
	return members, nil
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

// beginAll checks an operation for every file, and then reads the secrets of those that have hosts to act on.
func beginAll(ctx context.Context, members []*member, operation Operation) ([]*call, error) {
	for _, m := range members {
		if err := operation.check(m.file); err != nil {
			return nil, err
		}
	}
	if _, isTest := operation.(TestOptions); !isTest && len(members) > 0 && len(members[0].fleets.chosenNames()) == 0 {
		return nil, errNoneManaged
	}
	calls := lists.Map(members, func(m *member) *call { return m.newCall(operation) })
	for _, c := range calls {
		if len(c.hosts) == 0 {
			continue
		} else if err := c.readSecrets(ctx, operation.secrecy(), ""); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

// Test is Fleet.Test for each file that has one of the tests, and a chosen host. Retry is for all of them together.
func (f *Fleets) Test(ctx context.Context, options TestOptions) (*ByFile[TestReport], error) {
	return operateAll(ctx, f, func(ctx context.Context, pool *remote.Pool) (*ByFile[TestReport], error) {
		if options.Retry == 0 { // what is waited for may only show in a new login
			ctx = pool.Lending(ctx)
		}
		suites, err := f.suites(options.Names)
		if err != nil {
			return nil, err
		}
		calls, err := beginAll(ctx, slices.DeleteFunc(slices.Clone(f.members), func(m *member) bool { return suites[m] == nil }), TestOptions{})
		if err != nil {
			return nil, err
		}
		var all ByFile[TestReport]
		deadline, tested := time.Now().Add(options.Retry), map[*estate.Member]*TestReport{}
		for _, c := range calls {
			report, err := c.testUntil(ctx, suites[c.member], options, deadline)
			if report == nil {
				return nil, err
			}
			all.Files, tested[c.member.Member] = append(all.Files, FileReport[TestReport]{c.file.Path(), report}), report
		}
		return &all, f.judgeTests(calls, tested)
	})
}

// suites returns the named tests, or all, of each file that has some and is to run them.
func (f *Fleets) suites(names []string) (map[*member]*query.Suite, error) {
	var known []string
	suites := map[*member]*query.Suite{}
	for _, m := range f.members {
		own := m.Config.Tests.Names()
		known = append(known, own...)
		own = slices.DeleteFunc(own, func(name string) bool { return len(names) > 0 && !slices.Contains(names, name) })
		suite, _ := m.Config.Tests.Only(own) // it has them
		if err := m.file.checkTestNames(suite); err != nil {
			return nil, err
		}
		onlyReads := len(m.Hosts) > 0 && len(managed(m.Hosts)) == 0 && f.limit == nil && f.where == nil
		if len(own) > 0 && (len(m.chosen.hosts) > 0 || onlyReads) {
			suites[m] = suite
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, badInput("there is no test %q%s", name, suggest.Hint(name, known))
		}
	}
	if len(suites) == 0 {
		return nil, fmt.Errorf("%w: no file of the chosen hosts has such a test in a [test] table", ErrNoTests)
	}
	return suites, nil
}

// judgeTests lets a file skip all its hosts, if other files of their ledger have tested them.
func (f *Fleets) judgeTests(calls []*call, tested map[*estate.Member]*TestReport) (verdict error) {
	takes := func(other *estate.Member, server estate.Server) bool {
		return tested[other] != nil && other.Name(server) != "" && !slices.Contains(tested[other].Skipped, other.Name(server))
	}
	for _, c := range calls {
		m, report := c.member, tested[c.member.Member]
		if len(report.Skipped) > 0 && !slices.ContainsFunc(report.Skipped, func(name string) bool { return !estate.IsOthers(f.related(), m.Member, name, takes) }) {
			report.Untested = nil
		}
		if failed := report.Failed(); failed > 0 {
			verdict = cmp.Or(verdict, m.blame(fmt.Errorf("%w: %d of %s", ErrFailed, failed, plaintext.Counted(len(report.Results), "check"))))
		}
	}
	for _, c := range calls {
		verdict = cmp.Or(verdict, c.member.blame(tested[c.member.Member].Untested))
	}
	return verdict
}
