package fleet

import (
	"cmp"
	"context"
	"net/netip"
	"os"
	"os/user"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/fleet/internal/given"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/rehearsal"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// Options says which hosts a fleet has, how to reach them, and whom to tell of
// progress. With the zero value, that is all as the file and ssh's config say.
type Options struct {
	// For, if set, is the operation that is to follow. Open then checks it, and
	// reads the secrets that it needs, before it runs a generator or a filter.
	// Otherwise each operation does so itself. Any operation may follow either way.
	For Operation

	// Hosts, if not nil, replaces the file's [[collect]], and is the whole fleet.
	Hosts []Host
	// HostPatterns, if not nil, replaces [[collect]] as -H does. These hosts are
	// not the whole fleet, so no template may read .hosts.
	HostPatterns []string
	// Limit, if not nil, chooses the hosts to act on as --limit does: names, globs,
	// group:NAME or @file, and any of these after ! to leave hosts out. An empty one is
	// an error, and never means every host.
	Limit []string
	// Where keeps, of those, the hosts for which each of these expressions holds. They are
	// those of tests. Open gathers the facts that they read, and fails if it cannot.
	Where []string
	// Parallel, if not zero, replaces ssh.parallel.
	Parallel int
	// Wait, if not zero, replaces ssh.wait: how long to keep trying a machine that may
	// still be booting. The Fleet waits for each only once. NoWait overrides both.
	Wait   time.Duration
	NoWait bool

	// Secrets win over the file's sources, which are then not read. See LoadOptions.Secrets.
	Secrets map[string]string
	// SudoPassword is $SUB_SUDO_PASSWORD if empty, unless the file is confined.
	// With AskSudoPassword, Prompt is asked for it instead.
	SudoPassword    string
	AskSudoPassword bool
	// PrivateKeys are in PEM form, without a passphrase, and are offered first.
	PrivateKeys [][]byte
	// KnownHosts holds known_hosts lines.
	KnownHosts []byte
	// AcceptNew accepts the keys of unknown hosts. A changed key always fails.
	AcceptNew bool
	// OnNewKey, if set, is given each key that is so accepted, in the form of
	// Host.HostKey, and known_hosts is not written. The host is its name in the
	// fleet or, for a jump host or during Open, its address.
	OnNewKey func(host, key string)
	// AcceptedKeys holds what OnNewKey was given in earlier runs. Each is the only key
	// of its host, unless that has a HostKey or is in known_hosts.
	AcceptedKeys map[string]string
	// AllowAddress, if set, is asked about each IP address before it is dialled.
	AllowAddress func(netip.Addr) bool
	// Reachable, if set, is asked about each host, by name, that fil/ssh,
	// fil/port or fil/ping would probe. An answer that is known is taken, and nothing is dialled.
	Reachable func(host string) (reachable, known bool)

	// Operator goes into the ledger. If empty, it is $SUB_OPERATOR or else user@machine; or "sub" for a confined file.
	Operator string
	// Commit, if set, replaces the git commit that the file's folder was checked out
	// at during Load. A file that is confined or in an fs.FS has no other.
	Commit *Commit

	// Stop, once closed, lets running steps finish and starts nothing new.
	Stop <-chan struct{}
	// MayStart, if set, is asked from many goroutines, right before a Provision or a Run starts a step
	// or a hook, takes a turn, reboots or notes a fleet step's attempt. False is as if Stop were closed. It is
	// for the holder of a lease, which may have been frozen while the lease ran out.
	MayStart func() bool
	// MayStartBatch, if set, is asked before each batch of a Provision or a Run. After a false the batch that is under way
	// finishes, and the other hosts are NotStarted. Without a rollout each host is a batch, unless they wait for each other.
	MayStartBatch func() bool
	// Unknown, and any Host.UnknownVars, leave the Fleet good only for plans.
	Unknown provision.Unknown
	// Hidden is left out of reports. Text that hosts print may still hold it.
	Hidden provision.Hidden
	// Events and Warn, if set, are called from many goroutines.
	Events func(Event)
	Warn   func(message string)
	// StreamOutput makes steps raise StepOutput.
	StreamOutput bool
	// Prompt asks the operator for a password or passphrase. Without it, nothing is asked.
	Prompt func(question string) (string, error)
	// Askpass is a program that calls remote.AnswerAskpass first thing. With it,
	// the system's ssh puts its questions to Prompt too.
	Askpass string

	// standIns, if set, takes the place of SSH. In a rehearsal, production is told of every host that is listed.
	standIns   func(ctx context.Context, address string) ([]string, error)
	production *rehearsal.Production
	rehearsal  *hints.Rehearsal
}

// Host is a server that a program gives in place of the file's [[collect]].
type Host struct {
	Name string
	// Address is such as 192.0.2.7 or deploy@example.org:2222. If it is empty, Name is.
	Address string
	// User and Port, if set, win over the address's.
	User string
	Port int
	// Vars hold what JSON can.
	Vars map[string]any
	// UnknownVars names those that it will have, and whose values are not known yet. See Options.Unknown.
	UnknownVars []string
	// Groups are for Options.Limit, expressions and templates.
	Groups []string
	// HostKey, if set, is the only key accepted for it: "ssh-ed25519 AAAA...".
	HostKey string
}

// offline returns options with which no host is dialled, and nothing is asked for that would let one be.
func (o Options) offline(standIns func(context.Context, string) ([]string, error)) Options {
	o.standIns, o.Reachable = standIns, func(string) (reachable, known bool) { return true, true }
	o.For, o.Secrets, o.AskSudoPassword, o.NoWait = nil, nil, false, true
	return o
}

func (o Options) withWholeInventory() Options {
	o.Hosts, o.HostPatterns, o.Limit, o.Where = nil, nil, nil, nil
	return o
}

// Commit is the version of a file. The ledger records it, and a host refuses a
// file that is older than the one that last changed it. One that a program gives
// is compared by its Time alone.
type Commit struct {
	Hash string
	Time time.Time
	// Dirty is whether the file has changes that the commit lacks.
	Dirty bool
}

// check refuses half a commit, which would guard nothing.
func (c *Commit) check() error {
	if c != nil && (c.Hash == "" || c.Time.IsZero()) {
		return badInput("a Commit needs both its Hash and its Time")
	}
	return nil
}

// Operation is the options of one of a Fleet's operations, such as StepOptions.
type Operation interface {
	// check finds the mistakes that need no source or host.
	check(*openFile) error
	secrecy() secrecy
}

func (o Options) checkFor() error {
	if operation := reflect.ValueOf(o.For); operation.Kind() == reflect.Pointer && operation.IsNil() {
		return badInput("the operation in For is a nil pointer")
	}
	return nil
}

// Validate returns an *InputError for options that this file could not be opened
// with, whatever its hosts. It runs nothing.
func (f *File) Validate(options Options) error {
	if err := cmp.Or(f.checkLoaded(), options.Validate()); err != nil {
		return err
	}
	_, err := f.conditions(options.Where)
	return err
}

// Validate returns an *InputError for options that no file could be opened with.
// Open calls it too.
func (o Options) Validate() error {
	switch {
	case o.Parallel < 0:
		return badInput("%s must be a number above 0", option.Parallel)
	case o.Wait < 0:
		return badInput("%s must be a duration such as 5m, and not below zero", option.Wait)
	case o.Hosts != nil && o.HostPatterns != nil:
		return badInput("Hosts and HostPatterns both replace the inventory; give only one")
	case o.AskSudoPassword && o.Prompt == nil:
		return badInput("%s needs a terminal; without one, set SUB_SUDO_PASSWORD", option.AskSudoPassword)
	}
	if _, _, err := o.givenHosts(); err != nil {
		return inputError(err)
	}
	return cmp.Or(o.Commit.check(), o.checkHostPatterns())
}

func (o Options) givenHosts() ([]inventory.Host, map[remote.Target]string, error) {
	return given.Resolve(lists.Map(o.Hosts, func(host Host) given.Host { return given.Host(host) }))
}

// checkAllKnown refuses what would act on values that are not known yet.
func (o Options) checkAllKnown() error {
	if !o.Unknown.IsZero() || slices.ContainsFunc(o.Hosts, func(host Host) bool { return len(host.UnknownVars) > 0 }) {
		return badInput("some values are not known yet, so the steps can only be planned")
	}
	return nil
}

func (o Options) checkHostPatterns() error {
	patterns := option.Split(o.HostPatterns)
	if o.HostPatterns != nil && len(patterns) == 0 {
		return badInput("%s names no host", option.Hosts)
	}
	for _, pattern := range patterns {
		if _, err := inventory.CountPattern(pattern); err != nil {
			return badInput("%s: %w", option.Hosts, err)
		}
	}
	return nil
}

// forLogins returns those of a dialer's options that no file has a say in.
func (o Options) forLogins(confined bool, m secrets.Masker) remote.Options {
	hosts, hostKeys, _ := o.givenHosts() // Validate refuses bad ones
	options := remote.Options{
		AcceptNew: o.AcceptNew, Keys: o.PrivateKeys, KnownHosts: o.KnownHosts, HostKeys: hostKeys, AcceptedKeys: given.KeysByTarget(o.AcceptedKeys, hosts),
		Confined: confined, AllowAddress: o.AllowAddress, StandIns: o.standIns, Warn: func(message string) { o.warn(m, message) },
	}
	if o.Prompt != nil {
		options.Askpass = o.Askpass
		options.Prompt = func(question string) (string, error) { return o.Prompt(m.Message(question)) }
	}
	return options
}

func (o Options) warn(m secrets.Masker, message string) {
	if o.Warn != nil {
		o.Warn(m.Message(message))
	}
}

const (
	operatorVariable = "SUB_OPERATOR"
	// operatorLimit is in bytes. Every reading of a ledger fetches the operator.
	operatorLimit = 200
)

// operator is who the ledger says has changed a host.
func (f *reachedFile) operator() string {
	switch named := strings.TrimSpace(os.Getenv(operatorVariable)); {
	case f.options.Operator != "":
		return f.options.Operator
	case f.file.confined:
		return "sub"
	case named != "":
		return f.masker.Text(named)
	}
	name := os.Getenv("USER")
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	machine, _ := os.Hostname() // the account's name will do
	return name + "@" + machine
}

func (f *reachedFile) checkOperator() error {
	if size := len(os.Getenv(operatorVariable)); size > operatorLimit && f.options.Operator == "" && !f.file.confined {
		return badInput("%s is %d bytes long, and the limit is %d", operatorVariable, size, operatorLimit)
	}
	return nil
}
