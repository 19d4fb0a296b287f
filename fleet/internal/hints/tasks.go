package hints

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/internal/option"
)

func (w Writer) task(r advice.Remedy) []string {
	switch r.Action {
	case advice.FinishTask:
		return w.finishTask(r)
	case advice.SeeToProvision:
		return []string{"see what to do about it: " + w.command("status", r.Hosts), "then: " + w.Again()}
	case advice.RestoreTaskLedger:
		return []string{"restore that folder from a backup; or, if every step of the task may run again on the host, remove it; then: " + w.Again()}
	}
	return nil
}

func (w Writer) finishTask(r advice.Remedy) (hints []string) {
	lead, hosts := "to finish it, unless a run is doing so", r.Hosts
	w.Marked = nil
	if r.File != "" { // another layer's, which gets only this run's vars
		if w.Estate != nil {
			w, hosts = w.Sibling(r.File, hosts)
		}
		w = Writer{flags: option.File.With(r.File) + w.varFlags(), vars: w.vars}
	} else if r.Generation != "" {
		hints = append(hints, fmt.Sprintf("put gen = %q back in the file, until the task has finished", r.Generation))
	} else if !slices.Contains(w.Tasks, r.Task.Name) {
		hints = append(hints, "put the task "+r.Task.Name+" back in the file, until it has finished")
	}
	if r.Step != "" {
		hints = append(hints, "look at the host; to let the step be tried again: "+w.command("resolve --retry", hosts), "or, if it did its work: "+w.command("resolve --done", hosts))
		lead = "then, to finish it"
	}
	finish := Steps{Task: r.Task}.command()
	for _, name := range strings.Fields(r.Vars) {
		if w.vars[name] == "" && syntax.ValidName(name) { // it is a host's word
			finish, lead = finish+fromShell(name), "to finish it, with the vars that it began with"
		}
	}
	return append(hints, lead+": "+w.command(finish, hosts))
}
