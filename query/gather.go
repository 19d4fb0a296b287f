package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// Options says how to gather facts.
type Options struct {
	Dialer   *remote.Dialer
	Parallel int
	// StateDir is the ledger, from which a host's generation is read. It may
	// start with ~/, which is root's home if StateSudo is set.
	StateDir  string
	StateSudo bool
	// StateDialer, if set, logs in to read the generation as the ledger's owner.
	StateDialer *remote.Dialer
	// Login, if set, is used in place of a new one, and is left open. There must be only one host.
	Login *Login
	// Done, if set, is called as each host has answered, from any goroutine.
	Done func(Answers)
}

// Answers is what one host said.
type Answers struct {
	Host inventory.Host
	// Generation is empty on a blank host, and if Errors has "gen".
	Generation string
	Facts      map[string]any
	Errors     map[string]error
	// Err is why the host did not answer at all.
	Err error
}

// Gather asks every host for the facts, as a rule in one login each. It writes nothing there.
func Gather(ctx context.Context, hosts []inventory.Host, facts []Fact, options Options) []Answers {
	generation := []Fact{options.generationFact()}
	if options.StateDialer == nil {
		facts = append(generation, facts...)
	}
	return parallel.MapInSlots(ctx, options.Parallel, hosts, func(ctx context.Context, host inventory.Host) Answers {
		answers := Answers{Host: host, Facts: map[string]any{}, Errors: map[string]error{}}
		console := options.Dialer.Console(host.Target)
		if console != nil {
			answers.Err = answers.gatherFromConsole(ctx, console, facts)
		} else if options.Login != nil {
			answers.Err = answers.gatherSharing(ctx, options.Dialer, options.Login, facts)
		} else {
			answers.Err = answers.gather(ctx, options.Dialer, nil, facts)
		}
		if answers.Err == nil && options.StateDialer != nil && console == nil {
			if err := answers.gather(ctx, options.StateDialer, nil, generation); err != nil {
				answers.Errors["gen"] = err
			}
		}
		answers.takeGeneration()
		if options.Done != nil {
			options.Done(answers)
		}
		return answers
	})
}

// generationFact tells a blank host from one whose ledger is damaged, behind a
// broken link, or hidden from this account.
func (o Options) generationFact() Fact {
	dir := remote.Quote(cmp.Or(o.StateDir, lockfile.DefaultDir))
	below, inHome := strings.CutPrefix(o.StateDir, "~/")
	if inHome {
		dir = `"${HOME:?}"/` + remote.Quote(below)
	}
	return Fact{Name: "gen", Sudo: inHome && o.StateSudo, Script: `dir=` + dir + `
if [ -e "$dir/generation" ] || [ -L "$dir/generation" ]; then read -r name <"$dir/generation" || [ -r "$dir/generation" ] && printf '=%s' "$name"; exit; fi
for lock in "$dir"/locks/*; do [ ! -e "$lock" ] || { echo 'the ledger has locks, and no generation' >&2; exit 1; }; done
while [ ! -e "$dir/" ] && [ ! -L "$dir" ] && [ "$dir" != "${dir%/*}" ]; do dir=${dir%/*}; done
[ -x "$dir/" ] || { printf '%s cannot be read\n' "$dir" >&2; exit 1; }`}
}

// isSubsOwn is true of the facts that get no vars: one called HOME must not move the ledger.
func (f Fact) isSubsOwn() bool { return f.Name == "gen" || f.Name == stampFact.Name }

func (a *Answers) takeGeneration() {
	said, _ := a.Facts["gen"].(string)
	delete(a.Facts, "gen")
	name, exists := strings.CutPrefix(said, "=")
	if said != "" && (!exists || !lockfile.ValidName(name)) {
		a.Errors["gen"] = errors.New("the ledger's generation does not hold a name")
		return
	}
	a.Generation = name
}

func (a *Answers) gather(ctx context.Context, dialer *remote.Dialer, login *Login, facts []Fact) error {
	if login == nil {
		login = &Login{}
		defer login.Close()
	}
	for len(facts) > 0 {
		err := a.visit(ctx, dialer, login, facts)
		if err != nil {
			login.Close()
		}
		if !errors.Is(err, remote.ErrStrays) {
			return err
		}
		facts = slices.DeleteFunc(slices.Clone(facts), a.has)
	}
	return nil
}

func (a *Answers) has(fact Fact) bool {
	_, known := a.Facts[fact.Name]
	return known || a.Errors[fact.Name] != nil
}

func (a *Answers) visit(ctx context.Context, dialer *remote.Dialer, login *Login, facts []Fact) error {
	facts = slices.DeleteFunc(slices.Clone(facts), func(fact Fact) bool {
		err := a.Host.Vars.CheckGiven(shellvar.Read(fact.Script))
		if err != nil && !fact.isSubsOwn() {
			a.Errors[fact.Name] = err
		}
		return a.has(fact)
	})
	shell, err := dialer.Reopen(ctx, a.Host.Target, login.last)
	login.last = shell
	if err != nil {
		return err
	}
	asRoot := slices.DeleteFunc(slices.Clone(facts), func(f Fact) bool { return !f.Sudo })
	asUser := slices.DeleteFunc(slices.Clone(facts), func(f Fact) bool { return f.Sudo })
	if err := a.ask(shell, asUser); err != nil || len(asRoot) == 0 {
		return err
	}
	if err := shell.Elevate(); err != nil {
		login.Close()
		for _, fact := range asRoot {
			a.Errors[fact.Name] = err
		}
		return nil
	}
	return a.ask(shell, asRoot)
}

func (a *Answers) ask(shell *remote.Shell, facts []Fact) error {
	env := a.Host.Env()
	commands := make([]remote.Command, len(facts))
	for i, fact := range facts {
		commands[i] = fact.command(env)
		if fact.isSubsOwn() {
			commands[i].Env, commands[i].Watch = nil, false
		}
	}
	outcomes, err := shell.Batch(commands)
	for i, outcome := range outcomes {
		a.record(facts[i], outcome)
	}
	if _, connection := errors.AsType[*remote.Error](err); err != nil && !connection && len(outcomes) < len(facts) {
		return fmt.Errorf("fact %s: %w", facts[len(outcomes)].Name, err)
	}
	return err
}

func (a *Answers) record(fact Fact, outcome remote.Outcome) {
	if value, err := fact.value(outcome); err != nil {
		a.Errors[fact.Name] = err
	} else {
		a.Facts[fact.Name] = value
	}
}
