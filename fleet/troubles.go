package fleet

import (
	"errors"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// Trouble is one thing that went wrong, on one host or many. Its message and
// details are of bounded length, and fit for a terminal.
type Trouble struct {
	// Message is one line.
	Message string
	// Reason is set for a refusal.
	Reason lockfile.Reason
	Hosts  []TroubledHost
	// Hints say what to do next.
	Hints []string
}

// TroubledHost is a host's share in a Trouble.
type TroubledHost struct {
	Name string
	// Detail is particular to it: the end of a log, a diff or a fingerprint.
	Detail string
}

// mishap is what went wrong on one host. Its err is nil if nothing did.
type mishap struct {
	host   string
	err    error
	reason lockfile.Reason
	// gen is the file's generation, and otherGen the host's, if that is another.
	gen, otherGen string
	// inBatch is whether a rollout has refused or marked the host, and stepBefore the step before the one that err is about.
	inBatch    bool
	stepBefore string
	// lacksEarlier is whether the host has yet to run one of the steps up to stepBefore.
	lacksEarlier bool
	// otherInRun is whether the run has the other host that err names, and otherGone whether it may be down.
	otherInRun, otherGone bool
}

func (a advisor) troubles(all []mishap) []Trouble {
	groups := lists.GroupBy(slices.DeleteFunc(all, func(m mishap) bool { return m.err == nil }), func(m mishap) string {
		message, _ := plaintext.Split(m.err, false)
		if problem, ok := errors.AsType[*provision.Problem](m.err); ok {
			message += "\n" + problem.Checksum + problem.Step + m.otherGen // these go into the hints
		}
		return message
	})
	return lists.Map(groups, func(same lists.Group[mishap]) Trouble {
		first := same.Items[0]
		message, _ := plaintext.Split(first.err, false)
		return Trouble{
			Message: plaintext.Shorten(message), Reason: first.reason, Hints: a.hints(first.err, same.Items),
			Hosts: lists.Map(same.Items, func(m mishap) TroubledHost {
				_, excerpt := plaintext.Split(m.err, m.reason == lockfile.Edited)
				return TroubledHost{m.host, strings.Join(excerpt, "\n")}
			}),
		}
	})
}
