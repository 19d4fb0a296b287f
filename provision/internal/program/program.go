package program

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/shellsyntax"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// Program is a Spec whose files have been read, summed and parsed. It does not change.
type Program struct {
	Spec  Spec
	Steps []*Step
	// Coordinated is whether hosts may have to wait for each other: some step is decided late, or has a Parallel.
	Coordinated bool
	// Vocabulary is nil unless the program is Coordinated.
	Vocabulary *Vocabulary
	// Writers holds a step for each destination: the repeatable one, if any writes it.
	Writers map[string]*Step
}

// Step is a compiled StepSpec.
type Step struct {
	StepSpec
	expressions
	Checksum string
	// Uploads are the plain files that its Files come to.
	Uploads []*Upload

	sent    []*Sent
	folders []runner.Folder
	roots   []Root
	absent  []absence
	local   folder.Folder
	tracked func(source string) (bool, error)
	// namesOnly has its files listed, and not read.
	namesOnly bool
	// words are those of its script and its Vars, and so the vars that it may read.
	words map[string]bool
	// fileSecrets are the secrets that its files are. Its script and templates get only those that it lists.
	fileSecrets []string
	// shellVars are the variables that its script, probe and validates plainly read, but for its own Let.
	shellVars []string
	// templateVars are the vars that its templates name.
	templateVars map[string]bool
}

// Compile reads a spec's local files. It runs nothing. A mistake in a step is a *SpecError.
func Compile(spec Spec) (*Program, error) {
	spec.StateDir = strings.TrimRight(spec.StateDir, "/")

	program := &Program{Spec: spec}
	for _, given := range spec.Steps {
		if !program.Coordinated && (given.When != "" || len(given.Let) > 0 || given.Fleet || given.Parallel > 0) {
			program.Vocabulary, program.Coordinated = newVocabulary(spec.Facts), true
		}
		compiled, err := program.compileStep(given)
		if err != nil {
			return nil, err
		}
		program.Steps = append(program.Steps, compiled)
	}
	return program, cmp.Or(program.checkDestinations(), program.checkAbsences())
}

func (p *Program) compileStep(given StepSpec) (s *Step, err error) {
	s = &Step{StepSpec: given, local: folder.Folder{Dir: p.Spec.Dir, FS: p.Spec.FS}, tracked: p.Spec.Tracked, words: map[string]bool{}}
	if s.expressions, err = p.Vocabulary.compile(given); err != nil {
		return nil, &SpecError{s.Name, -1, err}
	}
	s.Script = lockfile.Normalize(given.Script)
	for word := range strings.FieldsFuncSeq(s.Script, separatesWords) {
		s.words[word] = true
	}
	for _, name := range s.Vars {
		s.words[name] = true
	}
	s.shellVars = shellVarsOf(given)
	for i, file := range given.Files {
		if err := s.addFile(i, file); err != nil {
			return nil, &SpecError{s.Name, i, err}
		}
	}
	s.Checksum, s.templateVars = s.sum(s.summedFiles(), s.allRemovals()), map[string]bool{}
	for _, u := range s.Uploads {
		if u.Template {
			maps.Copy(s.templateVars, u.parsed.Vars)
		}
	}
	return s, nil
}

func (s *Step) summedFiles() []lockfile.File {
	return lists.Map(s.Uploads, func(u *Upload) lockfile.File { return u.File })
}

func (s *Step) allRemovals() lockfile.Removals { return s.removals(func(string) bool { return true }) }

func (s *Step) sum(files []lockfile.File, removals lockfile.Removals) string {
	conditions := lockfile.Conditions{When: s.When, Let: s.Let, Fleet: s.Fleet}
	return conditions.Extend(removals.Extend(lockfile.Checksum(s.Script, strings.Join(s.Shell, " "), files)))
}

// ChecksumWith returns the checksum that the step would have with another script.
func (s *Step) ChecksumWith(script string) string {
	other := *s
	other.Script = script
	return other.sum(s.summedFiles(), s.allRemovals())
}

// Identity returns what a ledger knows the step by.
func (s *Step) Identity() lockfile.Step {
	return lockfile.Step{Name: s.Name, Checksum: s.Checksum, Repeatable: s.Repeatable, Reboot: s.Reboot, Accepts: s.Accepts}
}

// checkDestinations refuses two writers of one file where they would undo each
// other's work on every run.
func (p *Program) checkDestinations() error {
	writers := map[string]*Step{}
	p.Writers = writers
	for _, s := range p.Steps {
		for _, upload := range s.Uploads {
			if other := writers[upload.Dest]; other == s {
				return &SpecError{s.Name, upload.entry, fmt.Errorf("two files go to %s", upload.Dest)}
			} else if other != nil && other.Repeatable && s.Repeatable {
				return &SpecError{s.Name, upload.entry, fmt.Errorf("the repeatable step %s writes %s too", other.Name, upload.Dest)}
			} else if other == nil || !other.Repeatable {
				writers[upload.Dest] = s
			}
		}
	}
	return nil
}

// Identities returns the steps' names, kinds and checksums, in order.
func (p *Program) Identities() []lockfile.Step {
	return lists.Map(p.Steps, (*Step).Identity)
}

// IndexOf returns the index of a step, or -1 if the program has none of that name.
func (p *Program) IndexOf(name string) int {
	return slices.IndexFunc(p.Steps, func(s *Step) bool { return s.Name == name })
}

// Through returns how many steps there are up to and including the named one;
// for "", all of them.
func (p *Program) Through(name string) (int, error) {
	if name == "" {
		return len(p.Steps), nil
	}
	if index := p.IndexOf(name); index >= 0 {
		return index + 1, nil
	}
	var names []string
	for _, s := range p.Steps {
		names = append(names, s.Name)
	}
	return 0, fmt.Errorf("there is no step %q%s", name, suggest.Hint(name, names))
}

// interpreter returns what the step names to run its script, if it does. A #!
// line is followed by hand, since the ledger may be mounted noexec.
func (s *Step) interpreter() []string {
	named := shellsyntax.InterpreterOf(s.Script, s.Shell).ForFile()
	if s.Tolerant {
		return named
	}
	return named.WithErrexit()
}
