package program

import (
	"maps"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// This file is about the secrets that a step's log may hold, and that a Masker must know before it shows that log.

func secretVarTexts(inputs Inputs) map[string]bool {
	texts := map[string]bool{}
	for _, host := range inputs.Fleet {
		for _, name := range inputs.SecretVars {
			for _, text := range value.Leaves(host.Vars[name]) {
				texts[text] = true
			}
		}
	}
	return texts
}

// secrecyOf returns what tells the secret texts that a step's templates can read, or nil if there are none.
func (b *Binding) secrecyOf(s *Step) func(text string) bool {
	own, vars := slices.AppendSeq(b.secretLets(s), maps.Values(b.secretsOf(s))), b.hostFor(s).Vars
	for _, name := range b.inputs.SecretVars {
		own = append(own, value.Leaves(vars[name])...)
	}
	for name := range s.templateVars {
		for _, text := range value.Leaves(vars[name]) {
			if b.inputs.HoldsSecret != nil && b.inputs.HoldsSecret(text) {
				own = append(own, text)
			}
		}
	}
	if len(own)+len(b.secretVarTexts) == 0 {
		return nil
	}
	isOwn := map[string]bool{}
	for _, text := range own {
		isOwn[text] = true
	}
	return func(text string) bool { return isOwn[text] || b.secretVarTexts[text] }
}

// secretLets returns the texts within those of a step's Let that are known, and were made of a secret fact or var.
func (b *Binding) secretLets(s *Step) (texts []string) {
	for _, let := range s.Lets {
		if let.Secret || !b.inputs.NoSecrets && b.readsSecretVar(s, let) {
			texts = append(texts, value.Leaves(b.choices[s].Vars[let.Name])...)
		}
	}
	return texts
}

// learn has texts masked from now on, and returns their marks. It leaves out those that are too short for that.
func (b *Binding) learn(texts []string) (marks []mask.Mark) {
	for _, text := range texts {
		if len(text) >= mask.Shortest && b.inputs.OnSecret != nil {
			b.inputs.OnSecret(text)
			marks = append(marks, mask.MarkOf(text))
		}
	}
	return marks
}

// marks returns those of all the secrets that a step is given, and of what is made of them. It has those of the host's
// other steps too, since a step may print a file that another has written. A mark lets a guess be checked, so the host gets none of a secret that it is not given.
func (b *Binding) marks(s *Step, locks map[string]lockfile.Lock) []mask.Mark {
	var marks []mask.Mark
	texts := slices.Concat(b.secretLets(s), b.ownSecretVars()) // every step has those vars, whatever it names
	for _, step := range b.withSecrets {
		marks = append(marks, b.choices[step].secretMarks...)
		lock, locked := locks[step.Name]
		if hasRun := locked && !lock.Skipped && !lock.Elsewhere; hasRun || b.WouldRun(step) {
			marks = append(marks, b.MarksOf(step.allSecrets())...)
		}
	}
	marks = slices.Concat(marks, b.learn(texts), b.derived[s])
	slices.Sort(marks)
	return slices.Compact(marks)
}

// givenMarks returns those of a step's own secrets and secret lets, and of the secret vars among those that it names.
func (b *Binding) givenMarks(s *Step, named map[string]KeptValue) []mask.Mark {
	texts := b.secretLets(s)
	for _, name := range b.inputs.SecretVars {
		if named[name].Secret {
			texts = append(texts, value.Leaves(b.Host.Vars[name])...)
		}
	}
	return slices.Concat(b.MarksOf(s.allSecrets()), b.learn(texts))
}

// MarksOf returns those of the named secrets, as far as they have been read.
func (b *Binding) MarksOf(names []string) (marks []mask.Mark) {
	for _, name := range names {
		if secret, given := b.secret(name); given {
			marks = append(marks, mask.MarkOf(secret.Exact))
		}
	}
	return marks
}

// SecretStep is one that may give a host secrets.
type SecretStep struct {
	runner.StepName
	// Secrets names those that it lists or installs.
	Secrets []string
}

// InputMarks returns what a Masker that knows today's secrets can vouch for, in the logs of releases that kept no marks.
func (b *Binding) InputMarks() []mask.Mark {
	return lists.Map(b.Wanted(), func(step lockfile.Step) mask.Mark { return mask.Mark(Abridge(step.Inputs)) })
}

// ListsSecrets reports whether the file's step of that name lists or installs a secret.
func (b *Binding) ListsSecrets(step string) bool {
	return b.inputs.ListsSecrets != nil && b.inputs.ListsSecrets(step)
}

// FileHasSecrets is Inputs.FileHasSecrets.
func (b *Binding) FileHasSecrets() bool { return b.inputs.FileHasSecrets }

// HasSecretVars reports whether the host has a secret var that is long enough to be masked.
func (b *Binding) HasSecretVars() bool {
	return slices.ContainsFunc(b.ownSecretVars(), func(text string) bool { return len(text) >= mask.Shortest })
}

func (b *Binding) ownSecretVars() (texts []string) {
	for _, name := range b.inputs.SecretVars {
		texts = append(texts, value.Leaves(b.Host.Vars[name])...)
	}
	return texts
}

// HadSecrets reports whether the manifest's attempt was given a secret, or named a var that held one.
func (m Manifest) HadSecrets() bool {
	return len(m.Secrets) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(m.Vars)), func(v KeptValue) bool { return v.Secret })
}
