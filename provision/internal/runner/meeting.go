package runner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sub/sub/lockfile"
)

var meetingLibrary = newLibrary("meeting.sh", turnLibrary)

// Leader returns the host's.
func (r *Runner) Leader() (lockfile.Leader, error) { return r.askLeader("show_leader") }

// Lead makes a run the leader, unless another is alive, and returns the one that is. The lead lasts
// until StepDown, the connection's end, or until Heartbeat is not called for as long as patience.
func (r *Runner) Lead(run lockfile.Holder, patience time.Duration) (lockfile.Leader, error) {
	return r.askLeader(call("lead", wholeSeconds(patience), run.String()))
}

// StepDown ends the lead.
func (r *Runner) StepDown(own lockfile.Leader) error {
	return r.change(r.outside(call("step_down", strconv.Itoa(own.Number))), meetingLibrary, "left")
}

// OtherMarks returns the folders of the host's other ledgers in which a rollout has yet to finish.
func (r *Runner) OtherMarks() ([]string, error) {
	if err := r.send(r.outside("list_marks"), meetingLibrary); err != nil {
		return nil, err
	}
	got, err := r.receive()
	dirs := strings.FieldsFunc(got.body, func(c rune) bool { return c == '\n' })
	return slices.Compact(slices.Sorted(slices.Values(dirs))), cmp.Or(err, r.judge(got, "listed"))
}

func (r *Runner) askLeader(request string) (lockfile.Leader, error) {
	if err := r.send(r.outside(request), meetingLibrary); err != nil {
		return lockfile.Leader{}, err
	}
	got, err := r.receive()
	if err != nil {
		return lockfile.Leader{}, err
	}
	lines := strings.Split(strings.TrimSpace(got.body), "\n") // a lost race for a number is complained of first
	holder, _ := lockfile.ParseHolder(lines[len(lines)-1])    // one that has stepped down has an empty record
	holder.Alive = got.yes("alive")
	return lockfile.Leader{Holder: holder, Number: got.number("number")}, r.judge(got, "leader")
}
