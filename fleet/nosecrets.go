package fleet

import (
	"errors"
	"slices"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// forgoes reports whether an operation does without secrets that the file, or one that it requires, has.
func (f *File) forgoes(operation Operation) bool {
	return operation != nil && operation.secrecy() == noSecrets &&
		slices.ContainsFunc(slices.Concat(f.config.Required, []*config.File{f.config}), func(file *config.File) bool {
			return len(file.SecretNames())+len(secretOnes(file.Facts)) > 0
		})
}

// stepInputs returns what an engine is to know of secrets, besides their values.
func (f *Fleet) stepInputs(secrets map[string]string, through string) provision.Inputs {
	inputs := provision.Inputs{Secrets: secrets, HostSecrets: f.secrets.ofHosts(), SecretVars: f.secretVars, NoSecrets: f.noSecrets}
	inputs.HoldsSecret = func(text string) bool { return f.masker().Text(text) != text }
	if f.noSecrets { // a var's source may be a secret's too, and nothing would mask it
		inputs.SecretVars = slices.Concat(f.secretVars, f.file.config.SourcedVars())
	} else if file := f.file.config; len(file.SecretsThrough(through)) < len(file.SecretNames()) {
		inputs.UnvettedVars = file.SourcedVars()
	}
	return inputs
}

// withholdQuotations takes out the ends of logs, and what facts have printed.
func withholdQuotations(results []provision.Result) {
	for _, result := range results {
		if problem, ok := errors.AsType[*provision.Problem](result.Err); ok && problem.Detail != "" && result.Reason != "" && result.Reason != lockfile.Edited {
			problem.Detail = "(not shown, since the secrets have not been read)"
		}
	}
}
