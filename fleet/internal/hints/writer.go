// Package hints puts remedies into the command line's words: what to type next.
package hints

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// Invocation is how a run would be typed, as far as another command must repeat it to mean the same.
type Invocation struct {
	// Files is empty for the default one.
	Files           []string
	Vars            map[string]string
	HostPatterns    []string
	AskSudoPassword bool
	Limit, Where    []string
}

// Steps is what a plan or a provision was told about its steps.
type Steps struct {
	Through, Note         string
	Rerun, Allow, Batches []string
	Claim, WithRequired   bool
	// Task is set for a run of one.
	Task lockfile.Task
}

// command is the words that do such a run.
func (s Steps) command() string {
	if s.Task.IsZero() {
		return "provision" + s.String()
	}
	return "run " + s.Task.Name + option.ID.With(s.Task.ID) + s.String()
}

// inTask has logs and resolve be about the run's task, if it has one.
func (s Steps) inTask() string { return option.Task.With(s.Task.Name) + option.ID.With(s.Task.ID) }

func (s Steps) String() string {
	return option.Through.With(s.Through) + option.Rerun.With(s.Rerun...) + option.Allow.With(s.Allow...) + option.Batches.With(s.Batches...) +
		option.Note.With(s.Note) + option.Claim.If(s.Claim) + option.WithRequired.If(s.WithRequired)
}

// Writer words the remedies of one run. The zero value knows of no run.
type Writer struct {
	Steps Steps
	// OpenSSH is whether the system's ssh is the client, and Waits whether machines that are booting are waited for.
	OpenSSH, Waits bool
	// BlockedHosts is whether some hosts wait for others, so that the whole run must be repeated.
	BlockedHosts bool
	// Unfinished holds the hosts that a provision has left with work.
	Unfinished []Unfinished
	// Marked names the hosts that a rollout has left out of service.
	Marked []string
	// Adoption is what an adopt was told.
	Adoption Adoption
	// Untested is whether the file has no tests, so that an adopt must be forced.
	Untested bool
	// Tasks names the file's.
	Tasks []string
	Layers
	// Rehearsal is set if the hosts are stand-ins. Its command then takes the place of every other.
	Rehearsal *Rehearsal

	flags, choice string
	// vars holds the flag for each, by its name.
	vars map[string]string
}

// Unfinished is a host with work left.
type Unfinished struct {
	Name string
	// InTrouble is whether it has hints of its own.
	InTrouble bool
}

// Adoption is what an adopt was told.
type Adoption struct {
	From, Through string
	Force         bool
}

func (a Adoption) String() string {
	return option.FromGeneration.With(a.From) + option.Through.With(a.Through) + option.Force.If(a.Force)
}

// Layers is what a Writer knows of the other files of a run.
type Layers struct {
	// Required holds a Writer for each required file, by its path.
	Required map[string]Writer
	// Dependent is whether this file cannot be run on the outer one's hosts by itself.
	Dependent bool
	// Added holds the hosts that this file's own inventory lacks. They are named by their Targets.
	Added   map[string]bool
	Targets map[string]remote.Target
	// Outer is set where this file runs because another requires it. OuterNames has that
	// file's names for the hosts, and Chosen is the hosts that this one ran on.
	Outer      *Writer
	OuterNames map[string]string
	Chosen     []string
	// Sibling is set in an estate. It returns a Writer with the vars that the file at a path takes, and its names for some hosts.
	Sibling func(path string, hosts []string) (Writer, []string)
	// OtherRollouts holds, in an estate, the commands that finish those of other files on this one's hosts.
	OtherRollouts []string
	// Roles is set where the file has no hosts or login of its own. It says through which file each host is reached.
	Roles map[string]Role
	// InOuterBatches is whether it runs within that file's rollout.
	InOuterBatches bool
	// Estate is set where the file is one of an estate's. The commands that take one are given it.
	Estate *Writer
}

// New returns a Writer whose hints can be pasted. They mask nothing: where the value of a var holds
// a secret, they take it from a variable of the shell's, without which they fail.
func New(run Invocation, holdsSecret func(string) bool) Writer {
	w := Writer{vars: map[string]string{}, choice: option.Limit.With(run.Limit...) + option.Where.With(run.Where...)}
	for name, value := range run.Vars {
		w.vars[name] = option.Var.With(name + "=" + value)
		if holdsSecret(value) {
			w.vars[name] = fromShell(name)
		}
	}
	w.flags = option.File.With(run.Files...) + w.varFlags() + option.Hosts.With(run.HostPatterns...) + option.AskSudoPassword.If(run.AskSudoPassword)
	return w
}

func fromShell(name string) string { return fmt.Sprintf(` %s "%s=${%[2]s:?}"`, option.Var, name) }

func (w Writer) varFlags() (flags string) {
	for _, name := range slices.Sorted(maps.Keys(w.vars)) {
		flags += w.vars[name]
	}
	return flags
}

// Only returns the command that does this run on exactly these hosts.
func (w Writer) Only(hosts []string) string { return w.command(w.Steps.command(), hosts) }

// Again returns the command that goes on with this run.
func (w Writer) Again() string { return w.provision(nil) }

// Status returns the command that shows how the run's hosts stand.
func (w Writer) Status() string { return w.harmlessCommand("status", nil) }

// Plan returns the command that shows what is pending on some hosts or, given none, on the run's.
func (w Writer) Plan(hosts ...string) string {
	return w.harmlessCommand("plan"+option.WithRequired.If(w.Steps.WithRequired), hosts)
}

// Provision returns the command that does what is pending on some hosts.
func (w Writer) Provision(hosts ...string) string { return w.provision(hosts) }

// Reveal returns the command that shows a log which has been withheld.
func (w Writer) Reveal(step string, task lockfile.Task) string {
	return w.harmlessCommand("logs "+step+Steps{Task: task}.inTask()+option.Reveal.If(true), nil)
}

// TakeOver returns the command that adopts the run's hosts from another generation.
func (w Writer) TakeOver(generation string) string {
	if w.Rehearsal != nil {
		return w.Rehearsal.command
	}
	return "sub adopt --from-gen " + generation + w.flags + w.choice
}

// command formats one that reaches exactly these hosts or, given none, all of the file's.
func (w Writer) command(words string, hosts []string) string {
	if commands := w.inOtherWords(words, hosts); commands != "" {
		return commands
	}
	w, hosts = w.addressee(words, w.withMarked(words, hosts))
	return "sub " + words + w.flags + option.Limit.With(strings.Join(hosts, ","))
}

// inOtherWords returns "" if a command can be formed from the words and the run's flags.
func (w Writer) inOtherWords(words string, hosts []string) string {
	if w.Rehearsal != nil {
		return w.Rehearsal.command
	}
	return w.throughRoles(words, hosts)
}

// HostsNamed is the most hosts that a harmless command names one by one.
const HostsNamed = 8

// harmlessCommand may cover the run's other hosts too, where naming these would be long.
func (w Writer) harmlessCommand(words string, hosts []string) string {
	if commands := w.inOtherWords(words, hosts); commands != "" {
		return commands
	}
	w, hosts = w.addressee(words, w.withMarked(words, hosts))
	if len(hosts) > HostsNamed || hosts == nil {
		return w.command(words, nil) + w.choice
	}
	return w.command(words, hosts)
}

// provision returns the command for these hosts, and for those that the run did not get through.
// With a step to run again, it names exactly the hosts with work left, however many: the others have had it.
func (w Writer) provision(hosts []string) string {
	words, reruns := w.Steps.command(), len(w.Steps.Rerun) > 0 && w.Outer == nil
	if reruns && len(w.Unfinished) > 0 {
		return w.command(words, lists.Map(w.Unfinished, func(host Unfinished) string { return host.Name }))
	}
	for _, host := range w.Unfinished {
		if hosts != nil && len(hosts) <= HostsNamed && !host.InTrouble && !slices.Contains(hosts, host.Name) {
			hosts = append(slices.Clip(hosts), host.Name)
		}
	}
	return w.harmlessCommand(words, hosts)
}

// withMarked keeps the marked hosts in a provision. Without them, it would take a further host out of service.
func (w Writer) withMarked(words string, hosts []string) []string {
	if hosts == nil || !strings.HasPrefix(words, "provision") && words != w.Steps.command() {
		return hosts
	}
	named := map[string]bool{}
	for _, name := range hosts {
		named[name] = true
	}
	return slices.Concat(hosts, slices.DeleteFunc(slices.Clone(w.Marked), func(name string) bool { return named[name] }))
}

// outerName returns what the --limit of Again calls a host.
func (w Writer) outerName(host string) string { return cmp.Or(w.OuterNames[host], host) }

// addressee returns the Writer whose flags a command takes, and the hosts as its
// --limit knows them. A required file is provisioned again through the outer one.
func (w Writer) addressee(words string, hosts []string) (Writer, []string) {
	layers := w.Layers
	w.Layers, w.Marked = Layers{}, nil
	if verb, _, _ := strings.Cut(words, " "); layers.Estate != nil && slices.Contains([]string{"provision", "plan", "status"}, verb) && !strings.Contains(words, " "+string(option.Through)) {
		return *layers.Estate, hosts
	}
	if layers.Outer != nil && strings.Contains(words, option.WithRequired.If(true)) {
		return *layers.Outer, lists.MapOrNil(hosts, func(name string) string { return layers.OuterNames[name] })
	}
	if !slices.ContainsFunc(hosts, func(name string) bool { return layers.Added[name] }) {
		return w, hosts
	}
	addresses := lists.Map(hosts, func(name string) string { return layers.Targets[name].String() })
	w.flags, w.choice = w.flags+option.Hosts.With(strings.Join(addresses, ",")), ""
	return w, nil
}
