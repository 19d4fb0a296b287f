package soak

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/internal/journal"
)

// inventories gives each operator's hosts, in its order. All that they share is
// host 0, which is therefore never rebuilt or lost. The last has every host, and
// is for whoever settles what the others are refused for.
var inventories = [][]int{{0, 1, 2}, {2, 3, 0}, {3, 0, 1}, {0, 1, 2, 3}}

// fleet is several hosts, and operators who know them by different names.
type fleet struct {
	t         *testing.T
	shared    *harness.Operator
	hosts     []*machine
	leader    *machine
	operators []*operator // the racers
	owner     *operator   // whom no fault strikes
	tally     *tally
	struck    int
}

func newFleet(t *testing.T, counts *tally) *fleet {
	f := &fleet{t: t, shared: harness.NewOperator(t), tally: counts}
	f.shared.Binary, f.shared.Timeout, f.shared.SSH = lab.Sub(t), roundTimeout, "user = 'root'\nreconnect = '2s'"
	for _, shell := range append([]harness.Shell{harness.Dash}, harness.Shells...) {
		f.hosts = append(f.hosts, newMachine(t, f.shared, shell))
	}
	var all []*operator
	for _, inventory := range inventories {
		op := &operator{}
		for _, host := range inventory {
			op.links = append(op.links, f.shared.Relay(f.hosts[host].Address, harness.Link{}))
		}
		all = append(all, op)
	}
	f.operators, f.owner, f.leader = all[:len(all)-1], all[len(all)-1], f.hosts[1]
	f.leader.Touch("/srv/leads")
	return f
}

// failOver makes the new leader before it ends the old, so that for a moment there are two.
func (f *fleet) failOver(to *machine) bool {
	if to == f.leader {
		return false
	}
	to.Touch("/srv/leads")
	f.leader.Remove("/srv/leads")
	f.leader = to
	return true
}

// fleetSteps holds each one's when. Without one, each operator wants it on another host.
var fleetSteps = []struct {
	name, when string
	failsFirst bool
}{
	{name: "f0"}, {name: "f1", when: "host.leads"}, {name: "f2", failsFirst: true}, {name: "f3", when: "host.leads", failsFirst: true},
}

// fleetRound is the building of blank hosts by racing operators, while faults strike.
type fleetRound struct {
	*fleet
	// ledger is on each host, and so is journal, which is one file that they share.
	ledger, journal string
	lost            *machine // it is stopped, and in no inventory

	faultOrResolve sync.Mutex
}

func (f *fleet) newRound(number int) *fleetRound {
	r := &fleetRound{fleet: f, ledger: fmt.Sprint("/var/lib/sub", number), journal: fmt.Sprint("/srv/journal", number)}
	f.hosts[0].Touch(r.journal)
	for _, host := range f.hosts[1:] {
		require.NoError(f.t, os.Link(f.hosts[0].Path(r.journal), host.Path(r.journal)))
	}
	text := fmt.Sprintf("[query]\nleads = { cmd = 'test -e /srv/leads', type = 'ok' }\n[provision]\ngen = 'soak%d'\nstate_dir = %q\n", number, r.ledger)
	for i, step := range fleetSteps {
		when, trip := "", ""
		if step.when != "" {
			when = fmt.Sprintf("when = %q", step.when)
		}
		if step.failsFirst {
			trip = fmt.Sprintf(`grep -q "fail $SUB_STEP " %s || { tell fail; exit 1; }`, r.journal)
		}
		text += fmt.Sprintf(`[[provision.cmds]]
name = %[1]q
scope = "fleet"
%[2]s
cmd = '''
tell() { echo "$1 $SUB_STEP $SUB_HOST/$$" >>%[3]s; }
tell start
sleep 0.2
%[4]s
tell finish
'''
[[provision.cmds]]
name = "past-%[1]s"
repeatable = %[5]t
cmd = 'echo past %[1]s $SUB_HOST >>%[3]s'
`, step.name, when, r.journal, trip, i%2 == 1)
	}
	for i := range inventories {
		filter := ""
		if i < len(f.operators) {
			filter = "[[collect]]\ntype = 'fil/ssh'\n"
		}
		f.shared.Write(fmt.Sprint(i, ".toml"), fmt.Sprintf("%s[[collect]]\ntype = 'gen/file'\npath = 'hosts%d'\n%s%s", f.shared.SSHTable(), i, filter, text))
	}
	r.listHosts()
	return r
}

// listHosts writes each operator's inventory.
func (r *fleetRound) listHosts() {
	for i, op := range append(slices.Clip(r.operators), r.owner) {
		var list strings.Builder
		for n, link := range op.links {
			if r.hosts[inventories[i][n]] != r.lost {
				fmt.Fprintln(&list, link.Address)
			}
		}
		require.NoError(r.t, os.Rename(r.shared.Write("next", list.String()), r.shared.Path(fmt.Sprint("hosts", i))))
	}
}

func (r *fleetRound) living() []*machine {
	return slices.DeleteFunc(slices.Clone(r.hosts), func(host *machine) bool { return host == r.lost })
}

// target prefers a host on which a fleet step has begun, and not ended.
func (r *fleetRound) target(random *rand.Rand) *machine {
	for _, host := range r.living() {
		if turn := host.lastTurn(r.ledger); strings.LastIndex(turn, "\nbegin f") > strings.LastIndex(turn, "\nend ") && random.IntN(4) > 0 {
			return host
		}
	}
	return pick(random, r.living())
}

// destroy stops a host, and takes its ledger away. It spares the one that all share.
func (r *fleetRound) destroy(host *machine) bool {
	if host == r.hosts[0] || !host.Has(r.ledger) {
		return false
	}
	host.Stop()
	require.NoError(r.t, os.Rename(host.Path(r.ledger), host.Path(fmt.Sprint("/srv/destroyed", r.struck))))
	return true
}

// restore copies a host's ledger, lets a step begin there if one will, and then boots the host from the copy.
func (r *fleetRound) restore(host *machine) bool {
	if host == r.hosts[0] || !host.Has(r.ledger) {
		return false
	}
	copied := host.Path(fmt.Sprint("/srv/copy", r.struck))
	host.Stop()
	require.NoError(r.t, exec.CommandContext(r.t.Context(), "cp", "-a", host.Path(r.ledger), copied).Run())
	host.Boot()
	for before, wait := r.read().Starts(), 0; wait < 600 && r.read().Starts() == before; wait++ {
		time.Sleep(5 * time.Millisecond)
	}
	r.destroy(host)
	require.NoError(r.t, os.Rename(copied, host.Path(r.ledger)))
	host.Boot()
	return true
}

func (r *fleetRound) read() journal.Journal { return journal.Journal(r.hosts[0].Read(r.journal)) }

func (r *fleetRound) judge() {
	var names []string
	for _, step := range fleetSteps {
		names = append(names, step.name)
	}
	recorded := r.read()
	found := recorded.Judge(names)
	r.tally.add("rounds", 1)
	r.tally.add("fleet steps started", recorded.Starts())
	r.tally.add("fleet steps that failed", strings.Count(string(recorded), "fail "))
	r.tally.add("fleet steps run twice unasked", len(found.Twice))
	r.tally.add("overlapping fleet steps", len(found.Overlaps))
	r.tally.add("hosts past a fleet step that had not finished", len(found.Early))
	assert.Zero(r.t, found, "%s", recorded)
	for _, host := range r.hosts {
		assert.Len(r.t, host.List(r.ledger+"/locks"), 2*len(fleetSteps))
	}
}

func TestFleetSoak(t *testing.T) {
	seed, counts := prepare(t)
	f, random := newFleet(t, counts), rand.New(rand.NewPCG(seed, 0))
	for number := 1; f.struck < faultsOnAFleet && !t.Failed(); number++ {
		r := f.newRound(number)
		r.play(random)
		r.judge()
	}
	counts.add("faults", f.struck)
}
