package fleet

import (
	"cmp"
	"context"

	"github.com/sub/sub/internal/parallel"
)

// untilStopped returns a context that Stop ends too, for work that changes nothing.
func (f *Fleet) untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return parallel.Until(ctx, f.options.Stop, ErrInterrupted)
}

// verdict is the error that leaves the package. A call that was cut short says
// so, whatever else that made go wrong.
func (f *Fleet) verdict(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return cancellation(ctx)
	case f.stopped():
		return ErrInterrupted
	}
	return f.masker().err(err)
}

// operate does what every operation begins and ends with. The work is given the
// secrets, and masks its own report.
func operate[Report any](ctx context.Context, f *Fleet, operation Operation, work func(context.Context, map[string]string) (*Report, error)) (*Report, error) {
	if f == nil || f.file == nil {
		return nil, badInput("the fleet has not been opened")
	} else if f.lifetime.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := parallel.Until(ctx, f.lifetime.Done(), errClosed)
	defer cancel()
	if err := cmp.Or(ctx.Err(), operation.check(f)); err != nil {
		return nil, f.verdict(ctx, err)
	}
	secrets, err := f.readSecrets(ctx, operation.secrecy(), lastStep(operation))
	if err != nil {
		return nil, f.verdict(ctx, err)
	}
	report, err := work(ctx, secrets)
	return report, f.verdict(ctx, err)
}
