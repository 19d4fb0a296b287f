package fleet

import (
	"context"
	"maps"
	"slices"
)

// secrecy is what an operation needs of the secrets.
type secrecy int

const (
	secretsToMask secrecy = iota // a host may print one; but one that is missing stops nothing
	allSecrets
	noSecrets
)

// secretStore holds the secrets from when an operation first needs them.
type secretStore struct {
	turn    chan struct{} // a lock that a cancelled call need not wait for
	values  map[string]string
	missing error
	warned  bool
}

func (f *Fleet) readSecrets(ctx context.Context, need secrecy) (map[string]string, error) {
	if f.noSecrets || need == noSecrets {
		return map[string]string{}, nil
	}
	ctx, cancel := f.untilStopped(ctx)
	defer cancel()
	store := f.secrets
	select {
	case store.turn <- struct{}{}:
		defer func() { <-store.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if store.values == nil || store.missing != nil && need == allSecrets {
		values, missing := f.file.config.Secrets(ctx, f.scope.Vars(), f.options.Secrets)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		store.values, store.missing = values, missing
		f.masking.Add(slices.Collect(maps.Values(values))...)
		f.warnOfUnfitVariables(values)
	}
	if store.missing != nil && need == allSecrets {
		return nil, inputError(store.missing)
	} else if store.missing != nil && !store.warned {
		store.warned = true
		f.warn(store.missing.Error() + "\nsuch a secret cannot be masked, should a host print it")
	}
	return store.values, nil
}

// learnSecretVar is called only during Open.
func (f *Fleet) learnSecretVar(name string, value any) {
	f.masking.addUnlisted(value)
	if !slices.Contains(f.secretVars, name) {
		f.secretVars = append(f.secretVars, name)
	}
}
