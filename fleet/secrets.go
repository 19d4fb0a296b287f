package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/sub/sub/internal/parallel"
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
	turn   chan struct{} // a lock that a cancelled call need not wait for
	values map[string]string
	byHost atomic.Pointer[map[string]map[string]string]
	// failed holds those that could not be read only to be masked, which is tried once.
	failed map[string]bool
}

// lastStep returns the step at which an operation stops, or "".
func lastStep(operation Operation) string {
	if partial, ok := operation.(interface{ lastStep() string }); ok {
		return partial.lastStep()
	}
	return ""
}

// readSecrets reads those of the steps up to through, or of all for "". It returns the
// ones that hosts share. Per-host ones are read too, once the hosts are chosen.
func (f *Fleet) readSecrets(ctx context.Context, need secrecy, through string) (map[string]string, error) {
	if f.noSecrets || need == noSecrets {
		return map[string]string{}, nil
	}
	ctx, cancel := f.untilStopped(ctx)
	defer cancel()
	store := f.secrets
	if err := parallel.Take(ctx, store.turn); err != nil {
		return nil, err
	}
	defer func() { <-store.turn }()
	var shared, perHost []string
	for _, name := range f.file.config.SecretsThrough(through) {
		switch {
		case store.values[name] != "" || store.failed[name] && need == secretsToMask:
		case !f.isPerHost(name):
			shared = append(shared, name)
		case len(f.chosen) > 0:
			perHost = append(perHost, name)
		}
	}
	values, missing := f.file.config.Secrets(ctx, shared, f.scope.Vars(), f.options.Secrets)
	f.masking.Add(slices.Collect(maps.Values(values))...)
	if missing == nil || need == secretsToMask {
		missing = errors.Join(missing, f.readHostSecrets(ctx, perHost))
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	maps.Copy(store.values, values)
	f.warnOfUnfitVariables(values)
	if missing != nil && need == allSecrets {
		return nil, inputError(missing)
	} else if missing != nil {
		for _, name := range slices.Concat(shared, perHost) {
			store.failed[name] = true
		}
		f.warn(missing.Error() + "\nsuch a secret cannot be masked, should a host print it")
	}
	return maps.Clone(store.values), nil
}

// learnSecretVar is called only during Open.
func (f *Fleet) learnSecretVar(name string, value any) {
	f.masking.addUnlisted(value)
	if !slices.Contains(f.secretVars, name) {
		f.secretVars = append(f.secretVars, name)
	}
}
