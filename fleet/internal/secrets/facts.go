package secrets

import (
	"context"
	"slices"

	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
)

// Facts returns those of the facts that are secret.
func Facts(all []query.Fact) []query.Fact {
	return slices.DeleteFunc(slices.Clone(all), func(fact query.Fact) bool { return !fact.Secret })
}

// Gather is query.Gather, after which the hosts' secret facts are masked. Any
// fact may print one, so they are all read in the same login, and left out of the
// answers unless they were asked for.
func (m Masker) Gather(ctx context.Context, hosts []inventory.Host, facts, secret []query.Fact, options query.Options) []query.Answers {
	if len(facts) == 0 || len(secret) == 0 {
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
			m.Add(value.Leaves(answers.Facts[fact.Name])...)
		}
		dropUnasked(answers)
		if done != nil {
			done(answers)
		}
	}
	return query.Gather(ctx, hosts, slices.Concat(facts, unasked), options)
}
