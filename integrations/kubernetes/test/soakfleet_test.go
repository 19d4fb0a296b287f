package test

import (
	"fmt"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordination "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/internal/lab"
)

const soakHosts, soakLargestBatch = 8, 2

// soakFleet is a Fleet that keeps changing, on real sshd hosts, under three replicas.
type soakFleet struct {
	*namespace
	hosts      []string
	sshTimeout string
	// A step takes seconds longer if slowFile exists when it is about to end.
	journalFile, slowFile string

	flags    []string
	replicas []*replica

	// The repeatable step's version is the sum of inSpec and inSecret.
	inSpec, inSecret, onceSteps int
}

func newSoakFleet(t testing.TB, sshTimeout string, flags ...string) *soakFleet {
	f, servers := &soakFleet{namespace: newNamespace(t), sshTimeout: sshTimeout, flags: flags, onceSteps: 1}, lab.New(t)
	f.journalFile, f.slowFile = lab.Write(t, filepath.Join(servers.Dir, "journal"), ""), filepath.Join(servers.Dir, "slow")
	for range soakHosts {
		f.hosts = append(f.hosts, servers.Start(lab.Options{}).Address)
	}
	f.secret("deploy", map[string]string{"ssh-privatekey": contentOf(servers.Identity), "known_hosts": contentOf(servers.KnownHosts)})
	f.raiseInSecret()
	f.raiseInSpec()
	for range 3 {
		f.replicas = append(f.replicas, f.startReplica(flags...))
	}
	f.becomes("soak", "Done")
	return f
}

func (f *soakFleet) journal() soakJournal { return parseSoakJournal(f.t, contentOf(f.journalFile)) }

func (f *soakFleet) version() int { return f.inSpec + f.inSecret }

// raise raises the version, by turns in the spec and through the Secret.
func (f *soakFleet) raise() {
	if f.version()%2 == 0 {
		f.raiseInSpec()
	} else {
		f.raiseInSecret()
	}
}

func (f *soakFleet) raiseInSecret() {
	f.inSecret++
	f.secret("release", map[string]string{"raise": fmt.Sprint("by-", f.inSecret)})
}

func (f *soakFleet) raiseInSpec() {
	f.inSpec++
	f.writeSpec()
}

func (f *soakFleet) appendOnceStep() {
	f.onceSteps++
	f.writeSpec()
}

func (f *soakFleet) writeSpec() {
	script := func(version string) string {
		return fmt.Sprintf(`note() { echo "$1 $SUB_HOST $SUB_STEP %s" >>%s; }; note start; sleep 0.2; [ ! -e %s ] || sleep 5; note end`, version, f.journalFile, f.slowFile)
	}
	steps := fmt.Sprintf("{name: %s, repeatable: true, secrets: [RAISE], cmd: %q}", repeatableStep, script(fmt.Sprintf("$((%d + ${RAISE#by-}))", f.inSpec)))
	for i := range f.onceSteps {
		steps += fmt.Sprintf(", {name: once-%d, cmd: %q}", i, script("0"))
	}
	account, err := user.Current()
	require.NoError(f.t, err)
	f.apply(fmt.Sprintf(`
apiVersion: %s
kind: Fleet
metadata: {name: soak}
spec:
  interval: 10s # so that a host which missed its short timeout is soon tried again
  credentials: {secretName: deploy}
  config:
    ssh: {user: %q, timeout: %s}
    collect: [{type: gen/list, hosts: ["%s"]}]
    secrets: {RAISE: {secretKeyRef: {name: release, key: raise}}}
    provision: {gen: g, state_dir: ~/ledger, rollout: {batches: [1, %d]}, cmds: [%s]}
`, api.Version, account.Username, f.sshTimeout, strings.Join(f.hosts, `", "`), soakLargestBatch, steps))
}

// reached counts the hosts that have had this event at the latest version.
func (f *soakFleet) reached(event string) int {
	return f.journal().hostsThat(event, repeatableStep, f.version())
}

func (f *soakFleet) awaitReached(event string, hosts int) {
	f.t.Helper()
	await(f.t, fmt.Sprintf("version %d to %s on %d hosts", f.version(), event, hosts), func() bool { return f.reached(event) >= hosts })
}

// leader is nil if no replica that lives holds the Fleet's Lease.
func (f *soakFleet) leader() *replica {
	var held coordination.Lease
	require.NoError(f.t, f.client.Get(f.t.Context(), client.ObjectKey{Namespace: f.name, Name: fmt.Sprintf("soak-%.8s", f.get("soak").UID)}, &held))
	for _, r := range f.replicas {
		if strings.Contains(r.log(), " replica="+ptr.Deref(held.Spec.HolderIdentity, "")+" ") {
			return r
		}
	}
	return nil
}

func (f *soakFleet) awaitLeaderOtherThan(former *replica) (leader *replica) {
	f.t.Helper()
	await(f.t, "a leader", func() bool {
		leader = f.leader()
		return leader != nil && leader != former
	})
	return leader
}

// strike signals the leader, and reports whether it was one still, in a rollout that had begun and had hosts to go.
func (f *soakFleet) strike(leader *replica, signal syscall.Signal) (inRollout bool) {
	led := f.leader() == leader
	leader.signal(signal)
	begun := f.reached("start")
	return led && begun > 0 && begun < soakHosts
}

// replace starts a replica in place of one that has been told to end.
func (f *soakFleet) replace(ending *replica) {
	_ = ending.Wait() // a signal is what ended it
	f.replicas[slices.Index(f.replicas, ending)] = f.startReplica(f.flags...)
}

// requireNoBreach holds the journal so far to the promises.
func (f *soakFleet) requireNoBreach() {
	verdict := f.journal().judge()
	require.Empty(f.t, verdict.repeated, "once-steps were repeated")
	require.Empty(f.t, verdict.takenBack, "versions were taken back")
	require.Empty(f.t, verdict.overlapping, "a host was in two steps at once")
	require.LessOrEqual(f.t, verdict.mostAtOnce, soakLargestBatch, "more hosts than a batch were in steps at once")
}

// finish waits for the Fleet to be Ready, with nothing lost or interrupted.
func (f *soakFleet) finish() {
	f.awaitReached("end", soakHosts)
	status := f.becomes("soak", "Done")
	assert.Equal(f.t, &api.Counts{Total: soakHosts, OK: soakHosts}, status.Hosts)
	assert.Empty(f.t, status.Problems)

	f.requireNoBreach()
	journal := f.journal()
	assert.Equal(f.t, journal.starts(), len(journal)-journal.starts(), "steps were interrupted")
	for i := range f.onceSteps {
		assert.Equal(f.t, soakHosts, journal.hostsThat("end", fmt.Sprint("once-", i), 0), "hosts lack once-%d", i)
	}
	f.t.Logf("%d steps ran, of %d versions and %d once-steps, on at most %d hosts at once", journal.starts(), f.version(), f.onceSteps, journal.judge().mostAtOnce)
}
