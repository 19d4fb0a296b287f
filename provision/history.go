package provision

import (
	"context"
	"strings"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
)

// History reads each host's turns, whatever its generation, and gives found what they
// record. found is called from many goroutines, and at most once for a host. A host
// with a damaged turn is Failed, and found is still given the rest.
func (e *Engine) History(ctx context.Context, found func(host string, entries []lockfile.Entry)) []Result {
	r := e.newRun()
	defer r.close()
	return r.eachHost(ctx, func(h *host.Run) func() error {
		return func() error { return readHistory(h, found) }
	})
}

// Ledgers reads each host's, whatever its generation, and the paths that steps of any layer have written. found is as for History.
func (e *Engine) Ledgers(ctx context.Context, found func(host string, ledger *lockfile.Ledger, written []string)) []Result {
	r := e.newRun()
	defer r.close()
	return r.eachHost(ctx, func(h *host.Run) func() error {
		return func() error {
			state, err := h.ReadLedger()
			if err != nil {
				return err
			} else if state.Damage != nil {
				return h.Decline(state)
			}
			files, err := h.Runner().Inspect(nil, nil)
			if err != nil {
				return err
			}
			found(h.Bound().Host.Name, state.Ledger.Ledger, files.Installed.All())
			h.SetStatus(OK, "")
			return nil
		}
	})
}

func readHistory(h *host.Run, found func(host string, entries []lockfile.Entry)) error {
	state, err := h.ReadLedger()
	if err != nil {
		return err
	} else if damage := state.Damage; state.Decision.Reason == lockfile.Moved || damage != nil && (damage.Newer || state.Turn.Number == 0) {
		return h.Decline(state)
	}
	journal, err := h.Runner().ReadJournal(state.Ledger.Ledger)
	if err != nil {
		return err
	}
	found(h.Bound().Host.Name, journal.Entries)
	note := ""
	if journal.Running != "" {
		note = "step " + journal.Running + " is running"
	}
	h.SetStatus(OK, note)
	switch {
	case len(journal.Damage) == 1:
		return &Problem{Fault: HostFault, Message: "its history is not whole: " + journal.Damage[0]}
	case len(journal.Damage) > 1:
		return &Problem{Fault: HostFault, Message: "its history is not whole", Detail: strings.Join(journal.Damage, "\n")}
	case state.Damage != nil:
		return h.Decline(state)
	}
	return nil
}
