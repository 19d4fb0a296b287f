package program

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/param"
)

// secret returns the host's own value of a secret, or else everyone's.
func (b *Binding) secret(name string) (secret value.Secret, given bool) {
	if secret, given = b.inputs.HostSecrets[b.Host.Name][name]; !given {
		secret, given = b.inputs.Secrets[name]
	}
	return secret, given
}

// NamesSecrets reports whether the step lists or installs a secret.
func (s *Step) NamesSecrets() bool { return len(s.allSecrets()) > 0 }

// allSecrets names those that the step lists, and those that it installs.
func (s *Step) allSecrets() []string { return slices.Concat(s.Secrets, s.fileSecrets) }

func (b *Binding) checkSecrets(s *Step) error {
	for _, name := range s.allSecrets() {
		if _, given := b.secret(name); !given && !b.inputs.NoSecrets {
			return &SpecError{s.Name, -1, fmt.Errorf("there is no secret %s", name)}
		}
	}
	return nil
}

func (b *Binding) secretsOf(s *Step) map[string]string {
	secrets := map[string]string{}
	for _, name := range s.Secrets {
		secret, _ := b.secret(name)
		secrets[name] = secret.Text
	}
	return secrets
}

func (b *binder) withoutSecretVars(host inventory.Host) inventory.Host {
	return withoutVars(host, b.inputs.SecretVars)
}

func withoutVars(host inventory.Host, names []string) inventory.Host {
	host.Vars = maps.Clone(host.Vars)
	for _, name := range names {
		delete(host.Vars, name)
	}
	return host
}

// HasSecrets reports whether a step is given secrets, or has a file that holds one.
func (b *Binding) HasSecrets(s *Step) bool {
	return s.GivenSecrets() || b.letReadsSecretVar(s) || slices.ContainsFunc(b.Uploads(s), func(u *Upload) bool { return b.HoldsSecret(s, u) })
}

// HoldsSecret reports whether a file must be taken to: it contains one, or is a template of a step that is given some.
func (b *Binding) HoldsSecret(s *Step, u *Upload) bool {
	if u.Template && (s.GivenSecrets() || b.letReadsSecretVar(s)) {
		return true
	}
	return (u.Secret != "" || len(b.inputs.SecretVars) > 0) && b.ContainsSecret(s, u)
}

// ContainsSecret reports whether a file is a secret, or comes out otherwise without the secrets, however it reads or encodes them.
func (b *Binding) ContainsSecret(s *Step, u *Upload) bool {
	if !u.Template || u.Secret != "" {
		return u.Template
	}
	public, err := cmp.Or(b.publicRenderer, b.renderer).render(u, b.withoutSecrets(s), nil, nil)
	return err != nil || public.Hash != b.rendered[u].Hash
}

// withoutSecrets is hostFor, less the vars and lets that are secret.
func (b *Binding) withoutSecrets(s *Step) inventory.Host {
	host := b.withoutSecretVars(b.hostFor(s))
	for _, let := range s.Lets {
		if b.isSecretVar(s, let.Name) {
			delete(host.Vars, let.Name)
		}
	}
	return host
}

// isSecretVar reports whether a var is one of Inputs.SecretVars, a param that is a secret, or a Let that is made of one.
func (b *binder) isSecretVar(s *Step, name string) bool {
	return slices.Contains(b.inputs.SecretVars, name) || slices.Contains(s.Secrets, name) && slices.Contains(param.Names(s.Params), name) ||
		slices.ContainsFunc(s.Lets, func(let Expression) bool { return let.Name == name && (let.Secret || b.readsSecretVar(s, let)) })
}

// checkBytes refuses a file that is meant to be a secret's bytes, and is not: a key without its last newline does not load.
func (b *Binding) checkBytes(s *Step, u *Upload, rendered []byte) error {
	for _, name := range s.Secrets {
		secret, _ := b.secret(name)
		if secret.Text != secret.Exact && string(rendered) == secret.Text && (strings.Contains(secret.Text, "\n") || !utf8.ValidString(secret.Text)) {
			return value.Unfit("%s is only the secret %s, less its last newline, which a template does not get; for its exact bytes, write: { secret = %[2]q, dest = %[3]q }", u.Path, name, u.Dest)
		}
	}
	return nil
}

func (b *binder) letReadsSecretVar(s *Step) bool {
	return slices.ContainsFunc(s.Lets, func(let Expression) bool { return b.readsSecretVar(s, let) })
}

func (b *binder) readsSecretVar(s *Step, e Expression) bool {
	source := cmp.Or(s.Let[e.Name], s.When)
	return slices.ContainsFunc(b.inputs.SecretVars, func(name string) bool { return shellvar.Mentions(source, name) })
}

// isSecret reports whether one of a step's vars must be neither kept nor shown.
func (b *Binding) isSecret(s *Step, name, text string) bool {
	if slices.Contains(b.inputs.SecretVars, name) || slices.Contains(b.inputs.MaybeSecretVars, name) || b.inputs.HoldsSecret != nil && b.inputs.HoldsSecret(text) {
		return true
	}
	for _, secret := range b.secretsOf(s) {
		if secret != "" && strings.Contains(text, secret) {
			return true
		}
	}
	return slices.ContainsFunc(s.Lets, func(let Expression) bool { return let.Name == name && b.letMayBeSecret(s, let) })
}

// letMayBeSecret goes by what a let reads, since no mask finds what it makes of that.
func (b *Binding) letMayBeSecret(s *Step, let Expression) bool {
	// Any fact may print a secret.
	return let.Secret || b.inputs.NoSecrets && let.NeedsLogin ||
		slices.ContainsFunc(slices.Concat(b.inputs.SecretVars, b.inputs.MaybeSecretVars), func(name string) bool { return shellvar.Mentions(s.Let[let.Name], name) })
}

// WithoutSecrets reports whether this is a plan that does without them.
func (b *Binding) WithoutSecrets() bool { return b.inputs.NoSecrets }

func (b *Binding) lacksSecrets(s *Step) bool {
	return b.inputs.NoSecrets && len(s.Secrets)+len(s.fileSecrets) > 0
}

// ReadsMaybeSecretVar reports whether a file is a template that names one of Inputs.MaybeSecretVars.
func (b *Binding) ReadsMaybeSecretVar(s *Step, u *Upload) bool {
	return u.Template && slices.ContainsFunc(b.inputs.MaybeSecretVars, func(name string) bool { return u.parsed.Vars[name] || shellvar.Mentions(s.Files[u.entry].Each, name) })
}

// ShownLets returns the values of a step's Let that are known, with the secret ones masked, and those of facts quoted.
func (b *Binding) ShownLets(s *Step) inventory.Vars {
	shown := maps.Clone(b.choices[s].Vars)
	for _, let := range s.Lets {
		if result, known := shown[let.Name]; b.HidesValue(s, let.Name) {
			delete(shown, let.Name)
		} else if known && b.letMayBeSecret(s, let) {
			shown[let.Name] = mask.Masked
		} else if known && let.NeedsLogin {
			shown[let.Name] = mask.QuoteValue(result)
		}
	}
	return shown
}
