package provision

import (
	"context"
	"strings"

	"github.com/sub/sub/lockfile"
)

// History reads each host's turns, whatever its generation, and gives found what they
// record. found is called from many goroutines, and at most once for a host. A host
// with a damaged turn is Failed, and found is still given the rest.
func (e *Engine) History(ctx context.Context, found func(host string, entries []lockfile.Entry)) []Result {
	return e.newRun().eachHost(ctx, func(h *hostRun) { h.perform(func() error { return readHistory(h, found) }) })
}

func readHistory(h *hostRun, found func(host string, entries []lockfile.Entry)) error {
	state, err := h.readLedger()
	if err != nil {
		return err
	} else if damage := state.Damage; state.decision.Reason == lockfile.Moved || damage != nil && (damage.Newer || state.Turn.Number == 0) {
		return decline(h, state)
	}
	journal, err := h.conn.runner.ReadJournal(state.Ledger.Ledger)
	if err != nil {
		return err
	}
	if found != nil {
		found(h.report.Host, journal.Entries)
	}
	h.report.set(OK, "")
	if journal.Running != "" {
		h.report.Note = "step " + journal.Running + " is running"
	} else if other, exists := state.Elsewhere(h.history.Generation); exists {
		h.report.Note = "it has no ledger in " + h.run.spec.StateDir + ", and one in " + other.Dir
	}
	switch {
	case len(journal.Damage) == 1:
		return &Problem{Fault: HostFault, Message: "its history is not whole: " + journal.Damage[0]}
	case len(journal.Damage) > 1:
		return &Problem{Fault: HostFault, Message: "its history is not whole", Detail: strings.Join(journal.Damage, "\n")}
	case state.Damage != nil:
		return decline(h, state)
	}
	return nil
}

// about returns what the turn that follows a ledger's last says of this run.
func (r *run) about(ledger *lockfile.Ledger) lockfile.About {
	about := lockfile.About{Operator: r.options.Operator, Commit: r.options.Commit, Note: r.options.Note, Locked: ledger.Unnoted}
	if r.options.Dirty != nil {
		about.Dirty = r.options.Dirty()
	}
	return about
}
