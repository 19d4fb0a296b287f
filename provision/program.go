package provision

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// Program is a Spec whose files have been read, summed and parsed. It is safe
// for concurrent use.
type Program struct {
	spec  Spec
	steps []*step
	// vocabulary is nil unless coordinated: some step is decided late, or has places.
	vocabulary  *vocabulary
	coordinated bool
	// writers holds a step for each destination: the repeatable one, if any writes it.
	writers map[string]*step
}

type step struct {
	Step
	expressions
	checksum string
	uploads  []*upload
	folders  []runner.Folder
	roots    []root
	absent   []absence
	local    folder.Folder
	words    map[string]bool // in the script or in Vars, for the vars that it may read
	// templateVars are those that its templates name.
	templateVars map[string]bool
}

// Compile checks a spec, and reads its local files. It runs nothing. A mistake in a step is
// a *SpecError.
func Compile(spec Spec) (*Program, error) {
	if err := spec.check(); err != nil {
		return nil, err
	}
	spec.StateDir = cmp.Or(strings.TrimRight(spec.StateDir, "/"), lockfile.DefaultDir)
	spec.RebootCommand = cmp.Or(spec.RebootCommand, "reboot")
	spec.RebootTimeout = cmp.Or(spec.RebootTimeout, 10*time.Minute)

	program := &Program{spec: spec}
	for _, given := range spec.Steps {
		if !program.coordinated && (given.When != "" || len(given.Let) > 0 || given.Fleet || given.Parallel > 0) {
			program.vocabulary, program.coordinated = newVocabulary(spec.Facts), true
		}
		compiled, err := program.compileStep(given)
		if err != nil {
			return nil, err
		}
		program.steps = append(program.steps, compiled)
	}
	return program, cmp.Or(program.checkDestinations(), program.checkAbsences())
}

func (p *Program) compileStep(given Step) (s *step, err error) {
	s = &step{Step: given, local: folder.Folder{Dir: p.spec.Dir, FS: p.spec.FS}, words: map[string]bool{}}
	if s.expressions, err = p.vocabulary.compile(given); err != nil {
		return nil, &SpecError{s.Name, -1, err}
	}
	s.Script = lockfile.Normalize(given.Script)
	for word := range strings.FieldsFuncSeq(s.Script, separatesWords) {
		s.words[word] = true
	}
	for _, name := range s.Vars {
		s.words[name] = true
	}
	for i, file := range given.Files {
		if err := s.addFile(i, file); err != nil {
			return nil, &SpecError{s.Name, i, err}
		}
	}
	s.checksum, s.templateVars = s.sum(s.summedFiles(), s.allRemovals()), map[string]bool{}
	for _, u := range s.uploads {
		if u.template != nil {
			maps.Copy(s.templateVars, u.template.Vars)
		}
	}
	return s, nil
}

func (s *step) summedFiles() []lockfile.File {
	return lists.Map(s.uploads, func(u *upload) lockfile.File { return u.File })
}

func (s *step) allRemovals() lockfile.Removals { return s.removals(func(string) bool { return true }) }

func (s *step) sum(files []lockfile.File, removals lockfile.Removals) string {
	conditions := lockfile.Conditions{When: s.When, Let: s.Let, Fleet: s.Fleet}
	return conditions.Extend(removals.Extend(lockfile.Checksum(s.Script, strings.Join(s.Shell, " "), files)))
}

func (s *step) identity() lockfile.Step {
	return lockfile.Step{Name: s.Name, Checksum: s.checksum, Repeatable: s.Repeatable, Reboot: s.Reboot, Accepts: s.Accepts}
}

// checkDestinations refuses two writers of one file where they would undo each
// other's work on every run.
func (p *Program) checkDestinations() error {
	writers := map[string]*step{}
	p.writers = writers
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
	return lists.Map(p.steps, (*step).identity)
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

// interpreter returns what the step names to run its script, if it does. A #!
// line is followed by hand, since the ledger may be mounted noexec.
func (s *step) interpreter() []string {
	if line, ok := strings.CutPrefix(s.Script, "#!"); ok && len(s.Shell) == 0 {
		line, _, _ = strings.Cut(line, "\n")
		return strings.Fields(line)
	}
	return s.Shell
}
