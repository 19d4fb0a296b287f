package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
)

func secretOnes(facts []query.Fact) []query.Fact {
	return slices.DeleteFunc(slices.Clone(facts), func(fact query.Fact) bool { return !fact.Secret })
}

// gatherAndLearn is query.Gather, after which the hosts' secret facts are masked. Any
// fact may print one, so they are all read in the same login, and left out of the
// answers unless they were asked for.
func (f *Fleet) gatherAndLearn(ctx context.Context, hosts []inventory.Host, facts []query.Fact, options query.Options) []query.Answers {
	secret := secretOnes(f.file.config.Facts)
	if len(facts) == 0 || len(secret) == 0 || f.noSecrets {
		return query.Gather(ctx, hosts, facts, options)
	}
	unasked := slices.DeleteFunc(slices.Clone(secret), func(fact query.Fact) bool { return slices.Contains(facts, fact) })
	dropUnasked := func(answers query.Answers) {
		for _, fact := range unasked {
			delete(answers.Facts, fact.Name)
			delete(answers.Errors, fact.Name)
		}
	}
	done := options.Done
	options.Done = func(answers query.Answers) { // its maps are those that Gather returns
		for _, fact := range secret {
			f.masking.addWithin(answers.Facts[fact.Name], 1)
		}
		if dropUnasked(answers); done != nil {
			done(answers)
		}
	}
	return query.Gather(ctx, hosts, slices.Concat(facts, unasked), options)
}

// learnSecretFacts comes before hosts' text is shown. It asks the whole inventory,
// since one host may print another's secret. It is usual for a host to lack one.
func (f *Fleet) learnSecretFacts(ctx context.Context) {
	if secret := secretOnes(f.file.config.Facts); len(secret) > 0 {
		f.learnFromAll(ctx, secret)
	}
}

// learnSecretLets is learnSecretFacts for logs. It also masks what the steps make of
// those facts, such as a part of one, as far as that can be evaluated now.
func (f *Fleet) learnSecretLets(ctx context.Context) {
	var lets []condition
	for _, step := range f.file.config.Provision.Steps {
		for _, source := range step.Let {
			if let, err := f.file.compileLazy(source, false); err == nil && len(secretOnes(let.facts)) > 0 {
				lets = append(lets, let)
			}
		}
	}
	said := f.learnFromAll(ctx, slices.DeleteFunc(slices.Clone(f.file.config.Facts), func(fact query.Fact) bool {
		return !fact.Secret && !slices.ContainsFunc(lets, func(let condition) bool { return let.asks(fact.Name) })
	}))
	for _, let := range lets {
		for i := range f.all {
			if value, err := let.evaluate(f.all, i, said); err == nil {
				f.masking.addUnlisted(value)
			}
			if !let.Host { // it is the same for each
				break
			}
		}
	}
}

// learnFromAll returns what the whole inventory says, by name.
func (f *Fleet) learnFromAll(ctx context.Context, facts []query.Fact) map[string]query.Answers {
	said := map[string]query.Answers{}
	var silent []string
	for _, answers := range f.gatherAndLearn(ctx, f.all, facts, query.Options{Dialer: f.dialer, Parallel: f.parallel()}) {
		if said[answers.Host.Name] = answers; answers.Err != nil {
			silent = append(silent, answers.Host.Name)
		}
	}
	if len(silent) > 0 && ctx.Err() == nil {
		f.warn(fmt.Sprintf("cannot reach %s to read the secret facts\na value that no other host has cannot be masked, should one print it", plaintext.Some(silent, 3)))
	}
	return said
}

// learnSecretFactsFirst is for work that has yet to begin, and that Stop would prevent.
func (f *Fleet) learnSecretFactsFirst(ctx context.Context) {
	ctx, cancel := f.untilStopped(ctx)
	defer cancel()
	f.learnSecretFacts(ctx)
}

// prepareToMask learns the secret facts if the results quote a host. If it is
// cancelled, it takes the quotations out instead.
func (f *Fleet) prepareToMask(ctx context.Context, results []provision.Result) []provision.Result {
	if f.noSecrets {
		withholdQuotations(results)
		return results
	} else if len(secretOnes(f.file.config.Facts)) == 0 {
		return results
	}
	quotations := quotationsIn(results)
	if len(quotations) == 0 {
		return results
	}
	if f.learnSecretFacts(ctx); ctx.Err() != nil {
		for _, text := range quotations {
			*text = "(not shown, since the secret facts have not been read)"
		}
	}
	return results
}

// quotationsIn finds the ends of logs, the diffs, and the values of vars.
func quotationsIn(results []provision.Result) (texts []*string) {
	for _, result := range results {
		if problem, ok := errors.AsType[*provision.Problem](result.Err); ok && problem.Detail != "" {
			texts = append(texts, &problem.Detail)
		}
		for _, step := range result.Steps {
			for i, cause := range step.Causes {
				if cause.Diff != "" {
					texts = append(texts, &step.Causes[i].Diff)
				}
				texts = append(texts, slices.DeleteFunc([]*string{cause.Old, cause.New}, func(value *string) bool { return value == nil })...)
			}
			for i := range step.Files {
				if step.Files[i].Diff != "" {
					texts = append(texts, &step.Files[i].Diff)
				}
			}
		}
	}
	return texts
}
