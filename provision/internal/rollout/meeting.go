package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/outcome"
)

// meeting is where rollouts find each other, whatever the order of their hosts: on the
// first by name that answers. Only the one that leads there may start a batch.
type meeting struct {
	options *host.Options
	byName  []*entry

	// place is where this run is known to be up to date: no rollout has led there after last.
	place *entry
	last  lockfile.Leader
	// These are set while this run leads.
	heartbeat *heartbeat
	hangUp    func()
}

func newMeeting(options *host.Options, entries []*entry) *meeting {
	return &meeting{options: options, byName: slices.SortedFunc(slices.Values(entries), func(a, b *entry) int {
		return cmp.Compare(a.bound.Host.Name, b.bound.Host.Name)
	})}
}

// glance is told of each host at the first look. It saves a second look, if no rollout comes between.
func (m *meeting) glance(e *entry, login host.Runner) {
	if e != m.byName[0] || m.heartbeat != nil {
		return
	}
	if last, err := login.Leader(); err == nil && !last.Alive {
		m.place, m.last = e, last
	}
}

// attend makes this run the leader, or returns the problem of a rival. It reports whether another
// rollout may have run since the hosts were looked at. If no host can take it, only marks keep rollouts apart.
func (m *meeting) attend(ctx context.Context) (stale bool, rival *outcome.Problem) {
	if m.heartbeat != nil && m.heartbeat.answers() {
		return false, nil
	}
	m.leave()
	for _, e := range m.byName {
		if m.options.Operator.Stopped() {
			break
		} else if e.result.Steps == nil || e.result.Status == outcome.Unreachable || e.result.Status == outcome.Skipped {
			continue
		}
		leader, err := m.lead(ctx, e)
		if err != nil {
			continue
		} else if m.heartbeat == nil {
			return false, &outcome.Problem{Fault: outcome.Refusal, Message: fmt.Sprintf("%s has been rolling out since %s", leader.Operator, outcome.Clock(leader.Since))}
		}
		stale = leader.Number > 1 && (e != m.place || leader.Number != m.last.Number+1)
		m.place, m.last = e, leader
		return stale, nil
	}
	return false, nil
}

// lead starts the heartbeat if the leader that it returns is this run.
func (m *meeting) lead(ctx context.Context, e *entry) (leader lockfile.Leader, err error) {
	by := m.options.Operator
	lasting, hangUp := context.WithCancel(ctx)
	untilStopped, cancel := by.UntilStopped(ctx)
	defer cancel()
	defer context.AfterFunc(untilStopped, hangUp)() // once it leads, it does so through a request to stop
	login, err := m.options.Dial(lasting, e.bound.Host.Target)
	if err == nil {
		_, err = login.ReadLedger()
	}
	if err == nil {
		err = by.MayStart()
	}
	if err == nil {
		leader, err = login.Lead(by.Holder(), by.Patience())
	}
	if err != nil || leader.Run != by.Run {
		hangUp()
		return leader, err
	}
	m.heartbeat, m.hangUp = startHeartbeat(lasting, login, by.Heartbeat()), hangUp
	return leader, nil
}

// leave gives up the lead, if this run has it.
func (m *meeting) leave() {
	if m.heartbeat == nil {
		return
	}
	m.heartbeat.stop()
	_ = m.heartbeat.runner.StepDown(m.last) // else it ends with the connection
	m.hangUp()
	m.heartbeat = nil
}
