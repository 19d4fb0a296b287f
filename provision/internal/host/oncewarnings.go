package host

import (
	"fmt"
	"slices"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/program"
)

// warnOfOnceSteps names those that would do something else, were they to run today.
// The line that puts a warning to rest is the same for every host, and says nothing of the inputs.
func (r *report) warnOfOnceSteps(steps []*program.Step, ledger *lockfile.Ledger, decision lockfile.Decision) {
	warn := func(step, how, key string) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("step %s ran with %s, and does not run again; if that is fine, add to the step: %s = false", step, how, key))
	}
	for i, s := range steps {
		if s.Repeatable || decision.Needs[i] != lockfile.Done {
			continue
		}
		if !s.NoInputsWarning && slices.Contains(decision.OtherInputs, s.Name) {
			warn(s.Name, "other inputs (vars, secrets or templates) than it has now", "warn_inputs")
		}
		if other := r.steps[i].RanAs(ledger.Locks[s.Name]); other != "" && !s.NoCloneWarning {
			warn(s.Name, "SUB_HOST="+other+" (this host is a clone, or was renamed)", "warn_clone")
		}
	}
}
