package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// call is one operation on one file's hosts.
type call struct {
	*openFile
	selection
	// secrets holds those that the call has read. With noSecrets, it does without some that the file has.
	secrets   secrets.Values
	noSecrets bool
	// joint is set where StepOptions.WithRequired runs several files.
	joint *jointRun
	// limits is set where it runs within another file's batches.
	limits *provision.Limits
	// announced has its runs say which file they are of.
	announced bool
}

// nested reports whether the call is within another file's run, whose hosts neither begin nor end with it.
func (c *call) nested() bool { return c.limits != nil }

// operate does what every operation begins and ends with. The work masks its own report.
func operate[Report any](ctx context.Context, f *Fleet, operation Operation, work func(context.Context, *call) (*Report, error)) (*Report, error) {
	if f == nil || f.own == nil {
		return nil, badInput("the fleet has not been opened")
	} else if f.lifetime.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := parallel.Until(ctx, f.lifetime.Done(), errClosed)
	defer cancel()
	c := &call{openFile: f.own, selection: f.chosen, noSecrets: f.own.file.forgoesSecrets(operation)}
	if about, ok := operation.(interface{ required() string }); ok {
		part, err := c.inRequired(ctx, about.required())
		if err != nil {
			return nil, c.verdict(ctx, err)
		}
		c = part
	}
	c.openFile = c.viewFor(operation)
	if err := cmp.Or(ctx.Err(), operation.check(c.openFile), c.checkManages(operation)); err != nil {
		return nil, c.verdict(ctx, err)
	} else if err := c.readSecrets(ctx, operation.secrecy(), lastStep(operation)); err != nil {
		return nil, c.verdict(ctx, err)
	}
	report, err := work(ctx, c)
	return report, c.verdict(ctx, err)
}

// operateAll is operate for an estate. The work is given a pool, through which the files may share their logins.
func operateAll[Report any](ctx context.Context, f *Fleets, work func(context.Context, *remote.Pool) (*Report, error)) (*Report, error) {
	if f == nil || f.shared == nil {
		return nil, badInput("the estate has not been opened")
	} else if f.lifetime.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := parallel.Until(ctx, f.lifetime.Done(), errClosed)
	defer cancel()
	if ctx.Err() != nil {
		return nil, cancellation(ctx)
	}
	pool := cmp.Or(f.warm.Swap(nil), remote.NewPool())
	defer pool.Close()
	report, err := work(ctx, pool)
	return report, f.first().verdict(ctx, err)
}

// beginAll checks an operation for every file, and then reads the secrets of those that have hosts to act on.
func beginAll(ctx context.Context, members []*member, operation Operation) ([]*call, error) {
	for _, m := range members {
		if err := operation.check(m.file); err != nil {
			return nil, err
		}
	}
	if _, isTest := operation.(TestOptions); !isTest && len(members) > 0 && len(members[0].fleets.Names()) == 0 {
		return nil, errNoneManaged
	}
	calls := lists.Map(members, func(m *member) *call { return m.newCall(operation) })
	for _, c := range calls {
		if len(c.hosts) == 0 {
			continue
		} else if err := c.readSecrets(ctx, operation.secrecy(), ""); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

// newCall begins an operation, which may be nil, on the file's chosen hosts.
func (m *member) newCall(operation Operation) *call {
	forgoes := operation != nil && slices.ContainsFunc(m.fleets.members, func(each *member) bool { return each.file.file.forgoesSecrets(operation) })
	return &call{openFile: m.file, selection: m.chosen, noSecrets: forgoes}
}

// checkManages refuses a file whose hosts are all only read, unless it is to be tested as a fleet.
func (c *call) checkManages(operation Operation) error {
	if _, isTest := operation.(TestOptions); len(c.hosts) == 0 && !isTest {
		return errNoneManaged
	}
	return nil
}

var errNoneManaged = fmt.Errorf("%w to act on: each has manage = false, and is there only for hosts and fleet tests to read", ErrNoHosts)

// untilStopped returns a context that Stop ends too, for work that changes nothing.
func (f *reachedFile) untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return parallel.Until(ctx, f.options.Stop, ErrInterrupted)
}

// verdict is the error that leaves the package. A call that was cut short says
// so, whatever else that made go wrong.
func (f *reachedFile) verdict(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return cancellation(ctx)
	case f.stopped():
		return ErrInterrupted
	}
	return f.masker.Err(err)
}
