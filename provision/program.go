package provision

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// Program is a Spec whose files have been read, summed and parsed.
type Program struct {
	spec  Spec
	steps []*step
}

type step struct {
	Step
	checksum string
	uploads  []*upload
	folders  []hostFolder
	local    folder.Folder
	words    map[string]bool // in the script, for the vars that it may read
}

// Compile reads a spec's local files. It runs nothing. A mistake in a step is
// a *SpecError.
func Compile(spec Spec) (*Program, error) {
	if !lockfile.ValidName(spec.Generation) {
		return nil, fmt.Errorf("%q cannot be the name of a generation", spec.Generation)
	}
	spec.StateDir = cmp.Or(strings.TrimRight(spec.StateDir, "/"), lockfile.DefaultDir)
	if !strings.HasPrefix(spec.StateDir, "/") && !strings.HasPrefix(spec.StateDir, "~/") {
		return nil, fmt.Errorf("the ledger's folder %q starts with neither / nor ~/", spec.StateDir)
	}
	spec.RebootCommand = cmp.Or(spec.RebootCommand, "reboot")
	spec.RebootTimeout = cmp.Or(spec.RebootTimeout, 10*time.Minute)

	program := &Program{spec: spec}
	names := map[string]bool{}
	for _, given := range spec.Steps {
		if folded := strings.ToLower(given.Name); !lockfile.ValidName(given.Name) || names[folded] {
			return nil, &SpecError{given.Name, -1, errors.New("the name is taken, or cannot be a file's")}
		}
		names[strings.ToLower(given.Name)] = true
		compiled, err := compileStep(given, folder.Folder{Dir: spec.Dir, FS: spec.FS})
		if err != nil {
			return nil, err
		}
		program.steps = append(program.steps, compiled)
	}
	return program, program.checkDestinations()
}

func compileStep(given Step, local folder.Folder) (*step, error) {
	s := &step{Step: given, local: local, words: map[string]bool{}}
	s.Script = lockfile.Normalize(given.Script)
	isSeparator := func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}
	for word := range strings.FieldsFuncSeq(s.Script, isSeparator) {
		s.words[word] = true
	}
	for i, file := range given.Files {
		if err := s.addFile(i, file); err != nil {
			return nil, &SpecError{s.Name, i, err}
		}
	}
	files := make([]lockfile.File, len(s.uploads))
	for i, upload := range s.uploads {
		files[i] = upload.File
	}
	s.checksum = lockfile.Checksum(s.Script, strings.Join(s.Shell, " "), files)
	return s, nil
}

// checkDestinations refuses two writers of one file where they would undo each
// other's work on every run.
func (p *Program) checkDestinations() error {
	writers := map[string]*step{}
	for _, s := range p.steps {
		for _, upload := range s.uploads {
			if other := writers[upload.Dest]; other == s {
				return &SpecError{s.Name, upload.index, fmt.Errorf("two files go to %s", upload.Dest)}
			} else if other != nil && other.Repeatable && s.Repeatable {
				return &SpecError{s.Name, upload.index, fmt.Errorf("the repeatable step %s writes %s too", other.Name, upload.Dest)}
			} else if other == nil || !other.Repeatable {
				writers[upload.Dest] = s
			}
		}
	}
	return nil
}

// Steps returns the steps' names, kinds and checksums, in order.
func (p *Program) Steps() []lockfile.Step {
	steps := make([]lockfile.Step, len(p.steps))
	for i, s := range p.steps {
		steps[i] = lockfile.Step{Name: s.Name, Checksum: s.checksum, Repeatable: s.Repeatable, Reboot: s.Reboot, Accepts: s.Accepts}
	}
	return steps
}

func (p *Program) index(name string) int {
	return slices.IndexFunc(p.steps, func(s *step) bool { return s.Name == name })
}

// Through returns how many steps there are up to and including the named one;
// for "", all of them.
func (p *Program) Through(name string) (int, error) {
	if name == "" {
		return len(p.steps), nil
	}
	if index := p.index(name); index >= 0 {
		return index + 1, nil
	}
	var names []string
	for _, s := range p.steps {
		names = append(names, s.Name)
	}
	return 0, fmt.Errorf("there is no step %q%s", name, suggest.Hint(name, names))
}

// command returns the shell words that start the step's script. A #! line is
// followed by hand, since the ledger may be mounted noexec.
func (s *step) command() string {
	interpreter := "$strict"
	if len(s.Shell) > 0 {
		interpreter = remote.Quote(s.Shell...)
	} else if line, ok := strings.CutPrefix(s.Script, "#!"); ok {
		line, _, _ = strings.Cut(line, "\n")
		if words := strings.Fields(line); len(words) > 0 {
			interpreter = remote.Quote(words...)
		}
	}
	command := interpreter + ` "$ledger/scripts/` + s.Name + `"`
	if len(s.Files) > 0 {
		return `/bin/sh "$scratch/install" ` + command
	}
	return command
}
