package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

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
}

func (QueryOptions) secrecy() secrecy { return secretsToMask }

func (o QueryOptions) check(f *Fleet) error {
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

	advisor advisor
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
	return operate(ctx, f, options, func(ctx context.Context, _ map[string]string) (*QueryReport, error) {
		ctx, cancel := f.untilStopped(ctx)
		defer cancel()
		names := slices.Clone(options.Names)
		if len(names) == 0 {
			names = f.file.Facts()
		}
		facts := slices.DeleteFunc(slices.Clone(f.file.config.Facts), func(fact query.Fact) bool { return !slices.Contains(names, fact.Name) })
		answers := f.gatherWithEvents(ctx, f.chosen, facts)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		report := &QueryReport{Facts: names, Hosts: lists.Map(answers, f.maskedAnswers), advisor: f.advisor()}
		if slices.ContainsFunc(answers, hasErrors) {
			return report, failure(report.Troubles())
		}
		return report, nil
	})
}

func (f *Fleet) gather(ctx context.Context, hosts []inventory.Host, facts []query.Fact, done func(query.Answers)) []query.Answers {
	return f.gatherWith(ctx, hosts, facts, query.Options{Done: done})
}

// gatherForStep is for a step's expressions, to which a missing command is not false.
func (f *Fleet) gatherForStep(ctx context.Context, host inventory.Host, facts []query.Fact) query.Answers {
	return f.gatherWith(ctx, []inventory.Host{host}, facts, query.Options{Strict: true})[0]
}

// gatherWith adds the fleet's own options to those that are given.
func (f *Fleet) gatherWith(ctx context.Context, hosts []inventory.Host, facts []query.Fact, options query.Options) []query.Answers {
	file := f.file.config
	options.Dialer, options.Parallel = f.dialer, f.parallel()
	if spec := file.Provision; spec != nil {
		options.StateDir, options.StateSudo = spec.StateDir, spec.Sudo
		if strings.HasPrefix(spec.StateDir, "~/") && file.ProvisionFlags.NamesUser() { // the ledger is in that user's home
			options.StateDialer = f.dialer.With(file.ProvisionFlags)
		}
	}
	return f.gatherAndLearn(ctx, hosts, facts, options)
}

func hasErrors(answers query.Answers) bool { return answers.Err != nil || len(answers.Errors) > 0 }

func (f *Fleet) gatherWithEvents(ctx context.Context, hosts []inventory.Host, facts []query.Fact) []query.Answers {
	defer f.beginRun(len(hosts))()
	return f.gather(ctx, hosts, facts, func(answers query.Answers) { f.hostEnded(answers.Host.Name, hasErrors(answers)) })
}

func (f *Fleet) maskedAnswers(said query.Answers) Answers {
	m := f.masker()
	answers := Answers{Host: said.Host.Name, Generation: said.Generation, Facts: map[string]any{}, Errors: map[string]error{}, Err: m.err(said.Err)}
	for name, value := range said.Facts {
		answers.Facts[name] = m.Value(value)
	}
	for _, fact := range f.file.config.Facts {
		if _, given := said.Facts[fact.Name]; given && fact.Secret {
			answers.Facts[fact.Name] = mask.Masked // not even its shape is shown
		}
	}
	for name, err := range said.Errors {
		answers.Errors[name] = m.err(err)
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
	var all []mishap
	for _, answers := range r.Hosts {
		for _, err := range answers.Failures() {
			all = append(all, mishap{host: answers.Host, err: err})
		}
	}
	return r.advisor.troubles(all)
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
		for _, err := range answers.Failures() {
			entry.Hints = slices.Compact(append(entry.Hints, r.advisor.hints(err, nil)...))
		}
		return entry
	})})
}
