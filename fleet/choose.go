package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/internal/folder"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
)

// choice is Options.Limit and Options.Where, ready to be applied to hosts.
type choice struct {
	patterns   []string
	conditions []choose.Condition
}

func (f *reachedFile) readChoice() (c choice, err error) {
	if c.conditions, err = f.file.conditions(f.options.Where); err != nil {
		return c, err
	}
	c.patterns, err = f.readPatterns()
	return c, err
}

func (f *reachedFile) readPatterns() ([]string, error) {
	var from folder.Folder
	if f.file.confined {
		from.FS = f.file.config.FS
	}
	patterns, err := choose.Patterns(f.options.Limit, from, f.warn)
	if err != nil && !errors.Is(err, choose.ErrNoMatch) {
		return nil, inputError(err)
	}
	return patterns, err
}

func (f *File) conditions(sources []string) (conditions []choose.Condition, err error) {
	for _, source := range sources {
		compiled, err := choose.Compile(f.config.FactSchema(), f.config.Facts, source, true)
		if err != nil {
			return nil, badInput("%s: %w\nan expression is such as: host.vars.rack == 7 && \"web\" in host.groups", option.Where, err)
		}
		conditions = append(conditions, compiled)
	}
	return conditions, nil
}

// selection is the hosts that calls act on, and the options that would choose them again.
type selection struct {
	hosts []inventory.Host
	// dropped are those that would be among them, had a filter not found them down.
	dropped      []inventory.Host
	limit, where []string
	// passedOver are those within the limit that facts have ruled out.
	passedOver []inventory.Host
	// patterns are the items of the limit that was given.
	patterns []string
}

// choose applies the limit first, so that no condition asks a host outside it about itself.
func (c *call) choose(ctx context.Context, wanted choice) (err error) {
	c.selection = selection{limit: c.options.Limit, where: c.options.Where, patterns: wanted.patterns}
	if c.hosts, c.dropped, err = choose.Limit(c.all, c.probedOut(), wanted.patterns); err != nil {
		return limitError(err)
	}
	named := choose.Named(c.hosts, wanted.patterns)
	if i := slices.IndexFunc(c.hosts, func(host inventory.Host) bool { return host.Unmanaged && named(host.Name) }); i >= 0 {
		return badInput("%s names %s, which has manage = false, so nothing is done to it; leave it out, or use the file that manages it", option.Limit, c.hosts[i].Name)
	}
	if c.hosts = choose.Managed(c.hosts); len(c.hosts) == 0 && len(wanted.patterns) > 0 {
		return limitError(errOnlyUnmanaged)
	}
	byFacts, limited := false, slices.Clone(c.hosts)
	for _, condition := range wanted.conditions {
		asked, err := c.narrow(ctx, condition, func(host inventory.Host) inventory.Host { return host })
		if err != nil {
			return err
		}
		byFacts = byFacts || asked
	}
	if byFacts { // which a run may change
		c.limit, c.where = []string{strings.Join(choose.Names(c.hosts), ",")}, nil
		isChosen := choose.Among(c.hosts)
		c.passedOver = slices.DeleteFunc(limited, func(host inventory.Host) bool { return isChosen(host.Name) })
	}
	return nil
}

var errOnlyUnmanaged = fmt.Errorf("%w, but for some with manage = false", choose.ErrNoMatch)

func limitError(err error) error {
	if _, miswritten := errors.AsType[*inventory.PatternError](err); miswritten {
		return badInput("%s %w", option.Limit, err)
	}
	return fmt.Errorf("%s: %w", option.Limit, err)
}

// narrow keeps the hosts for which a condition holds, given how it is to see them. It reports whether that took their facts.
func (c *call) narrow(ctx context.Context, condition choose.Condition, see func(inventory.Host) inventory.Host) (byFacts bool, err error) {
	all, asked := lists.Map(c.all, see), c.hosts
	said, err := c.askFor(ctx, condition, all, lists.Map(asked, see))
	if err == nil {
		c.hosts, err = condition.Narrow(all, lists.Map(asked, see), said)
		c.dropped = condition.MayHoldFor(all, lists.Map(c.dropped, see))
	}
	if secrets.ErrorQuotes(err) {
		err = c.vouch(ctx, asked).MaskerForAll().Err(err)
	}
	if errors.Is(err, value.ErrUnfit) && !errors.Is(err, expr.ErrUnknownName) { // which is as a limit that matches nothing
		err = badInput("%s: %w", option.Where, err)
	} else if err != nil {
		err = fmt.Errorf("%s: %w", option.Where, err)
	}
	return len(said) > 0, err
}

// askFor gathers facts only where the inventory does not settle the condition.
func (c *call) askFor(ctx context.Context, condition choose.Condition, all, hosts []inventory.Host) (map[string]query.Answers, error) {
	if err := cmp.Or(condition.CheckNames(c.found.Names), c.scope.CheckNotHidden(c.found.Hosts, condition.NamesVar)); err != nil {
		return nil, err
	}
	if secret := secrets.Facts(condition.Facts); c.noSecrets && len(secret) > 0 {
		return nil, badInput("it reads the secret fact %s, which %s forbids", secret[0].Name, option.NoSecrets)
	}
	said, isOpen := map[string]query.Answers{}, choose.Among(condition.ToAsk(all, hosts))
	open := slices.DeleteFunc(slices.Clone(c.all), func(host inventory.Host) bool { return !isOpen(host.Name) })
	if len(open) == 0 {
		return said, nil
	} else if c.options.standIns != nil {
		return nil, badInput("it reads a fact, and this command asks no host; choose by names, vars or groups")
	} else if err := c.readSecrets(ctx, secretsToMask, lastStep(c.options.For)); err != nil {
		return nil, err
	}
	for _, answers := range c.gather(ctx, open, condition.Facts, query.Options{}) {
		said[answers.Host.Name] = answers
	}
	return said, ctx.Err()
}

// addDropped tells an engine of the known hosts that filters have dropped, if a rollout or a step needs that.
func (c *call) addDropped(options *provision.Options) (err error) {
	spec, root := c.file.config.Provision, c.root()
	if spec.Rollout == nil && options.Batches == nil && !slices.ContainsFunc(spec.Steps, func(step provision.StepSpec) bool { return step.Fleet || step.Parallel > 0 }) {
		return nil
	}
	present := choose.Among(c.all)
	own := slices.DeleteFunc(slices.Clone(c.found.ProbedOut), func(out inventory.ProbedOut) bool { return present(out.Name) })
	if options.Dropped, err = choose.WithKnownKeys(c.dialer, own); err != nil {
		return err
	}
	chosen := choose.Among(c.dropped)
	options.DroppedFromRun, err = choose.WithKnownKeys(root.dialer, slices.DeleteFunc(slices.Clone(root.found.ProbedOut), func(out inventory.ProbedOut) bool { return !chosen(out.Name) }))
	return err
}

// knownDropped leaves out those whose key is unknown, which may be the empty addresses of a sweep.
func (c *call) knownDropped() []inventory.ProbedOut {
	isChosen := choose.Among(c.dropped)
	chosen := slices.DeleteFunc(slices.Clone(c.found.ProbedOut), func(out inventory.ProbedOut) bool { return !isChosen(out.Name) })
	known, _ := choose.WithKnownKeys(c.dialer, chosen) // a login reports a known_hosts that cannot be read
	return known
}

// probedOut returns the hosts that a filter has found down, with all their vars.
func (f *openFile) probedOut() []inventory.Host {
	return f.scope.Apply(lists.Map(f.found.ProbedOut, func(out inventory.ProbedOut) inventory.Host { return out.Host }))
}

// choose applies the limit and the conditions to servers, so that every file acts on the same ones.
func (f *Fleets) choose(ctx context.Context, patterns []string) error {
	chosen, err := estate.Limit(related(f.members), patterns)
	if err != nil {
		return limitError(err)
	}
	f.keep(chosen)
	if len(patterns) > 0 && len(f.Names()) == 0 {
		return limitError(errOnlyUnmanaged)
	}
	byFacts := false
	for _, source := range f.options.Where {
		verdict, err := estate.Where(ctx, related(f.members), func(m *estate.Member) estate.Judge { return whereJudge{f.member(m.Config)} }, f.servers, source)
		if unjudged, is := errors.AsType[estate.UnjudgedError](err); is {
			return inputError(unjudged)
		} else if err != nil {
			return err
		}
		f.keep(verdict.Servers)
		if len(f.Names()) == 0 {
			return fmt.Errorf("%s: %w %s", option.Where, choose.ErrNoMatch, strings.TrimSpace(source))
		}
		byFacts = byFacts || verdict.ByFacts
	}
	if byFacts { // which a run may change
		f.limit, f.where = []string{strings.Join(f.Names(), ",")}, nil
	}
	for _, m := range f.members { // by itself, a file may know none of the estate's names
		if len(m.chosen.hosts) < len(choose.Managed(m.file.all)) {
			m.chosen.limit = []string{strings.Join(choose.Names(m.chosen.hosts), ",")}
		}
	}
	return nil
}

func (f *Fleets) keep(servers map[estate.Server]bool) {
	f.servers = servers
	for _, m := range f.members {
		m.chosen = selection{hosts: m.Among(choose.Managed(m.file.all), servers), dropped: m.Among(m.file.probedOut(), servers)}
	}
}

// whereJudge implements estate.Judge, which documents its methods.
type whereJudge struct{ *member }

func (j whereJudge) Inventory() (up, down []inventory.Host) { return j.file.all, j.file.probedOut() }

func (j whereJudge) Unfit(condition string) error {
	_, err := j.file.file.conditions([]string{condition})
	return err
}

func (j whereJudge) Narrow(ctx context.Context, condition string, up, down []inventory.Host, see func(inventory.Host) inventory.Host) (kept []inventory.Host, byFacts bool, err error) {
	compiled, err := j.file.file.conditions([]string{condition})
	if err != nil {
		return nil, false, err
	}
	c := j.newCall(j.fleets.options.For)
	c.hosts, c.dropped = up, down
	byFacts, err = c.narrow(ctx, compiled[0], see)
	return slices.Concat(c.hosts, c.dropped), byFacts, err
}
