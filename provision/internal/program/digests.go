package program

import (
	"maps"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// Wanted returns the steps as the ledger of this host is to have them.
func (b *Binding) Wanted() []lockfile.Step {
	steps, vars := b.Identities(), b.Host.Vars.Texts()
	for i, s := range b.Steps {
		b.describe(&steps[i], s, vars)
	}
	return steps
}

// hostVar gives a step its host's name.
const hostVar = "SUB_HOST"

// NoInputs is the digest of a step that has none.
var NoInputs = lockfile.Inputs{}.Digest()

// describe fills in what is this host's own of a step, given the host's vars.
func (b *Binding) describe(described *lockfile.Step, s *Step, vars remote.Env) {
	made := b.choices[s]
	described.Skipped, described.Unknown = made.Skipped, made.Later || b.lacksSecrets(s)
	described.Unread = !b.WouldRun(s)
	if s.words[hostVar] {
		described.Host = b.Host.Name
	}
	if !b.Runs(s) {
		return
	}
	described.Inputs = NoInputs
	if inputs := b.InputsOf(s, vars); len(inputs.Secrets)+len(inputs.Rendered)+len(inputs.Vars) > 0 {
		described.Inputs = inputs.Digest()
	}
}

// InputsOf returns what a step is given, as far as that is known.
func (b *Binding) InputsOf(s *Step, vars remote.Env) lockfile.Inputs {
	made := b.choices[s]
	inputs := lockfile.Inputs{Secrets: b.secretsOf(s), Rendered: map[string]string{}, Vars: map[string]string{}}
	for name, value := range vars {
		if s.words[name] {
			inputs.Vars[name] = value
		}
	}
	b.addParamInputs(s, inputs.Vars)
	if len(made.Vars) > 0 {
		maps.Copy(inputs.Vars, made.Vars.Env())
	}
	for _, u := range b.Uploads(s) {
		if u.Template {
			inputs.Rendered[u.Dest] = b.rendered[u].Hash
		}
	}
	for _, a := range b.layoutOf(s).absent {
		if s.Files[a.entry].DestIsTemplate {
			inputs.Rendered[a.dest] = "absent"
		}
	}
	return inputs
}

// Refresh brings one of the steps that Wanted returned up to date with a choice.
func (b *Binding) Refresh(wanted *lockfile.Step, s *Step) { b.describe(wanted, s, b.Host.Vars.Texts()) }
