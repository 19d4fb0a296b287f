// Package sequence plans or provisions the files of an estate, one after another. It decides
// on which hosts each file runs, and when, and records what becomes of it there.
package sequence

import (
	"context"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// File is a file of the estate that has steps.
type File interface {
	// Waits reports whether its login waits for hosts that are booting.
	Waits() bool
	// Survey reads the ledgers of all its chosen hosts.
	Survey(ctx context.Context) ([]provision.Result, error)
	// Do plans or provisions it on some hosts, along with the files that it requires. The outcome counts even with an error.
	Do(ctx context.Context, hosts []inventory.Host) (Outcome, error)
	// Stopped reports whether the operator wants nothing more to start.
	Stopped() bool
}

// Outcome is what one Do has come to.
type Outcome struct {
	// Hosts is nil if the file itself did not run. Otherwise it has a result for each
	// host, and after them one for each dropped host that the file has counted.
	Hosts    []provision.Result
	Required map[*estate.Member][]provision.Result
	// Halted is whether the file has a rollout, and that has stopped.
	Halted bool
}

// Options are those of the whole run.
type Options struct {
	// Claim has every file claim blank hosts, and Batches gives every file a rollout.
	Claim, Batches bool
}

// Run is one plan or provision of an estate.
type Run struct {
	options Options
	members []*estate.Member
	files   map[*estate.Member]File
	hosts   map[*estate.Member][]inventory.Host

	// surveyed is what a provision finds of the ledgers before it begins, and results what has become of each file since.
	surveyed, results estate.Results
	// dropped holds each file's results for the hosts that it counts, and does not act on.
	dropped map[*estate.Member][]provision.Result
	// halt, once set, is why no further file starts.
	halt string
}

// New returns a run without files.
func New(options Options) *Run {
	return &Run{
		options: options, files: map[*estate.Member]File{}, hosts: map[*estate.Member][]inventory.Host{},
		surveyed: estate.Results{}, results: estate.Results{}, dropped: map[*estate.Member][]provision.Result{},
	}
}

// Add takes the estate's next file, and its chosen hosts.
func (r *Run) Add(m *estate.Member, file File, hosts []inventory.Host) {
	r.members, r.files[m], r.hosts[m] = append(r.members, m), file, hosts
}

// Plan only learns afterwards which hosts the roles skip, and then takes those out of the required files.
func (r *Run) Plan(ctx context.Context) error {
	for _, m := range r.members {
		if _, err := r.do(ctx, m, r.hosts[m]); err != nil {
			return err
		}
	}
	r.dropUnwanted(r.results)
	return nil
}

// CheckRivalries follows Plan. It refuses two files that would claim one blank host.
func (r *Run) CheckRivalries() error {
	return estate.RivalryError(r.results.Rivalries(r.members, r.options.Claim))
}

// Survey comes first in a provision. It reads the ledgers that decide where each file runs, and changes nothing.
func (r *Run) Survey(ctx context.Context) error {
	ledgers := map[string]int{}
	for _, m := range r.members {
		ledgers[m.Config.Ledger()]++
	}
	for _, m := range r.members {
		// The first login is the one to wait with, since it may make the accounts of the others.
		if len(m.Config.Required) > 0 || ledgers[m.Config.Ledger()] > 1 || r.files[m].Waits() {
			results, err := r.files[m].Survey(ctx)
			if err != nil {
				return err
			}
			r.surveyed.Record(m, results)
		}
	}
	r.dropUnwanted(r.surveyed)
	return nil
}

// SettleRivalries is CheckRivalries after Survey. It also keeps both files from a host
// that could not be read, since the first to reach it would claim it.
func (r *Run) SettleRivalries() error {
	rivalries := r.surveyed.Rivalries(r.members, r.options.Claim)
	if err := estate.RivalryError(rivalries); err != nil {
		return err
	}
	for _, rivalry := range rivalries {
		why, _ := plaintext.Split(rivalry.Unread, false)
		for _, m := range []*estate.Member{rivalry.First, rivalry.Second} {
			hosts := r.hosts[m]
			if i := slices.IndexFunc(hosts, func(host inventory.Host) bool { return m.Server(host.Name) == rivalry.Server }); i >= 0 {
				hosts[i].Target.Refusal = fmt.Sprintf("it was left alone, since %s and %s would both claim it if it is blank, and it could not be read: %s",
					rivalry.First.Config.Path, rivalry.Second.Config.Path, why)
			}
		}
	}
	return nil
}

func (r *Run) dropUnwanted(found estate.Results) {
	for m, hosts := range r.hosts {
		r.hosts[m] = slices.DeleteFunc(slices.Clone(hosts), func(host inventory.Host) bool { return found.Unwanted(m, host.Name) })
	}
}

// do records what a file's run makes of it and of those that it requires. It reports whether the file's rollout has stopped.
func (r *Run) do(ctx context.Context, m *estate.Member, hosts []inventory.Host) (halted bool, err error) {
	if len(hosts) == 0 {
		return false, nil
	}
	outcome, err := r.files[m].Do(ctx, hosts)
	for other, results := range outcome.Required {
		r.results.Record(other, slices.DeleteFunc(slices.Clone(results), func(now provision.Result) bool {
			_, known := r.results[other][other.Server(now.Host)]
			return known && (now.Status == provision.OK || now.Status == provision.NotStarted) // which says nothing of what has run
		}))
	}
	if outcome.Hosts != nil {
		r.results.Record(m, outcome.Hosts[:len(hosts)])
		r.dropped[m] = outcome.Hosts[len(hosts):]
	}
	return outcome.Halted, err
}
