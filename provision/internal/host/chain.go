package host

import (
	"cmp"

	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// What a host does not reach before a command lapses is sent again, so a chain is kept short.
const (
	longestChain = 32
	chainBytes   = 32 << 10
)

// chainSizer sizes start commands by how far the host came with earlier ones. The operator's
// own clock would mislead, since replies arrive in bursts.
type chainSizer struct {
	reach   int // zero at first
	reached int // steps of the present command
	// A chain costs the host a process. After one that was hardly worth it, some steps go alone: more each time.
	alone, pause int
}

func (p *chainSizer) nextReach() int {
	if p.alone > 0 {
		p.alone--
		return 1
	}
	return cmp.Or(p.reach, longestChain)
}

// stepEnded is told whether the host goes on, and how many more steps the command had.
func (p *chainSizer) stepEnded(goesOn bool, left int) {
	p.reached++
	if goesOn {
		return
	}
	switch {
	case p.reached > 2:
		p.reach, p.pause = min(2*p.reached, longestChain), 0
	case left > 0:
		p.reach, p.pause = 8, min(2*p.pause+2, longestChain)
		p.alone = p.pause
	}
	p.reached = 0
}

// cutShort is told of a command that has ended for another reason than the host's pace.
func (p *chainSizer) cutShort() { p.reached = 0 }

// chainFrom returns what one command is to start: the first of the pending steps, and
// those after it that need nothing of the operator and that the host may get to in time.
func (t *stepTurn) chainFrom(pending []int) []runner.Start {
	starts, size := []runner.Start{t.startOf(pending[0])}, 0
	reach := min(len(pending), t.sizer.nextReach())
	for n := 1; n < reach && t.host.mayLead(pending[n-1]) && t.host.mayFollow(pending[n]) && t.files.isReady(pending[n]); n++ {
		next := t.startOf(pending[n])
		if size += next.Size(); size > chainBytes {
			break
		}
		starts = append(starts, next)
	}
	return starts
}

func (t *stepTurn) startOf(index int) runner.Start {
	h, s := t.host, t.host.bound.Steps[index]
	beside := program.Beside{Locks: h.ledger.Locks, Inherited: h.inherited}
	return runner.Start{Step: h.bound.ForRunner(s, h.NewLock(index), beside), Again: t.locked[s.Name], Files: t.files.packed[index]}
}

// mayLead is false if the operator has anything to do after a step.
func (h *Run) mayLead(index int) bool {
	s := h.bound.Steps[index]
	return !s.Reboot && !s.InvolvesFleet() && !h.log.on
}

// mayFollow is false if the operator has anything to do, or anyone to ask, before a step.
func (h *Run) mayFollow(index int) bool {
	s := h.bound.Steps[index]
	return h.bound.Runs(s) && !s.InvolvesFleet() && h.attempts.tries[index] == 0 &&
		!h.operator.MustBeAsked() && !h.isHeldBack(index)
}
