package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// Trouble is one thing that went wrong, on one host or many. Its message and
// details are of bounded length, and fit for a terminal.
type Trouble struct {
	// Message is one line.
	Message string
	// Reason is set for a refusal.
	Reason lockfile.Reason
	Hosts  []TroubledHost
	// Remedy is what would cure it, and Hints are that in the command line's words.
	Remedy Remedy
	Hints  []string
}

// TroubledHost is a host's share in a Trouble.
type TroubledHost struct {
	Name string
	// Detail is particular to it: the end of a log, a diff or a fingerprint.
	Detail string
}

// Remedy is what would cure a Trouble, for a program to put into its own words.
type Remedy = advice.Remedy

// Action is the kind of a Remedy. Later releases may add some.
type Action = advice.Action

// The actions.
const (
	UseInventory       = advice.UseInventory  // a step needs the whole inventory, which the options replace
	FixConnection      = advice.FixConnection // see Connection
	FixStep            = advice.FixStep       // it failed
	RunAgain           = advice.RunAgain      // a repeatable step was killed
	AwaitHost          = advice.AwaitHost     // it was lost while the step was under way
	FixReboot          = advice.FixReboot
	FixRollout         = advice.FixRollout       // a hook or verify failed
	PassTests          = advice.PassTests        // before the host is adopted
	FixHost            = advice.FixHost          // it could not do something else
	FixDisk            = advice.FixDisk          // it has lost what the step wrote
	FixDiskAndSettle   = advice.FixDiskAndSettle // the step's result could not be written
	FreeSpace          = advice.FreeSpace
	MakeWritable       = advice.MakeWritable
	GiveAccess         = advice.GiveAccess         // to the ledger, or to a file
	Upgrade            = advice.Upgrade            // a later release wrote the ledger
	KeepLedgerFromStep = advice.KeepLedgerFromStep // the step removed it, or mounted over it
	RebuildLedger      = advice.RebuildLedger      // it is damaged; Step, if known, is the last that finished
	RestoreOtherLedger = advice.RestoreOtherLedger // it is damaged, and of Generation
	MoveLedger         = advice.MoveLedger         // it has been left behind
	AdoptMovedStep     = advice.AdoptMovedStep     // it has run in a file that requires this one, or in the generation that is adopted
	AwaitRollout       = advice.AwaitRollout       // another one has the host
	SettleStep         = advice.SettleStep         // it was interrupted, on OtherHost if that is set
	SettleLostAttempt  = advice.SettleLostAttempt  // of a fleet step whose machine is gone; OtherHost has its note
	FinishAdoption     = advice.FinishAdoption
	UndoEdit           = advice.UndoEdit           // or accept Checksum
	UpdateCheckout     = advice.UpdateCheckout     // the host is ahead of it
	MoveStepToEnd      = advice.MoveStepToEnd      // it is out of order
	RenameOrAdoptStep  = advice.RenameOrAdoptStep  // another generation knows the fleet step
	RepeatOrRemoveStep = advice.RepeatOrRemoveStep // the fleet step has finished, on machines that are gone
	RunRequired        = advice.RunRequired        // File has yet to run there
	InspectRequired    = advice.InspectRequired    // File refuses the host
	AdoptRequired      = advice.AdoptRequired      // File's ledger is of Generation
	ReachRequired      = advice.ReachRequired      // File's own login failed; see Connection
	ChangeTogether     = advice.ChangeTogether     // the step reads a host of a later batch
	AdvanceOtherHost   = advice.AdvanceOtherHost   // the step reads OtherHost, which is not in the run
	FixOtherHost       = advice.FixOtherHost       // the step cannot have what it needs of OtherHost
	BringBackHost      = advice.BringBackHost      // a filter has dropped OtherHost, which the Step or else a rollout must reckon with
	ReachOrLeaveOut    = advice.ReachOrLeaveOut    // OtherHost cannot be read, and may be in the Step, which has a parallel
	FinishOtherLayer   = advice.FinishOtherLayer   // its rollout has yet to finish on the hosts, or on OtherHost
	FixDrift           = advice.FixDrift           // the step's effect does not last
	CatchUpOrAdopt     = advice.CatchUpOrAdopt     // the hosts lack the step, and were not named
	FindFittingHost    = advice.FindFittingHost    // a fleet step's when holds for none
	FixExpression      = advice.FixExpression      // a when or a let cannot be evaluated
	FinishTask         = advice.FinishTask         // Task has marked the hosts; it is of File, if that is set
	SeeToProvision     = advice.SeeToProvision     // the file's own steps are in a task's way
	RestoreTaskLedger  = advice.RestoreTaskLedger  // that of the run's id is damaged
	FetchAsRoot        = advice.FetchAsRoot
	FetchArchive       = advice.FetchArchive   // the path is a folder
	FetchWhenQuiet     = advice.FetchWhenQuiet // the file changed meanwhile
	FetchCopy          = advice.FetchCopy      // the file is never the same twice
	FreeLocalSpace     = advice.FreeLocalSpace
)

// Hints says what to do about an error that a call returned, beyond what its text does.
func Hints(err error) []string { return hints.Writer{}.Hints(advice.For(err)) }

// troubles groups failures by their cause.
func troubles(failures []advice.HostFailure, writer hints.Writer) []Trouble {
	return lists.Map(advice.Group(failures), func(same []advice.HostFailure) Trouble {
		message, _ := plaintext.Split(same[0].Err, false)
		remedy := advice.For(same[0].Err, same...)
		return Trouble{
			Message: plaintext.Shorten(message), Reason: same[0].Reason, Remedy: remedy, Hints: writer.Hints(remedy),
			Hosts: lists.Map(same, func(f advice.HostFailure) TroubledHost {
				_, excerpt := plaintext.Split(f.Err, f.Reason == lockfile.Edited)
				return TroubledHost{f.Host, strings.Join(excerpt, "\n")}
			}),
		}
	})
}

// hintWriter returns what words this call's remedies.
func (c *call) hintWriter() hints.Writer {
	run := c.invocation()
	run.Limit, run.Where = c.limit, c.where
	if c.member != nil {
		run.Vars = c.member.vars
	}
	if c.outer == nil { // else the hints name the hosts
		run.HostPatterns = c.hostPatterns
	}
	writer := c.newHintWriter(run)
	writer.Tasks = c.file.config.TaskNames()
	if c.member != nil {
		c.member.addToHints(&writer, c)
	} else if c.outer != nil {
		c.addOuterToHints(&writer)
	}
	writer.Required = map[string]hints.Writer{}
	for _, required := range c.required {
		other, file := required.newHintWriter(required.invocation()), required.file.config
		if len(file.Collect) == 0 || c.hostPatterns != nil {
			other.Dependent = file.Bare() || file.InventoryStep != ""
			other.Added, other.Targets = map[string]bool{}, map[string]remote.Target{}
			for _, host := range c.hosts {
				other.Added[host.Name], other.Targets[host.Name] = true, host.Target
			}
		}
		writer.Required[file.Path] = other
	}
	return writer
}

// invocation is how the file would be named, without any choice of hosts.
func (f *reachedFile) invocation() hints.Invocation {
	run := hints.Invocation{Vars: f.file.vars, AskSudoPassword: f.options.AskSudoPassword}
	if path := f.file.config.Path; path != DefaultFile && f.file.onDisk {
		run.Files = []string{path}
	}
	return run
}

func (f *reachedFile) newHintWriter(run hints.Invocation) hints.Writer {
	writer := hints.New(run, f.masker.Holds)
	writer.OpenSSH, writer.Waits, writer.Rehearsal = f.file.config.SSH.OpenSSH, f.waiter != nil, f.options.rehearsal
	writer.Untested = len(f.file.config.Tests.Names()) == 0
	return writer
}

// addOuterToHints is for a file that is reached because another requires it.
func (c *call) addOuterToHints(writer *hints.Writer) {
	run := c.outer.file.invocation()
	run.HostPatterns = c.outer.file.hostPatterns
	outer := c.newHintWriter(run)
	writer.Outer = &outer
	if c.joint != nil {
		writer.Outer = &c.joint.hints
	}
	writer.OuterNames, writer.Chosen, writer.Roles = c.outer.Names, choose.Names(c.hosts), map[string]hints.Role{}
	writer.Added, writer.Targets, writer.InOuterBatches = c.outer.Added, c.outer.Targets, c.nested()
	for i := 0; i < len(c.hosts) && c.file.config.Bare(); i++ {
		writer.Roles[c.hosts[i].Name] = outer.AsRole(c.file.Path(), c.rootName(c.hosts[i].Name))
	}
}

// addToHints has the commands that take an estate name that, and the others this file.
func (m *member) addToHints(writer *hints.Writer, c *call) {
	f, run := m.fleets, c.invocation()
	run.Files, run.HostPatterns, run.Limit, run.Where = nil, f.options.HostPatterns, f.limit, f.where
	if !slices.Equal(f.given, []string{DefaultFile}) && c.file.onDisk {
		run.Files = f.given
	}
	writer.Estate = new(c.newHintWriter(run))
	writer.Sibling = func(path string, hosts []string) (hints.Writer, []string) {
		i := slices.IndexFunc(f.members, func(other *member) bool { return other.Config.Path == path })
		if i < 0 {
			return *writer.Estate, hosts
		}
		return f.members[i].bareHints(c), lists.Map(hosts, func(name string) string { return cmp.Or(f.members[i].Name(m.Server(name)), name) })
	}
	writer.Roles = m.rolesInHints(c)
	writer.Added, writer.Targets = map[string]bool{}, map[string]remote.Target{}
	for _, host := range m.chosen.hosts {
		writer.Added[host.Name], writer.Targets[host.Name] = !m.Lists(host.Name), c.dialer.Spelt(host.Target)
	}
}

// bareHints returns a Writer that knows only the flags which the file takes alone.
func (m *member) bareHints(c *call) hints.Writer {
	run := m.file.invocation()
	run.Vars, run.HostPatterns = m.vars, m.fleets.options.HostPatterns
	return c.newHintWriter(run)
}

// rolesInHints says, for a file without hosts or a login, which role has each of its hosts.
func (m *member) rolesInHints(c *call) map[string]hints.Role {
	roles := map[string]hints.Role{}
	for _, role := range m.fleets.members {
		if !m.Config.Bare() || !slices.Contains(m.RequiredBy, role.Member) {
			continue
		}
		writer := role.bareHints(c)
		for _, host := range m.chosen.hosts {
			if name := role.Name(m.Server(host.Name)); role.Lists(name) {
				roles[host.Name] = writer.AsRole(m.Config.Path, name)
			}
		}
	}
	return roles
}

func failuresOf(host string, errs []error) []advice.HostFailure {
	return lists.Map(errs, func(err error) advice.HostFailure { return advice.HostFailure{Host: host, Err: err} })
}

// hintsFor returns the hints for one host's errors, and does not repeat one straight away.
func hintsFor(errs []error, writer hints.Writer) (all []string) {
	for _, err := range errs {
		all = append(all, writer.Hints(advice.For(err))...)
	}
	return slices.Compact(all)
}
