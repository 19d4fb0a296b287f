package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sub/sub/fleet/internal/standin"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
)

// RehearseOptions says what a rehearsal tries, and on what.
type RehearseOptions struct {
	// From, if set, is a git ref. Hosts that are built from its files then take today's, and are compared with fresh ones.
	From string
	// Image and Engine win over those in [rehearse].
	Image, Engine string
	// Batches is as in StepOptions.
	Batches []string
	// Retry is how long tests may take to pass.
	Retry time.Duration
	// Keep leaves the last stand-ins running, unless the rehearsal is interrupted.
	Keep bool
}

// Rehearse builds the chosen hosts as containers, and tests them. It dials no host, runs no hook or reachability filter,
// and reads no secret but those in [rehearse]. It loads the files again. Options.Stop ends it at once.
func (e *Estate) Rehearse(ctx context.Context, options Options, how RehearseOptions) (*RehearsalReport, error) {
	if err := cmp.Or(e.Validate(options), how.check(e)); err != nil {
		return nil, err
	}
	running, cancel := parallel.Until(ctx, options.Stop, ErrInterrupted)
	defer cancel()
	s := newStage(e, options, how)
	defer s.close()
	var report *RehearsalReport
	err := s.prepare(running)
	if err == nil {
		report, err = s.perform(running)
	}
	switch {
	case ctx.Err() != nil:
		return nil, cancellation(ctx)
	case running.Err() != nil:
		return nil, ErrInterrupted
	}
	return report, err
}

func (o RehearseOptions) check(e *Estate) error {
	switch {
	case e.options.Confined:
		return badInput("a confined file cannot be rehearsed, since that runs containers on the machine that sub runs on")
	case o.From != "" && !e.files[0].onDisk:
		return badInput("%s needs files that are in a git checkout", option.From)
	case o.Engine != "" && o.Engine != string(standin.Podman) && o.Engine != string(standin.Docker):
		return badInput("%s takes %s or %s, not %.40q", option.Engine, standin.Podman, standin.Docker, o.Engine)
	case o.Retry < 0:
		return badInput("the time to try the tests again cannot be negative")
	}
	_, err := StepOptions{Batches: o.Batches}.batches()
	return err
}

// perform starts the stand-ins, goes through the phases, and removes or keeps them.
func (s *stage) perform(ctx context.Context) (report *RehearsalReport, err error) {
	s.warnOfUnbuilt()
	s.announce("starting " + plaintext.Counted(len(s.cast), "stand-in") + " with " + string(s.site.Engine))
	defer func() {
		untidy := s.leave(ctx, report)
		if untidy != nil && (err != nil || ctx.Err() != nil) {
			s.today.first().warn(untidy.Error())
		}
		err = cmp.Or(err, untidy)
	}()
	if err := s.site.Open(ctx); err != nil {
		return nil, err
	} else if err := s.moveIn(ctx); err != nil {
		return nil, err
	} else if err := s.site.StartBlank(ctx); err != nil {
		return nil, err
	}
	phases, err := s.phases(ctx)
	if err != nil {
		return nil, err
	}
	report = &RehearsalReport{Phases: phases, From: s.how.From, Hosts: lists.Map(s.site.Hosts, func(host standin.Host) string { return host.Name })}
	if i := slices.IndexFunc(phases, func(p Phase) bool { return !p.OK }); i >= 0 {
		return report, fmt.Errorf("%w: the phase %s", ErrFailed, phases[i].Name)
	}
	return report, nil
}

// leave keeps the stand-ins only for a report.
func (s *stage) leave(ctx context.Context, report *RehearsalReport) error {
	if report != nil && s.how.Keep && ctx.Err() == nil {
		kept, err := s.site.Keep(context.WithoutCancel(ctx))
		report.Kept = (*Kept)(kept)
		return err
	}
	s.announce("removing the stand-ins")
	return s.site.Close(ctx)
}
