package runner

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// Script is steps that are to run on a host without an operator.
type Script struct {
	Generation, StateDir string
	NeedsRoot            bool
	// Committed is the date of the file's commit, if it has one.
	Committed time.Time
	// History is every step of the file. The first of them are in Steps.
	History []lockfile.Step
	Steps   []ScriptStep
}

// ScriptStep is one step of a Script.
type ScriptStep struct {
	Step
	Staging Staging
	Retries int
}

// WriteScript writes one POSIX script, which keeps the ledger as a Runner does.
func WriteScript(to io.Writer, s Script) error {
	script := bufio.NewWriter(to)
	line := func(text string) { _, _ = script.WriteString(text + "\n") } // Flush reports any error
	line("#!/bin/sh\n# Generation " + s.Generation + ", as exported by sub. It is safe to run again.\nset +eu")
	line("{ " + exportLibrary.load(map[*library]bool{}) + "}")
	if s.NeedsRoot {
		line(`[ "$(id -u)" = 0 ] || die "run this script as root"`)
	}
	line(call("open_ledger", s.StateDir))
	line("committed=")
	if !s.Committed.IsZero() {
		line("committed=" + lockfile.Timestamp(s.Committed))
	}
	known := []string{s.Generation}
	for _, step := range s.History {
		known = append(known, step.Name)
	}
	line(call("start_export", known...))
	for _, step := range s.History {
		line(call("check_step", describeStep(step)...))
	}
	for i, step := range s.Steps {
		if err := step.write(line, s.History[i]); err != nil {
			return err
		}
	}
	line("finish_export")
	return script.Flush()
}

func describeStep(step lockfile.Step, more ...string) []string {
	kind := "once"
	if step.Repeatable {
		kind = "repeatable"
	}
	words := append([]string{step.Name, kind, step.Checksum}, more...)
	for _, accepted := range step.Accepts {
		words = append(words, strings.ToLower(accepted))
	}
	return words
}

// write makes one compound command, so that a script that was cut short runs no
// part of a step.
func (s ScriptStep) write(line func(string), history lockfile.Step) error {
	line("\nif " + call("pending", describeStep(history, s.Lock.Inputs)...) + "; then while :; do")
	if s.HasFiles {
		if err := s.Staging.write(s.Lock.Checksum[:10], line, nil); err != nil {
			return err
		}
		line(`[ -z "$stage_failed" ] || die "cannot stage the files of $e_step"`)
	}
	delete(s.Env, "SUB_HOST")
	line(s.call(`"$start"`, remote.Quote(s.lockFields()+" started=")+`"$now"`, ` SUB_HOST="$(uname -n)"`, false))
	line(fmt.Sprintf("attempt_ended %d && break\nstart=new\ndone; fi", s.Retries))
	return nil
}
