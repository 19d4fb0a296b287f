package fleet

import (
	"context"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
)

// secrecy is what an operation needs of the secrets.
type secrecy int

const (
	secretsToMask secrecy = iota // a host may print one; but one that is missing stops nothing
	allSecrets
	noSecrets
)

// lastStep returns the step at which an operation stops, or "".
func lastStep(operation Operation) string {
	if partial, ok := operation.(interface{ lastStep() string }); ok {
		return partial.lastStep()
	}
	return ""
}

// forgoesSecrets reports whether an operation does without secrets that the file, or one that it requires, has.
func (f *File) forgoesSecrets(operation Operation) bool {
	return operation.secrecy() == noSecrets && slices.ContainsFunc(slices.Concat(f.config.Required, []*config.File{f.config}), func(file *config.File) bool {
		return len(file.SecretNames())+len(secrets.Facts(file.Facts)) > 0
	})
}

// readSecrets reads those of the steps up to through, or of all for "". Per-host ones
// are read only for the hosts that the call has by then.
func (c *call) readSecrets(ctx context.Context, need secrecy, through string) error {
	if c.noSecrets || need == noSecrets {
		return nil
	}
	ctx, cancel := c.untilStopped(ctx)
	defer cancel()
	reading, err := c.store.Read(ctx, secrets.Request{Through: through, Vars: c.scope.Vars(), Hosts: c.hosts, Parallel: c.parallel(), OnlyToMask: need == secretsToMask})
	if err != nil {
		return err
	}
	c.secrets = reading.Values
	if reading.Missing != nil && need == allSecrets {
		return inputError(reading.Missing)
	} else if reading.Missing != nil {
		c.warn(reading.Missing.Error() + "\nsuch a secret cannot be masked, should a host print it")
	}
	return nil
}

// learnSecretVar is called only while the file is being opened.
func (f *openFile) learnSecretVar(name string, value any) {
	f.masker.AddUnlisted(value)
	if !slices.Contains(f.secretVars, name) {
		f.secretVars = append(f.secretVars, name)
	}
}

// stepInputs returns what an engine is to know of secrets and of the fleet.
func (c *call) stepInputs(through string) provision.Inputs {
	file := c.file.config
	inputs := provision.Inputs{Secrets: c.secrets.Shared, HostSecrets: c.secrets.ByHost, SecretVars: c.secretVars, NoSecrets: c.noSecrets, Names: c.found.Names}
	inputs.HoldsSecret = func(text string) bool { return c.masker.Text(text) != text }
	if c.noSecrets { // a var's source may be a secret's too, and nothing would mask it
		inputs.SecretVars = slices.Concat(c.secretVars, file.SourcedVars())
	} else if len(file.SecretsThrough(through)) < len(file.SecretNames()) {
		inputs.MaybeSecretVars = file.SourcedVars()
	}
	if c.hostPatterns == nil {
		inputs.Fleet = c.all
	}
	return inputs
}

// secretFacts returns those that the call may read.
func (c *call) secretFacts() []query.Fact {
	if c.noSecrets {
		return nil
	}
	return secrets.Facts(c.file.config.Facts)
}

// learnSecretFacts comes before hosts' text is shown. It asks the whole inventory,
// since one host may print another's secret. It is usual for a host to lack one.
func (c *call) learnSecretFacts(ctx context.Context) {
	if secret := c.secretFacts(); len(secret) > 0 {
		c.learnFromAll(ctx, secret)
	}
}

// learnSecretFactsFirst is for work that has yet to begin, and that Stop would prevent.
func (c *call) learnSecretFactsFirst(ctx context.Context) {
	ctx, cancel := c.untilStopped(ctx)
	defer cancel()
	c.learnSecretFacts(ctx)
}

// learnSecretLets is learnSecretFacts for logs. It also masks what the steps make of
// those facts, such as a part of one, as far as that can be evaluated now.
func (c *call) learnSecretLets(ctx context.Context) {
	file := c.file.config
	var lets []choose.Condition
	for _, step := range file.Provision.Steps {
		for _, source := range step.Let {
			if let, err := choose.Compile(file.FactSchema(), file.Facts, source, false); err == nil && len(secrets.Facts(let.Facts)) > 0 {
				lets = append(lets, let)
			}
		}
	}
	said := c.learnFromAll(ctx, slices.DeleteFunc(slices.Clone(file.Facts), func(fact query.Fact) bool {
		return !fact.Secret && !slices.ContainsFunc(lets, func(let choose.Condition) bool { return let.Asks(fact.Name) })
	}))
	for _, let := range lets {
		for i := range c.all {
			if value, err := let.Value(c.all, i, said); err == nil {
				c.masker.AddUnlisted(value)
			}
			if !let.Host { // it is the same for each
				break
			}
		}
	}
}

// learnFromAll returns what the whole inventory says, by name.
func (c *call) learnFromAll(ctx context.Context, facts []query.Fact) map[string]query.Answers {
	said := map[string]query.Answers{}
	var silent []string
	for _, answers := range c.masker.Gather(ctx, c.all, facts, c.secretFacts(), query.Options{Dialer: c.dialer, Parallel: c.parallel()}) {
		said[answers.Host.Name] = answers
		if answers.Err != nil {
			silent = append(silent, answers.Host.Name)
		}
	}
	if len(silent) > 0 && ctx.Err() == nil {
		c.warn(fmt.Sprintf("cannot reach %s to read the secret facts\na value that no other host has cannot be masked, should one print it", plaintext.Some(silent, 3)))
	}
	return said
}

// maskResults first learns the secret facts, if the results quote a host. If that is
// cancelled, it takes the quotations out instead.
func (c *call) maskResults(ctx context.Context, results []provision.Result) []provision.Result {
	if c.noSecrets {
		secrets.WithholdLogs(results)
	} else if quotations := secrets.Quotations(results); len(quotations) > 0 && len(c.secretFacts()) > 0 {
		c.learnSecretFacts(ctx)
		for i := 0; ctx.Err() != nil && i < len(quotations); i++ {
			*quotations[i] = "(not shown, since the secret facts have not been read)"
		}
	}
	return lists.Map(results, c.masker.Result)
}
