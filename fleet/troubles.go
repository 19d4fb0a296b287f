package fleet

import (
	"strings"

	"github.com/sub/sub/fleet/internal/advice"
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
	writer.OuterNames, writer.Chosen, writer.Roles = c.outer.names, namesOf(c.hosts), map[string]hints.Role{}
	writer.Added, writer.Targets, writer.InOuterBatches = c.outer.added, c.outer.targets, c.nested()
	for i := 0; i < len(c.hosts) && c.file.config.Bare(); i++ {
		writer.Roles[c.hosts[i].Name] = outer.AsRole(c.file.Path(), c.rootName(c.hosts[i].Name))
	}
}
