package hints

import (
	"strings"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/internal/option"
)

func (w Writer) task(r advice.Remedy) []string {
	switch r.Action {
	case advice.FinishTask:
		finish := Steps{Task: r.Task}.command()
		if r.File != "" { // another layer's, which gets only this run's vars
			if w.Estate != nil {
				w.vars = w.Sibling(r.File).vars
			}
			return []string{"to finish it: sub " + finish + option.File.With(r.File) + w.vars + option.Limit.With(strings.Join(r.Hosts, ","))}
		}
		w.Marked = nil
		return []string{"to finish it, unless a run is doing so: " + w.command(finish, r.Hosts)}
	case advice.SeeToProvision:
		return []string{"see what to do about it: " + w.command("status", r.Hosts), "then: " + w.Again()}
	case advice.RestoreTaskLedger:
		return []string{"restore that folder from a backup; or, if every step of the task may run again on the host, remove it; then: " + w.Again()}
	}
	return nil
}
