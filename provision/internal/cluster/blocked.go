package cluster

import (
	"errors"
	"fmt"

	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

var (
	// errLater is a dry run's answer where the real one depends on steps that have yet to run.
	errLater = errors.New("known only later")
	// errNotOurs is said of a host that the file leaves alone.
	errNotOurs = errors.New("not of this generation")
)

// blockedError is what keeps one host from giving a step what it needs.
type blockedError struct {
	host string
	why  string // it follows the host's name
	err  error  // the details, if there are any
	// lasting is whether no step of this group could cure it.
	lasting bool
	// behind is whether the host is outside the group, and lacks a step.
	behind bool
	// mayBeLeftOut is whether a run without the host would not be blocked.
	mayBeLeftOut bool
}

func (h *blockedError) Error() string { return h.host + " " + h.why }

// blocked returns the problem of a step that needs something of a host, if err is a *blockedError.
// Any other error stays as it is.
func blocked(s *program.Step, needs string, err error) error {
	cause, isBlocked := errors.AsType[*blockedError](err)
	if !isBlocked {
		return err
	}
	problem := &outcome.Problem{Fault: outcome.Blocked, Step: s.Name, Host: cause.host, Err: cause, Message: fmt.Sprintf("step %s %s, and %s", s.Name, needs, cause)}
	if cause.behind {
		problem.Fault = outcome.HostBehind
	} else if _, dropped := errors.AsType[*droppedError](cause.err); dropped {
		problem.Fault = outcome.HostDropped
	} else if cause.mayBeLeftOut {
		problem.Fault = outcome.HostUnread
	}
	if cause.err != nil {
		problem.Detail = cause.err.Error()
	}
	return problem
}

func isLasting(err error) bool {
	cause, isBlocked := errors.AsType[*blockedError](err)
	return isBlocked && cause.lasting
}
