package hosttest

import (
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

func (r *login) Mark(turn runner.TurnRequest) error {
	return r.inTurn("Mark", turn, func(h *Host) { h.Files["rolling"], h.marker = h.Turns[turn.Number-1], r })
}

func (r *login) Unmark(turn runner.TurnRequest) error {
	return r.inTurn("Unmark", turn, func(h *Host) { delete(h.Files, "rolling") })
}

func (r *login) OtherMarks() ([]string, error) {
	return r.machine.OtherMarks, r.acknowledge("OtherMarks")
}

func (h *Host) presentLeader() lockfile.Leader {
	h.Leader.Alive = h.leader != nil && !h.leader.gone
	return h.Leader
}

func (r *login) Leader() (leader lockfile.Leader, err error) {
	err = r.request("Leader", func(h *Host) error {
		leader = h.presentLeader()
		return nil
	})
	return leader, err
}

func (r *login) Lead(run lockfile.Holder, _ time.Duration) (leader lockfile.Leader, err error) {
	err = r.request("Lead", func(h *Host) error {
		if leader = h.presentLeader(); !leader.Alive || leader.Run == run.Run {
			h.leader, h.Leader = r, lockfile.Leader{Holder: run, Number: leader.Number + 1}
			leader = h.presentLeader()
		}
		return nil
	})
	return leader, err
}

func (r *login) StepDown(lockfile.Leader) error {
	return r.request("StepDown", func(h *Host) error {
		h.leader = nil
		return nil
	})
}
