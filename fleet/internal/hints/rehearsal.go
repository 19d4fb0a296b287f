package hints

import (
	"slices"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/internal/option"
)

// Rehearsal words the remedies for stand-ins. They have the names of real hosts, so any other command than its own would reach those.
type Rehearsal struct {
	command string
	keeps   bool
}

// NewRehearsal is given the flags that only a rehearsal has, but for the one that keeps its stand-ins.
func NewRehearsal(run Invocation, holdsSecret func(string) bool, flags string, keeps bool) *Rehearsal {
	w := New(run, holdsSecret)
	return &Rehearsal{"sub rehearse" + w.flags + w.choice + flags, keeps}
}

var obstacleHints = map[advice.Obstacle]string{
	advice.Fence:      "a stand-in reaches no host of the inventory, and no private address; if it needs one that is not production, such as a mirror, add it to reach in [rehearse]",
	advice.Privilege:  `a stand-in cannot change the kernel, mounts or the network; if that is the cause, have the step leave it out where "${SUB_REHEARSAL-}" is 1`,
	advice.Sandboxing: "a stand-in cannot give a unit its own namespaces, as DynamicUser, PrivateUsers or RootDirectory ask; where $SUB_REHEARSAL is 1, turn that off in a drop-in",
	advice.Sudo:       "this machine's AppArmor may keep sudo from working in containers; a step runs as root in a stand-in, so use runuser or setpriv",
	advice.NoInit:     "the image has no init, so nothing starts services as on a real host; use one with systemd",
}

func (w Writer) forStandIns(r advice.Remedy) (hints []string) {
	switch r.Action {
	case "":
		return nil
	case advice.UndoEdit:
		return w.refusal(r)
	case advice.UpdateCheckout:
		return []string{
			"a once-step may not be renamed or removed; to withdraw one, keep its name, delete its cmd, and add the accepts line that the refusal then shows",
			"if you did neither, update this checkout from the commit of " + string(option.From),
		}
	case advice.MoveStepToEnd:
		return []string{"move the step to the end of the file"}
	case advice.MoveLedger:
		return []string{"undo the change of state_dir or layer, or real hosts will need their ledgers moved first"}
	case advice.AdoptMovedStep, advice.RenameOrAdoptStep:
		return []string{"give the step a new name, or real hosts will need to adopt it first"}
	case advice.ChangeTogether:
		return []string{"blank hosts cannot be built in these batches; real ones will need " + string(option.Batches) + " 100%, and a rehearsal takes that too"}
	case advice.FixOtherHost, advice.FinishOtherLayer, advice.RunRequired, advice.InspectRequired: // the cause has hints of its own
		return nil
	case advice.FixDrift:
		hints = []string{"have the step wait until its probe passes, or mend the probe, or keep other steps from undoing it"}
	case advice.FixStep:
		hints = explainExit(r)
	}
	if r.Obstacle != "" {
		hints = append(slices.Clip(hints), obstacleHints[r.Obstacle])
	}
	if w.Rehearsal.keeps {
		return hints
	}
	return append(hints, "to look inside: "+w.Rehearsal.command+option.Keep.If(true))
}
