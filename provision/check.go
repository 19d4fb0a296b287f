package provision

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// These are the limits of a file too.
const (
	maxSteps   = 10_000
	maxRetries = 1000
)

// check refuses what the loader of a file does. It reads no local file.
func (s Spec) check() error {
	inside := strings.Trim(strings.TrimPrefix(s.StateDir, "~"), "/")
	switch {
	case !lockfile.ValidName(s.Generation):
		return fmt.Errorf("%q cannot be the name of a generation", s.Generation)
	case s.StateDir != "" && !strings.HasPrefix(s.StateDir, "/") && !strings.HasPrefix(s.StateDir, "~/"):
		return fmt.Errorf("the ledger's folder %q starts with neither / nor ~/", s.StateDir)
	case s.StateDir != "" && (inside == "" || strings.ContainsAny(inside, "\n\x00")):
		return fmt.Errorf("%q cannot be the ledger's own folder", s.StateDir)
	case s.RebootTimeout < 0:
		return errors.New("the reboot timeout is below zero")
	case holdsNUL(s.RebootCommand):
		return fmt.Errorf("the reboot command %w", errNUL)
	case len(s.Steps) > maxSteps:
		return errors.New("more than the limit of 10,000 steps")
	}
	names := map[string]bool{}
	for _, step := range s.Steps {
		folded := strings.ToLower(step.Name)
		if !lockfile.ValidName(step.Name) || names[folded] {
			return &SpecError{step.Name, -1, errors.New("the name is taken, or cannot be a file's")}
		}
		names[folded] = true
		if err := step.check(); err != nil {
			return &SpecError{step.Name, -1, err}
		}
		for i, file := range step.Files {
			if err := file.check(); err != nil {
				return &SpecError{step.Name, i, err}
			}
		}
	}
	return s.Rollout.check()
}

var errNUL = errors.New("holds a NUL byte, which no shell can carry")

func holdsNUL(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "\x00") })
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func (s Step) check() error {
	switch {
	case blank(s.Script) && len(s.Files) == 0 && len(s.Accepts) == 0:
		return errors.New("it has nothing to do: give it a script or files")
	case s.Probe != "" && !s.Repeatable:
		return errors.New("it has a probe, which only a repeatable step can")
	case s.Probe != "" && blank(s.Probe), len(s.Shell) > 0 && blank(s.Shell[0]):
		return errors.New("its probe or its shell is blank")
	case s.Fleet && s.Repeatable:
		return errors.New("a step that runs once for the fleet cannot be repeatable")
	case s.Parallel < 0 || s.Parallel > inventory.MaxHosts:
		return errors.New("its parallel is not a number of hosts")
	case s.Timeout < 0:
		return errors.New("its timeout is below zero")
	case s.RetryDelay < 0:
		return errors.New("its retry delay is below zero")
	case s.Retries < 0 || s.Retries > maxRetries:
		return fmt.Errorf("its retries must be from 0 to %d", maxRetries)
	case holdsNUL(s.Script, s.Probe) || holdsNUL(s.Shell...):
		return fmt.Errorf("it %w", errNUL)
	}
	for _, accepted := range s.Accepts {
		if len(accepted) < 12 || len(accepted) > 64 || strings.Trim(strings.ToLower(accepted), "0123456789abcdef") != "" {
			return fmt.Errorf("it accepts %.70q, which is not a checksum of 12 or more hex digits", accepted)
		}
	}
	for _, name := range slices.Concat(s.Secrets, slices.Sorted(maps.Keys(s.Let))) {
		if _, isLet := s.Let[name]; isLet && slices.Contains(s.Secrets, name) {
			return fmt.Errorf("%s is both a secret and in its let", name)
		} else if err := cmp.Or(shellvar.CheckFree(name), remote.CheckVariable(name, "")); err != nil {
			return err
		} else if err := shellvar.CheckKept(name); err != nil && shellvar.Expands(s.Script+"\n"+s.Probe, name) {
			return fmt.Errorf("%w, so its value would not arrive; give it another name", err)
		}
	}
	return nil
}

func (f File) check() error {
	switch digits := len(strings.TrimPrefix(f.Mode, "0")); {
	case blank(f.Source) && !f.Inline && !f.Absent || blank(f.Dest):
		return errors.New("a file needs a src and a dest; content or absent = true can take the place of src")
	case f.Absent && f != File{Dest: f.Dest, Absent: true}:
		return errors.New("a file with absent = true has a dest, and no other key")
	case f.Inline && f.Source != "":
		return errors.New("a file has a src or content, not both")
	case f.Content != "" && !f.Inline:
		return errors.New("a file with Content must be Inline")
	case f.Mode != "" && (len(f.Mode) < 3 || digits > 4 || strings.Trim(f.Mode, "01234567") != ""):
		return fmt.Errorf("mode %q is not octal permissions such as 0644", f.Mode)
	case holdsNUL(f.Source, f.Dest, f.Owner, f.Group, f.Validate):
		return fmt.Errorf("a file's entry %w", errNUL)
	case f.Validate != "" && blank(f.Validate):
		return errors.New("validate is blank")
	}
	for _, account := range []string{f.Owner, f.Group} {
		if strings.ContainsAny(account, ":\n") || strings.TrimLeft(account, "- \t\r\f") != account {
			return fmt.Errorf("%q cannot be the name of an owner or a group", account)
		}
	}
	return nil
}

func (r *Rollout) check() error {
	switch {
	case r == nil:
		return nil
	case r.MaxFailures < 0 || r.VerifyTimeout < 0:
		return errors.New("the rollout's MaxFailures or VerifyTimeout is below zero")
	case slices.ContainsFunc(r.Batches, func(b Batch) bool { return b.Size < 1 || b.Percent && b.Size > 100 }):
		return errors.New("a batch is at least one host, or from 1% to 100%")
	case r.HookTimeout < 0:
		return errors.New("the rollout's HookTimeout is below zero")
	case holdsNUL(r.Before, r.After):
		return fmt.Errorf("a hook %w", errNUL)
	}
	return nil
}
