package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sub/sub/internal/config"
	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/textfile"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// run is a file whose vars and secrets have been read, and whose hosts have been found.
type run struct {
	*App
	file    *config.File
	scope   inventory.Scope
	secrets map[string]string
	dialer  *remote.Dialer

	found *inventory.Inventory
	// fleet is every host, and chosen those to act on. Both have all their vars.
	fleet, chosen []inventory.Host
}

// secrecy is what a command needs of the secrets.
type secrecy int

const (
	noSecrets     secrecy = iota
	secretsToMask         // a host may print one; but one that is missing stops nothing
	allSecrets
)

// start does everything that comes before a host is touched. Close the run.
func (a *App) start(ctx context.Context, file *config.File, need secrecy) (*run, error) {
	ctx, cancel := a.gently(ctx)
	defer cancel()
	r := &run{App: a, file: file}
	stages, err := r.stages()
	if err != nil {
		return nil, err
	}
	patterns, err := r.limitPatterns()
	if err == nil {
		err = r.readSources(ctx, need)
	}
	if err == nil {
		err = r.makeDialer()
	}
	if err != nil {
		return nil, err
	}
	if err := r.collect(ctx, stages, patterns); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *run) close() { r.dialer.Close() }

func (r *run) parallel() int { return cmp.Or(r.Parallel, r.file.SSH.Parallel) }

func (r *run) readSources(ctx context.Context, need secrecy) (err error) {
	if r.scope, err = r.file.Scope(ctx); err != nil {
		return BadInput{err}
	}
	if need != noSecrets {
		r.secrets, err = r.file.Secrets(ctx, r.scope.Vars())
		r.Printer.Hide(slices.Collect(maps.Values(r.secrets))...)
	}
	if err != nil && need == allSecrets {
		return BadInput{err}
	} else if err != nil {
		r.Printer.Warn(err.Error() + "\nsuch a secret cannot be masked, should a host print it")
	}
	env := r.scope.Vars().Env()
	maps.Copy(env, r.secrets)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if err := remote.CheckVariable(name, env[name]); err != nil {
			r.Printer.Warn(err.Error() + ", so only templates get it")
		}
	}
	return nil
}

func (r *run) makeDialer() error {
	password, err := r.readSudoPassword()
	if err != nil {
		return err
	}
	options := remote.Options{
		Flags: r.file.SSH.Flags, Dir: r.file.Dir, Timeout: r.file.SSH.Timeout, AcceptNew: r.AcceptNew,
		OpenSSH: r.file.SSH.OpenSSH, Sudo: r.file.SSH.Sudo, SudoPassword: password, Warn: r.Printer.Warn,
	}
	r.Printer.OpenSSH = options.OpenSSH
	if r.Prompt != nil {
		options.Prompt = r.prompt
		options.Askpass, _ = os.Executable() // without it, ssh asks by itself
	}
	if r.dialer, err = remote.NewDialer(options); err != nil {
		return BadInput{err}
	}
	return nil
}

func (r *run) stages() ([]inventory.Stage, error) {
	if r.Hosts == nil {
		return r.file.Collect, nil
	}
	patterns := splitList(r.Hosts)
	if len(patterns) == 0 {
		return nil, badInput("-H names no host")
	}
	for _, pattern := range patterns {
		if _, err := inventory.CountPattern(pattern); err != nil {
			return nil, badInput("-H: %w", err)
		}
	}
	return []inventory.Stage{inventory.FromList{Patterns: patterns}}, nil
}

// limitPatterns never lets an empty --limit mean every host: it is most
// likely an unset variable.
func (r *run) limitPatterns() ([]string, error) {
	var patterns []string
	for _, item := range splitList(r.Limit) {
		name, isFile := strings.CutPrefix(item, "@")
		if !isFile {
			patterns = append(patterns, item)
			continue
		}
		text, err := textfile.Read(folder.Folder{Dir: r.Dir}, name, local.OutputLimit)
		if err != nil {
			return nil, badInput("--limit %s: %w", item, err)
		}
		for line := range strings.Lines(text) {
			line, _, _ = strings.Cut(line, "#")
			patterns = append(patterns, splitList([]string{strings.TrimSpace(line)})...)
		}
	}
	if r.Limit != nil && len(patterns) == 0 {
		return nil, errors.New("--limit is empty, so no host matches")
	}
	return patterns, nil
}

func (r *run) collect(ctx context.Context, stages []inventory.Stage, patterns []string) (err error) {
	r.found, err = inventory.Collect(ctx, stages, inventory.Options{Dir: r.file.Dir, Scope: r.scope, Dialer: r.dialer, Parallel: r.parallel()})
	if err != nil && r.Hosts == nil {
		return r.file.Locate(err)
	} else if err != nil {
		return err
	}
	r.Printer.Filters(r.found.Filters)
	if len(r.found.Hosts) == 0 {
		return &emptyInventory{r.file.Path, len(stages), r.found}
	}
	r.fleet = r.scope.Apply(r.found.Hosts)
	r.chosen = r.fleet
	if len(patterns) > 0 {
		if r.chosen, err = inventory.Limit(r.fleet, patterns); err != nil {
			return fmt.Errorf("--limit: %w", err)
		}
	}
	return nil
}

type emptyInventory struct {
	file   string
	stages int
	found  *inventory.Inventory
}

func (e *emptyInventory) Error() string {
	switch {
	case e.stages == 0:
		return fmt.Sprintf("there are no hosts: add a [[collect]] stage to %s, or name some with -H", e.file)
	case slices.ContainsFunc(e.found.Filters, func(f inventory.Filtering) bool { return f.Judged > 0 }):
		return "there are no hosts: the filters dropped them all; -v shows why"
	}
	return "there are no hosts: the generators gave none"
}

func (r *run) isChosen() func(name string) bool {
	names := make(map[string]bool, len(r.chosen))
	for _, host := range r.chosen {
		names[host.Name] = true
	}
	return func(name string) bool { return names[name] }
}

// Collect lists the hosts.
func (a *App) Collect(ctx context.Context) error {
	file, err := a.Load()
	if err != nil {
		return err
	}
	r, err := a.start(ctx, file, noSecrets)
	if empty, ok := errors.AsType[*emptyInventory](err); ok {
		a.Printer.Inventory(nil, empty.found.Filters)
	}
	if err != nil {
		return err
	}
	defer r.close()
	chosen := r.isChosen()
	a.Printer.Inventory(slices.DeleteFunc(r.found.Hosts, func(host inventory.Host) bool { return !chosen(host.Name) }), r.found.Filters)
	return a.verdict(false)
}
