package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
)

// QueryOptions says which facts Query gathers.
type QueryOptions struct {
	// Names, if empty, is every fact.
	Names []string
	// Reveal gives the facts as the hosts did, secret ones too. Errors are still masked.
	Reveal bool
}

func (QueryOptions) secrecy() secrecy { return secretsToMask }

func (o QueryOptions) check(f *openFile) error {
	known := f.file.Facts()
	for _, name := range o.Names {
		if !slices.Contains(known, name) {
			return badInput("there is no fact %q%s", name, suggest.Hint(name, known))
		}
	}
	return nil
}

// QueryReport is what the hosts answered.
type QueryReport struct {
	// Facts names those that were asked for.
	Facts []string
	Hosts []Answers

	hints hints.Writer
}

// Answers is what one host said.
type Answers struct {
	Host string
	// Generation is empty on a blank host, and if Errors has "gen".
	Generation string
	// Facts holds a value of its query.Type for each fact that is not in Errors.
	// A secret fact is "***", and a number that shows a secret becomes a masked string.
	Facts  map[string]any
	Errors map[string]error
	// Err is why the host did not answer at all.
	Err error
}

// Query gathers facts from the hosts. It writes nothing there.
func (f *Fleet) Query(ctx context.Context, options QueryOptions) (*QueryReport, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*QueryReport, error) {
		ctx, cancel := c.untilStopped(ctx)
		defer cancel()
		names := slices.Clone(options.Names)
		if len(names) == 0 {
			names = c.file.Facts()
		}
		facts := slices.DeleteFunc(slices.Clone(c.file.config.Facts), func(fact query.Fact) bool { return !slices.Contains(names, fact.Name) })
		answers := c.gatherWithEvents(ctx, c.hosts, facts)
		found := c.inquire(ctx, c.hosts, inquiryOptions{asked: true})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		report := &QueryReport{Facts: names, hints: c.hintWriter()}
		report.Hosts = lists.Map(answers, func(said query.Answers) Answers {
			masked := c.maskedAnswers(said, found.MaskerFor(said.Host.Name))
			for name := range masked.Facts {
				if options.Reveal {
					masked.Facts[name] = said.Facts[name]
				}
			}
			return masked
		})
		if slices.ContainsFunc(answers, hasErrors) {
			return report, failure(report.Troubles())
		}
		return report, nil
	})
}

func (c *call) gatherForStep(ctx context.Context, host inventory.Host, facts []query.Fact, login *query.Login) query.Answers {
	return c.gather(ctx, []inventory.Host{host}, facts, query.Options{Login: login})[0]
}

// gather adds to the options all that the file says.
func (c *call) gather(ctx context.Context, hosts []inventory.Host, facts []query.Fact, options query.Options) []query.Answers {
	file := c.file.config
	options.Dialer, options.Parallel = c.dialer, c.parallel()
	if spec := file.Provision; spec != nil {
		options.StateDir, options.StateSudo = spec.StateDir, spec.Sudo
		if strings.HasPrefix(spec.StateDir, "~/") && file.ProvisionFlags.User() != "" { // the ledger is in that user's home
			options.StateDialer = c.dialer.With(file.ProvisionFlags)
		}
	}
	return c.masker.Gather(ctx, hosts, facts, c.secretFacts(), options)
}

func hasErrors(answers query.Answers) bool { return answers.Err != nil || len(answers.Errors) > 0 }

func (c *call) gatherWithEvents(ctx context.Context, hosts []inventory.Host, facts []query.Fact) []query.Answers {
	defer c.beginRun(len(hosts))()
	return c.gather(ctx, hosts, facts, query.Options{Done: func(answers query.Answers) { c.hostEnded(answers.Host.Name, hasErrors(answers)) }})
}

func (c *call) maskedAnswers(said query.Answers, m secrets.Masker) Answers {
	answers := Answers{Host: said.Host.Name, Generation: said.Generation, Facts: map[string]any{}, Errors: map[string]error{}, Err: m.Err(said.Err)}
	for name, value := range said.Facts {
		answers.Facts[name] = m.Value(value)
	}
	for _, fact := range c.file.config.Facts {
		if _, given := said.Facts[fact.Name]; given && fact.Secret {
			answers.Facts[fact.Name] = mask.Masked // not even its shape is shown
		}
	}
	for name, err := range said.Errors {
		answers.Errors[name] = m.Err(err)
	}
	return answers
}

// Failures returns Err or, if the host answered, the error of each fact that has one.
func (a Answers) Failures() []error {
	if a.Err != nil {
		return []error{a.Err}
	}
	return lists.Map(slices.Sorted(maps.Keys(a.Errors)), func(name string) error { return fmt.Errorf("fact %s: %w", name, a.Errors[name]) })
}

// Troubles groups the hosts' failures by their cause.
func (r *QueryReport) Troubles() []Trouble {
	if r == nil {
		return nil
	}
	var all []advice.HostFailure
	for _, answers := range r.Hosts {
		all = append(all, failuresOf(answers.Host, answers.Failures())...)
	}
	return troubles(all, r.hints)
}

// MarshalJSON gives the JSON of sub query.
func (r QueryReport) MarshalJSON() ([]byte, error) {
	type answersJSON struct {
		Name   string            `json:"name"`
		Gen    string            `json:"gen"`
		Facts  map[string]any    `json:"facts"`
		Errors map[string]string `json:"errors"`
		Error  string            `json:"error"`
		Hints  []string          `json:"hints,omitempty"`
	}
	return marshal(map[string][]answersJSON{"hosts": lists.Map(r.Hosts, func(answers Answers) answersJSON {
		entry := answersJSON{Name: answers.Host, Gen: answers.Generation, Facts: answers.Facts, Errors: map[string]string{}, Error: plaintext.Describe(answers.Err, false)}
		for name, err := range answers.Errors {
			entry.Errors[name] = plaintext.Describe(err, false)
		}
		entry.Hints = hintsFor(answers.Failures(), r.hints)
		return entry
	})})
}
