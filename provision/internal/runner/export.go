package runner

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/minify"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// Script is steps that are to run on a host without an operator.
type Script struct {
	Generation, StateDir string
	NeedsRoot            bool
	// Committed is the date of the file's commit, if it has one.
	Committed time.Time
	// Ancestors and Horizon are as in provision.ExportOptions.
	Ancestors []string
	Horizon   time.Time
	// History is every step of the file. The first of them are in Steps, and have their Inputs.
	History []lockfile.Step
	Steps   []ScriptStep
	About   lockfile.About
	// Requires is checked before anything is written.
	Requires []ScriptRequirement
}

// ScriptRequirement is steps that another ledger on the host must have locked.
type ScriptRequirement struct {
	Name, Generation, StateDir string
	Steps                      []lockfile.Step
}

// ScriptStep is one step of a Script.
type ScriptStep struct {
	Step
	Staging Staging
	// NamesHost is whether it matters under which $SUB_HOST the step has run.
	NamesHost  bool
	Retries    int
	RetryDelay time.Duration
}

// WriteScript writes one POSIX script, which keeps the ledger as a Runner does.
func WriteScript(to io.Writer, s Script) error {
	var body strings.Builder
	line := func(text string) { body.WriteString(text + "\n") }
	if s.NeedsRoot {
		line(`[ "$(id -u)" = 0 ] || die "run this script as root"`)
	}
	line("find_account")
	for _, required := range s.Requires {
		line(call("open_ledger", required.StateDir) + "; required=$required:$ledger")
		for _, step := range required.Steps {
			line(call("require_step", append([]string{required.Name, required.Generation}, describeStep(step)...)...))
			if step.Reboot {
				line(call("require_reboot", required.Name, step.Name))
			}
		}
	}
	line(call("open_ledger", s.StateDir))
	line(s.lineage())
	line("about=" + remote.Quote(s.About.String()))
	known := []string{s.Generation}
	for _, step := range s.History {
		known = append(known, step.Name)
	}
	line(call("start_export", known...))
	for _, step := range s.History {
		line(call("check_step", describeStep(step)...))
		if step.Reboot {
			line(call("check_reboot", step.Name))
		}
	}
	for i, step := range s.Steps {
		if err := step.write(line, s.History[i]); err != nil {
			return err
		}
	}
	line("finish_export")
	_, err := fmt.Fprintf(to, "#!/bin/sh\n# Generation %s, as exported by sub. It is safe to run again.\nset +aefuC\n%s\n%s", s.Generation, s.functions(body.String()), &body)
	return err
}

// withoutLines drops those of the shell that stand between the comments "if CONDITION" and "end".
func withoutLines(shell, condition string) string {
	return regexp.MustCompile(`(?ms)^\t*# if `+condition+`$.*?^\t*# end$`).ReplaceAllString(shell, "")
}

// functions returns the command that defines those which the body needs. They are
// packed, since by themselves they would overflow a cloud's user data.
func (s Script) functions(body string) string {
	runner := strings.Join(lists.Map(exportLibrary.missing(map[string]bool{}), func(l *library) string { return l.source }), "")
	runner = withoutLines(runner, "attended")
	if !slices.ContainsFunc(s.Steps, func(step ScriptStep) bool { return step.Timeout > 0 }) {
		runner = withoutLines(runner, "timeouts")
	}
	unreached := []string{"staged", "settle"} // these serve an operator
	used := minify.Used([]string{runner, installLibrary.source + takeoverLibrary.source, removeLibrary.source + pruneLibrary.source}, body, unreached...)
	text := used[0]
	if slices.ContainsFunc(s.Steps, func(step ScriptStep) bool { return step.HasFiles }) {
		text += "sub_installer=" + remote.Quote(used[1])
	}
	if slices.ContainsFunc(s.Steps, func(step ScriptStep) bool { return step.Staging.Removal != nil }) {
		text += "\nsub_remover=" + remote.Quote(used[2])
	}
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // which is a valid level
	_, _ = packer.Write([]byte(minify.ShortNames(text, body)))      // memory does not fail
	_ = packer.Close()
	return "# sub's functions, packed. The steps follow.\n" +
		"sub_functions=$(echo " + base64.StdEncoding.EncodeToString(packed.Bytes()) + " | base64 -d | gzip -d) ||\n" +
		`{ echo 'sub: this script must be whole, and needs base64 and gzip' >&2; exit 1; }` + "\n" + `eval "$sub_functions"`
}

// shareRemover has a request name the functions that remove files, in place of quoting them.
func shareRemover(request string) string {
	remover := remote.Quote(unattendedRemover())
	return strings.Replace(request, remover[1:len(remover)-1], `'"$sub_remover"'`, 1)
}

// lineage sets what check_direction knows of the file's commit.
func (s Script) lineage() string {
	digits := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.UTC().Format("20060102150405")
	}
	var ancestors []string
	for _, commit := range s.Ancestors {
		ancestors = append(ancestors, fmt.Sprintf("%.7s", commit))
	}
	return fmt.Sprintf("committed=%s horizon=%s ancestors=%s earlier_limit=%d",
		digits(s.Committed), digits(s.Horizon), remote.Quote(strings.Join(ancestors, " ")), lockfile.EarlierLimit)
}

func describeStep(step lockfile.Step) []string {
	kind := "once"
	if step.Repeatable {
		kind = "repeatable"
	}
	words := []string{step.Name, kind, step.Checksum, step.Inputs}
	for _, accepted := range step.Accepts {
		words = append(words, strings.ToLower(accepted))
	}
	return words
}

// write makes one compound command, so that a script that was cut short runs no
// part of a step.
func (s ScriptStep) write(line func(string), history lockfile.Step) error {
	pending := "pending"
	if s.NamesHost {
		pending = "pending_here"
	}
	line("\nif " + call(pending, describeStep(history)...) + "; then while :; do")
	if s.HasFiles {
		try := func(call string) { line("stage_try " + shareRemover(call)) }
		s.Staging.Token = s.Lock.Checksum[:10]
		try(s.Staging.noteFolders())
		if err := s.Staging.stageFiles(s.Staging.Token, try, nil); err != nil {
			return err
		}
		line(`[ -z "$stage_failed" ] || die "cannot stage the files of $e_step"`)
	}
	delete(s.Env, "SUB_HOST")
	line(s.call(`"$start"`, remote.Quote(s.lockFields()+" started=")+`"$now host=$host_word$earlier"`, ` SUB_HOST="$(uname -n)"`, false))
	line(fmt.Sprintf("attempt_ended %d && break", s.Retries))
	if s.RetryDelay > 0 { // not every sleep takes fractions
		line(fmt.Sprintf("sleep %.0f", math.Ceil(s.RetryDelay.Seconds())))
	}
	line("start=new\ndone; fi")
	return nil
}
