package advice

import (
	"errors"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// HostFailure is what went wrong on one host. Its Err is nil if nothing did.
type HostFailure struct {
	Host   string
	Err    error
	Reason lockfile.Reason

	attempt provision.Unsettled
	// generation is the file's, and otherGeneration the host's, if that is another.
	generation, otherGeneration string
	stepBefore                  string
	inBatch, lacksEarlier       bool
	// otherInRun is whether the run has the other host that Err names.
	otherInRun, otherMayBeGone bool
}

// FailureOf describes one of the results of a run for a generation.
func FailureOf(host provision.Result, run []provision.Result, generation string) HostFailure {
	f := HostFailure{
		Host: host.Host, Err: host.Err, Reason: host.Reason, attempt: host.Unsettled, generation: generation,
		inBatch: host.Status == provision.Refused || host.Marked,
	}
	if host.Generation != generation {
		f.otherGeneration = host.Generation
	}
	problem, ok := errors.AsType[*provision.Problem](host.Err)
	if !ok {
		return f
	}
	if problem.Host != "" {
		other := slices.IndexFunc(run, func(other provision.Result) bool { return other.Host == problem.Host })
		f.otherInRun, f.otherMayBeGone = other >= 0, other < 0 || run[other].Status == provision.Unreachable
	}
	if i := slices.IndexFunc(host.Steps, func(s provision.StepResult) bool { return s.Name == problem.Step }); i > 0 {
		f.stepBefore = host.Steps[i-1].Name
		f.lacksEarlier = slices.ContainsFunc(host.Steps[:i], func(s provision.StepResult) bool {
			return s.Status == provision.StepPending || s.Status == provision.StepFailed
		})
	}
	return f
}

// Group puts together the failures that have one message and one remedy, in the order of their first.
func Group(all []HostFailure) [][]HostFailure {
	groups := lists.GroupBy(slices.DeleteFunc(all, func(f HostFailure) bool { return f.Err == nil }), func(f HostFailure) string {
		message, _ := plaintext.Split(f.Err, false)
		if problem, ok := errors.AsType[*provision.Problem](f.Err); ok {
			message += "\n" + problem.Checksum + problem.Step + f.otherGeneration
		}
		return message
	})
	return lists.Map(groups, func(same lists.Group[HostFailure]) []HostFailure { return same.Items })
}
