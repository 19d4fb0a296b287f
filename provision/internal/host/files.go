package host

import (
	"crypto/rand"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// Up to these limits, a step's files travel inside its start command.
const (
	packedBytes = 24 << 10
	packedFiles = 32
)

// fileSender gets the files of a turn's steps to the host. It tries three ways, the quickest first:
//
//  1. packed, as they were foreseen when the host was last looked at, which the host rechecks;
//  2. packed after a fresh look, which also foresees the next steps' files;
//  3. staged by requests of their own, which can carry any size, and say why they fail.
type fileSender struct {
	host  *Run
	token string
	// packed holds, by step, the files that may go with a start command.
	packed map[int]*runner.Packed
	// lookedFor is the step for which the host was last looked at, and refused the one whose files it would not take even then.
	lookedFor, refused int
	// noted is whether a request has named the folders of all the turn's steps.
	noted bool
}

func newFileSender(h *Run) *fileSender {
	return &fileSender{host: h, token: rand.Text()[:10], packed: map[int]*runner.Packed{}, lookedFor: -1, refused: -1}
}

// isReady reports whether a step can start with nothing more sent or asked.
func (f *fileSender) isReady(index int) bool {
	return len(f.host.bound.Steps[index].Files) == 0 || f.packed[index] != nil
}

// started is told of each attempt, after which a step's files have to be looked at anew.
func (f *fileSender) started(index int) {
	delete(f.packed, index)
	f.lookedFor = -1
}

// unready is told that the host has not taken a step's packed files.
func (f *fileSender) unready(index int) {
	clear(f.packed)
	if index == f.lookedFor {
		f.refused = index
	}
	f.noted = false
}

// prepare packs the files of the first pending step, or else takes the turn and stages them.
func (f *fileSender) prepare(pending []int, takeTurn func() error) (err error) {
	switch index := pending[0]; {
	case f.isReady(index):
	case f.isSmall(f.host.bound.Steps[index]) && f.refused != index:
		err = f.pack(pending)
	default:
		if err = takeTurn(); err == nil {
			err = f.stage(pending)
		}
	}
	if problem := outcome.AsProblem(err); problem != nil {
		f.host.report.setStep(problem.Step, outcome.StepFailed)
	}
	return err
}

func (f *fileSender) isSmall(s *program.Step) bool {
	var size int64
	for _, u := range f.host.bound.Uploads(s) {
		size += f.host.bound.Content(u).Size
	}
	return len(f.host.bound.Uploads(s)) <= packedFiles && size <= packedBytes
}

func (f *fileSender) pack(pending []int) error {
	h := f.host
	if err := h.stop.protect(h.attempts.underWay()); err != nil {
		return err
	}
	next := f.stepsOf(pending[:min(len(pending), longestChain)])
	stagings, err := h.finder().Stagings(next, f.isSmall)
	if err != nil {
		return err
	}
	clear(f.packed)
	for n, staging := range stagings {
		switch packed, err := f.forTurn(staging, pending).Pack(n > 0); {
		case err == nil:
			f.packed[h.bound.IndexOf(staging.Step)] = packed
		case n == 0: // a later step fails in its own place
			return err
		}
	}
	f.lookedFor = pending[0]
	return nil
}

func (f *fileSender) stage(pending []int) error {
	h := f.host
	if h.attempts.underWay() { // the last step's success should not wait for an upload
		if err := h.conn.runner.Flush(); err != nil {
			return err
		}
		h.attempts.flushed()
	}
	if err := h.stop.protect(false); err != nil {
		return err
	}
	stagings, err := h.finder().Stagings(f.stepsOf(pending[:1]), f.isSmall)
	if err != nil {
		return err
	}
	stagings[0].Streaming = h.conn.madeProgress
	return h.conn.runner.Stage(f.forTurn(stagings[0], pending))
}

// stepsOf returns those of the steps that are to run.
func (f *fileSender) stepsOf(indexes []int) []*program.Step {
	bound := f.host.bound
	return slices.DeleteFunc(lists.Map(indexes, func(i int) *program.Step { return bound.Steps[i] }), func(s *program.Step) bool { return !bound.Runs(s) })
}

// forTurn adds what a turn's stagings share.
func (f *fileSender) forTurn(staging runner.Staging, pending []int) runner.Staging {
	staging.Token = f.token
	if !f.noted {
		for _, s := range f.stepsOf(pending[1:]) {
			if f.isSmall(s) {
				staging.LaterDests = append(staging.LaterDests, f.host.bound.Destinations(s)...)
			}
		}
	}
	f.noted = true
	return staging
}
