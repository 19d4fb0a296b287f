package provision

import (
	"context"
	"fmt"
	"io"

	"github.com/sub/sub/lockfile"
)

// Logs copies a step's output from each host to the writer that open returns
// for it. With no step, it is the one that began last on that host. A host
// without such a log is Pending.
func (e *Engine) Logs(ctx context.Context, step string, open func(host, step string) io.Writer) []Result {
	return e.eachHost(ctx, func(j *job) error {
		seen, decision, err := j.look()
		if err != nil {
			return err
		} else if decision.Reason == lockfile.OtherGeneration || seen.Damage != nil && seen.Damage.Unreadable {
			return j.decline(seen, decision)
		}
		if j.output.step == "" {
			j.output.step = step
			if step == "" {
				latest, _, err := j.ask(lookLibrary, "latest_step")
				if err != nil {
					return err
				}
				j.output.step = latest.Word(1)
			}
		}
		if !lockfile.ValidName(j.output.step) {
			j.result.Status, j.result.Note = Pending, "no step has run here"
			return nil
		}
		var exists bool
		j.output.offset, exists, err = j.copyLog(j.output.step, j.output.offset, open(j.host.Name, j.output.step))
		j.result.Status = OK
		if !exists {
			j.result.Status, j.result.Note = Pending, fmt.Sprintf("step %s has no log here", j.output.step)
		}
		if !exists && seen.Locks[j.output.step].Adopted {
			j.result.Note = fmt.Sprintf("step %s was adopted here, so it has no log", j.output.step)
		}
		return err
	})
}
