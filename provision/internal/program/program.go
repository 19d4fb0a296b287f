package program

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/shellsyntax"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/lockfile"
)

// Program is a Spec whose files have been read, summed and parsed. It does not change.
type Program struct {
	Spec  Spec
	Steps []*Step
	// Coordinated is whether hosts may have to wait for each other: some step is decided late, or has a Parallel.
	Coordinated bool
	// Vocabulary is nil unless the program is Coordinated.
	Vocabulary *Vocabulary

	// fixedWriters is for the destinations that are no templates.
	fixedWriters map[string]*Step
	// removers are the steps that keep files absent.
	removers []*Step
	// withSecrets are the steps that list or install one, or have a Let that reads one. An exported script has none.
	withSecrets []*Step
}

// Step is a compiled StepSpec.
type Step struct {
	StepSpec
	expressions
	Checksum string

	// listed has all its Files, with each Dest as it is written. Those that are no templates are fixed, and the rest varying.
	listed, fixed layout
	varying       []*varyingEntry

	sent    []*Sent
	roots   []Root
	local   folder.Folder
	tracked func(source string) (bool, error)
	// confined is as in Spec.
	confined bool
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
	// fittings holds, by fitKey, what its Params have made of vars.
	fittings *sync.Map
}

// Compile reads a spec's local files. It runs nothing. A mistake in a step is a *SpecError.
func Compile(spec Spec) (*Program, error) {
	spec.StateDir = strings.TrimRight(spec.StateDir, "/")

	program := &Program{Spec: spec}
	for _, given := range spec.Steps {
		if !program.Coordinated && (given.When != "" || len(given.Let) > 0 || given.Fleet || given.Parallel > 0) {
			program.Vocabulary, program.Coordinated = newVocabulary(spec), true
		}
		compiled, err := program.compileStep(given)
		if err != nil {
			return nil, err
		}
		program.Steps = append(program.Steps, compiled)
		if compiled.NamesSecrets() || compiled.GivenSecrets() {
			program.withSecrets = append(program.withSecrets, compiled)
		}
	}
	return program, program.checkDestinations()
}

func (p *Program) checkDestinations() error {
	p.fixedWriters = map[string]*Step{}
	all := writers{own: p.fixedWriters}
	for _, s := range p.Steps {
		if err := all.add(s, s.fixed.uploads); err != nil {
			return err
		} else if len(s.listed.absent) > 0 {
			p.removers = append(p.removers, s)
		}
	}
	return cmp.Or(lists.Map(p.removers, func(s *Step) error { return all.checkAbsences(s, s.fixed) })...)
}

func (p *Program) compileStep(given StepSpec) (s *Step, err error) {
	s = &Step{StepSpec: given, local: folder.Folder{Dir: p.Spec.Dir, FS: p.Spec.FS}, tracked: p.Spec.Tracked, confined: p.Spec.Confined, words: map[string]bool{}, fittings: new(sync.Map)}
	if s.expressions, err = p.Vocabulary.compile(given); err != nil {
		return nil, &SpecError{s.Name, -1, err}
	}
	s.Script = lockfile.Normalize(given.Script)
	for word := range strings.FieldsFuncSeq(s.Script, separatesWords) {
		s.words[word] = !s.ProbesItself || word == hostVar // its probe notices any other var that matters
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
	s.Checksum, s.templateVars = s.sum(s.listed.uploads, anySource), map[string]bool{}
	for _, u := range s.listed.uploads {
		if u.Template {
			maps.Copy(s.templateVars, u.parsed.Vars)
		}
	}
	for _, v := range s.varying {
		maps.Copy(s.templateVars, v.dest.Vars)
		for word := range strings.FieldsFuncSeq(v.Each, separatesWords) {
			if v.each.NamesVar(word) {
				s.templateVars[word] = true
			}
		}
	}
	return s, nil
}

func anySource(string) bool { return true }

// sum returns the checksum of the step with some of its files. An entry is left out of its settings unless its source counts.
func (s *Step) sum(uploads []*Upload, counts func(source string) bool) string {
	files := lists.Map(uploads, func(u *Upload) lockfile.File { return u.File })
	conditions := lockfile.Conditions{When: s.When, Let: s.Let, Fleet: s.Fleet}
	return s.settings(counts).Extend(conditions.Extend(s.removals(counts).Extend(lockfile.Checksum(s.Script, strings.Join(s.Shell, " "), files))))
}

func (s *Step) settings(counts func(source string) bool) lockfile.Settings {
	settings := lockfile.Settings{}
	for name, given := range s.With {
		settings["with "+name] = value.Format(given)
	}
	for _, v := range s.varying {
		if key := "each " + v.Dest; v.Source == "" || counts(v.Source) { // entries may share a Dest
			settings[key] = strings.TrimSpace(settings[key] + "\n" + lockfile.Normalize(v.Each))
		}
	}
	return settings
}

// ChecksumWith returns the checksum that the step would have with another script.
func (s *Step) ChecksumWith(script string) string {
	other := *s
	other.Script = script
	return other.sum(s.listed.uploads, anySource)
}

// Identity returns what a ledger knows the step by.
func (s *Step) Identity() lockfile.Step {
	return lockfile.Step{Name: s.Name, Checksum: s.Checksum, Repeatable: s.Repeatable, Reboot: s.Reboot, Accepts: s.Accepts}
}

// Identities returns the steps' names, kinds and checksums, in order.
func (p *Program) Identities() []lockfile.Step {
	return lists.Map(p.Steps, (*Step).Identity)
}

// SourceSums identifies each local file that the steps install, by its place within its entry, its mode and its bytes.
func (p *Program) SourceSums() (sums []string) {
	for _, s := range p.Steps {
		for _, u := range s.listed.uploads {
			if entry := s.Files[u.entry]; entry.Source != "" {
				sums = append(sums, fmt.Sprintf("%s %o %s", strings.TrimPrefix(u.Path, entry.Source), u.Mode&0o111, u.Source))
			}
		}
	}
	return sums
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
