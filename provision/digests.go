package provision

import (
	"maps"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// history returns the steps, each with the digest of its inputs for this host.
func (b *binding) history() []lockfile.Step {
	steps, vars := b.Steps(), b.host.Vars.Env()
	for i, s := range b.steps {
		b.describe(&steps[i], s, vars)
	}
	return steps
}

var noInputs = lockfile.Inputs{}.Digest()

// describe fills in what is this host's own of a step, given the host's vars.
func (b *binding) describe(described *lockfile.Step, s *step, vars remote.Env) {
	made := b.choices[s]
	described.Skipped, described.Unknown = made.skipped, made.later || b.lacksSecrets(s)
	if s.words[hostVar] {
		described.Host = b.host.Name
	}
	if !b.runs(s) {
		return
	}
	described.Inputs = noInputs
	if inputs := b.inputsOf(s, vars); len(inputs.Secrets)+len(inputs.Rendered)+len(inputs.Vars) > 0 {
		described.Inputs = inputs.Digest()
	}
}

// inputsOf returns what a step is given, as far as that is known.
func (b *binding) inputsOf(s *step, vars remote.Env) lockfile.Inputs {
	made := b.choices[s]
	inputs := lockfile.Inputs{Secrets: b.secretsOf(s), Rendered: map[string]string{}, Vars: map[string]string{}}
	for name, value := range vars {
		if s.words[name] {
			inputs.Vars[name] = value
		}
	}
	if len(made.vars) > 0 {
		maps.Copy(inputs.Vars, made.vars.Env())
	}
	for _, u := range s.uploads {
		if u.template != nil {
			inputs.Rendered[u.Dest] = b.rendered[u].hash
		}
	}
	return inputs
}
