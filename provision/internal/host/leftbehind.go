package host

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// FindLeftBehind sets the LeftBehind of a ledger without locks, if the program's steps have run in another
// on its host. It is given the way to read those.
func FindLeftBehind(ledger runner.Ledger, p *program.Program, readIn func(dir string) (runner.Ledger, error)) error {
	if ledger.Generation != "" && ledger.Generation != p.Spec.Generation {
		return nil
	} else if ledger.Outer != nil {
		return findTaskLeftBehind(ledger, p, readIn)
	}
	dirs := ledger.Others[p.Spec.Generation]
	if len(ledger.Locks) == 0 { // it may have been moved along with a role's
		dirs = slices.Concat(dirs, p.Spec.RoleLedgers)
	}
	for _, dir := range dirs {
		if slices.ContainsFunc(p.Spec.RequiredLedgers, func(theirs string) bool { return mayMean(theirs, dir) }) {
			continue
		}
		other, err := readIn(dir)
		if err != nil {
			return err
		}
		if found := (lockfile.LeftBehind{Dir: dir, Ledger: other.Ledger}); found.Rivals(p.Spec.Generation, p.Identities()) {
			ledger.LeftBehind = &found
			break
		}
	}
	return nil
}

// findTaskLeftBehind is for a file whose new ledger has been adopted, which brings no id along.
func findTaskLeftBehind(ledger runner.Ledger, p *program.Program, readIn func(dir string) (runner.Ledger, error)) error {
	for _, dir := range ledger.Others[ledger.Generation] {
		other, err := readIn(dir)
		if err != nil {
			return err
		} else if other.IsUnrelatedTo(ledger.Outer) {
			continue
		}
		dir += "/" + p.Spec.Task.Folder()
		if other, err = readIn(dir); err != nil {
			return err
		}
		if found := (lockfile.LeftBehind{Dir: dir, Ledger: other.Ledger}); !found.Closed() && found.Rivals(other.Generation, p.Identities()) {
			ledger.LeftBehind = &found
			break
		}
	}
	return nil
}

// mayMean reports whether a state_dir is that folder, for some account.
func mayMean(stateDir, dir string) bool {
	if inHome, relative := strings.CutPrefix(path.Clean(stateDir), "~"); relative {
		return strings.HasSuffix(dir, inHome)
	}
	return path.Clean(stateDir) == dir
}

func describeLeftBehind(other lockfile.LeftBehind, stateDir string) string {
	evidence := "has run steps of this file"
	if other.Closed() {
		evidence = "is of this generation, and closed to this account"
	}
	return fmt.Sprintf("this host's ledger in %s %s; nothing has finished in %s, so every step would run again", other.Dir, evidence, stateDir)
}

// checkNoStepMoved refuses a host on which a pending once-step has run as that of a role, which has since given it up.
func (h *Run) checkNoStepMoved(state Reading) error {
	if h.options.AllowMoved || h.noStepMoved {
		return nil
	}
	for _, role := range h.bound.Spec.Roles {
		candidates := slices.DeleteFunc(slices.Clone(h.bound.Steps[:h.options.Through]), func(s *program.Step) bool {
			_, locked := state.Locks[s.Name]
			return locked || s.Repeatable || slices.Contains(role.Keeps, s.Name)
		})
		if len(candidates) == 0 {
			continue
		}
		other, err := h.conn.runner.ReadLedgerIn(role.StateDir)
		if err != nil {
			return err
		}
		if other.Generation != role.Generation && slices.ContainsFunc(h.bound.Spec.Roles, func(r program.Role) bool {
			return r.StateDir == role.StateDir && r.Generation == other.Generation
		}) {
			continue // the host has that other role
		}
		for _, s := range candidates {
			if other.HasBegunOnce(s.Name) {
				message := fmt.Sprintf("step %s has moved here from a file that requires this one, and has run under this host's ledger in %s", s.Name, role.StateDir)
				return h.Refuse(lockfile.Moved, &outcome.Problem{Fault: outcome.StepMoved, Step: s.Name, Message: message})
			}
		}
	}
	h.noStepMoved = true
	return nil
}
