package test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// soakLease is also the hosts' ssh.timeout.
const soakLease = 2 * time.Second

// soakFault is what befalls a leader.
type soakFault string

const (
	killed           soakFault = "killed"
	frozenBriefly    soakFault = "frozen for less than the Lease"
	frozenIntoNewer  soakFault = "frozen until a newer rollout had begun"
	frozenUntilNewer soakFault = "frozen until a newer rollout had ended"
)

// soakFaults are dealt in this order, again and again, so that a short soak has each kind.
var soakFaults = []soakFault{
	killed, frozenUntilNewer, frozenBriefly, frozenIntoNewer, frozenUntilNewer,
	killed, frozenUntilNewer, killed, frozenUntilNewer, killed,
}

func TestLeadersThatAreKilledOrFrozenTakeNoStepBack(t *testing.T) {
	lab.OnlyInCI(t)
	t.Parallel()
	soak(t, 5, 1)
}

// soak strikes so many leaders during rollouts. The seed, or $SOAK_SEED, fixes
// the changes and the pauses; just what a fault hits is up to the scheduler.
func soak(t testing.TB, faults int, seed uint64) {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SOAK_SEED"), fmt.Sprint(seed)), 10, 64)
	require.NoError(t, err)
	t.Log("SOAK_SEED", seed)
	f, random := newSoakFleet(t, soakLease.String(), "--lease-duration", soakLease.String()), rand.New(rand.NewPCG(seed, 0))
	tally, missed := map[soakFault]int{}, 0
	defer func() {
		t.Logf("leaders in a rollout: %v; %d more faults missed one", tally, missed)
		if t.Failed() {
			t.Logf("the status: %+v", f.get("soak").Status)
		}
	}()
	for struck := 0; struck < faults; {
		if fault := soakFaults[struck%len(soakFaults)]; f.suffer(fault, random) {
			struck++
			tally[fault]++
		} else {
			missed++
			require.Less(t, missed, faults+10, "the faults keep missing")
		}
		f.requireNoBreach()
	}
	f.finish()
}

// suffer starts a rollout, and reports whether the fault struck its leader before it was over.
func (f *soakFleet) suffer(fault soakFault, random *rand.Rand) (inRollout bool) {
	pause := func(longest time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(longest)))) }
	if random.IntN(3) == 0 {
		f.appendOnceStep()
	}
	f.raise()
	f.awaitReached("start", 1+random.IntN(soakHosts/2))
	leader := f.awaitLeaderOtherThan(nil)
	pause(time.Second / 2)
	if random.IntN(4) == 0 { // the steps that are running will outlast the Lease
		lab.Write(f.t, f.slowFile, "")
		time.AfterFunc(time.Second/2, func() { _ = os.Remove(f.slowFile) })
	}
	if fault == killed {
		inRollout = f.strike(leader, syscall.SIGKILL)
		f.replace(leader)
	} else {
		inRollout = f.strike(leader, syscall.SIGSTOP)
		// No once-step is added meanwhile, since that alone would make a host refuse the older revision.
		switch fault {
		case frozenIntoNewer:
			f.raise()
			f.awaitReached("start", 1+random.IntN(soakHosts/2))
		case frozenUntilNewer:
			f.raise()
			f.awaitReached("end", soakHosts)
		}
		pause(soakLease)
		leader.signal(syscall.SIGCONT)
	}
	pause(soakLease)
	return inRollout
}
