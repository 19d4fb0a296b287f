package provision

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// ExportOptions is what goes into an exported script besides the steps.
type ExportOptions struct {
	Vars inventory.Vars
	// Through, if set, is the last step to export.
	Through   string
	Commit    string
	Committed time.Time
}

// Export writes the steps as one POSIX script, which keeps the same ledger as
// Provision does. A step that needs an operator is a *SpecError, and then
// nothing is written.
func (p *Program) Export(to io.Writer, options ExportOptions) error {
	through, err := p.Through(options.Through)
	if err != nil {
		return err
	}
	part := &Program{p.spec, p.steps[:through]}
	for _, s := range part.steps {
		if err := s.checkExportable(); err != nil {
			return err
		}
	}
	bound, err := (&binder{Program: part}).bind(inventory.Host{Vars: options.Vars})
	if err != nil {
		return err
	}

	script := bufio.NewWriter(to)
	line := func(text string) { _, _ = script.WriteString(text + "\n") } // Flush reports any error
	line("#!/bin/sh\n# Generation " + p.spec.Generation + ", as exported by sub. It is safe to run again.\nset +eu")
	line("{ " + exportLibrary.load(map[*library]bool{}) + "}")
	if p.spec.Sudo {
		line(`[ "$(id -u)" = 0 ] || die "run this script as root"`)
	}
	line(call("open_ledger", p.spec.StateDir))
	line("committed=")
	if options.Commit != "" {
		line("committed=" + lockfile.Timestamp(options.Committed))
	}
	known := []string{p.spec.Generation}
	for _, s := range p.steps {
		known = append(known, s.Name)
	}
	line("start_export " + remote.Quote(known...))
	for _, step := range p.Steps() {
		line("check_step " + describeForExport(step))
	}
	for i, step := range bound.history() {
		lock := lockfile.Lock{Checksum: step.Checksum, Inputs: step.Inputs, Repeatable: step.Repeatable, Operator: "export", Commit: options.Commit, Committed: options.Committed}
		if err := bound.exportStep(line, part.steps[i], step, lock); err != nil {
			return err
		}
	}
	line("finish_export")
	return script.Flush()
}

func (s *step) checkExportable() error {
	switch {
	case len(s.Secrets) > 0:
		return &SpecError{s.Name, -1, errors.New("it has secrets, which an exported script would give away")}
	case s.Reboot:
		return &SpecError{s.Name, -1, errors.New("it needs a reboot, which an exported script cannot wait for")}
	}
	for _, u := range s.uploads {
		if u.template != nil && (u.template.readsHost || u.template.readsHosts) {
			return &SpecError{s.Name, u.index, fmt.Errorf("%s reads a host, and an exported script is for any host", u.template.Name())}
		}
	}
	return nil
}

func describeForExport(step lockfile.Step, more ...string) string {
	kind := "once"
	if step.Repeatable {
		kind = "repeatable"
	}
	words := append([]string{step.Name, kind, step.Checksum}, more...)
	for _, accepted := range step.Accepts {
		words = append(words, strings.ToLower(accepted))
	}
	return remote.Quote(words...)
}

// exportStep writes one compound command, so that a script that was cut short
// runs no part of a step.
func (b *binding) exportStep(line func(string), s *step, step lockfile.Step, lock lockfile.Lock) error {
	line("\nif pending " + describeForExport(step, step.Inputs) + "; then while :; do")
	if len(s.Files) > 0 {
		plan := b.newStaging(s, s.checksum[:10])
		for _, u := range s.uploads {
			plan.add(u, true)
		}
		if err := plan.write(line, nil); err != nil {
			return err
		}
		line(`[ -z "$stage_failed" ] || die "cannot stage the files of $e_step"`)
	}
	env := b.env(s)
	delete(env, "SUB_HOST")
	fields := remote.Quote(strings.Join(lock.Fields(), " ")+" started=") + `"$now"`
	line(s.runRequest(`"$start"`, fields, remote.Quote(env.Export()+` SUB_HOST="$(uname -n)"`), false))
	line(fmt.Sprintf("attempt_ended %d && break\nstart=new\ndone; fi", s.Retries))
	return nil
}
