package fleet

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/compare"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/rehearsal"
	"github.com/sub/sub/fleet/internal/standin"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
)

// stage is what a rehearsal is performed on: today's files, those of a ref, and the stand-ins.
type stage struct {
	written *Estate
	options Options
	how     RehearseOptions

	today *Fleets
	past  *pastFleets // nil without From
	cast  rehearsal.Cast
	scope compare.Scope
	site  *standin.Site
	// opened is closed at the end.
	opened []func()
}

func newStage(written *Estate, options Options, how RehearseOptions) *stage {
	s := &stage{written: written, how: how}
	s.options = options.offline(func(ctx context.Context, address string) ([]string, error) {
		if s.site == nil {
			return nil, errors.New("a rehearsal dials no host")
		}
		return s.site.Enter(ctx, address)
	})
	s.options.production, s.options.rehearsal = new(rehearsal.Production), s.hints()
	s.options.Warn = parallel.OnceEach(options.Warn) // files are opened and run several times
	return s
}

func (s *stage) hints() *hints.Rehearsal {
	run := hints.Invocation{Vars: s.written.options.Vars, HostPatterns: s.options.HostPatterns, Limit: s.options.Limit, Where: s.options.Where}
	if !slices.Equal(s.written.given, []string{DefaultFile}) {
		run.Files = s.written.given
	}
	flags := option.From.With(s.how.From) + option.Image.With(s.how.Image) + option.Engine.With(s.how.Engine) + option.Batches.With(s.how.Batches...)
	return hints.NewRehearsal(run, newMasker(s.written.files, nil).Holds, flags, s.how.Keep)
}

func (s *stage) announce(text string) { s.today.first().raise(Event{Kind: Rehearsing, Text: text}) }

func (s *stage) close() {
	for _, end := range slices.Backward(s.opened) {
		end()
	}
}

// prepare finds all that it can find wrong before a container starts.
func (s *stage) prepare(ctx context.Context) error {
	substitutes, err := rehearsal.Substitutes(s.written.members(), s.written.listings)
	if err != nil {
		return inputError(err)
	} else if err := s.openToday(ctx, substitutes); err != nil {
		return err
	}
	members := map[*estate.Member]*member{}
	for _, m := range s.today.members {
		members[m.Member] = m
	}
	s.cast, err = rehearsal.NewCast(related(s.today.members), func(m *estate.Member, host inventory.Host) bool {
		return s.today.servers[m.Server(host.Name)] && !members[m].file.lacksShell(host)
	})
	if err != nil {
		return inputError(err)
	}
	if s.how.From != "" {
		if err := s.openPast(ctx, substitutes); err != nil {
			return badInput("%s %s: %w", option.From, s.how.From, err)
		}
	}
	settings := rehearsal.Settings{Estates: s.written.listings, Files: s.written.configs(), Engine: s.how.Engine, Image: s.how.Image}
	layout, err := settings.Layout(ctx, s.cast)
	if err != nil {
		return inputError(err)
	} else if err := settings.Fence(ctx, &layout, s.options.production, s.today.first().warn); err != nil {
		return inputError(err)
	}
	layout.Subject = strings.Join(lists.Map(s.written.given, func(path string) string { absolute, _ := filepath.Abs(path); return absolute }), "\n")
	s.site, s.scope = standin.NewSite(layout), compare.ScopeOf(slices.Concat(settings.Estates, settings.Files))
	return nil
}

func (s *stage) open(ctx context.Context, loaded *Estate, options Options) (*Fleets, error) {
	opened, err := loaded.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	s.opened = append(s.opened, func() { _ = opened.Close() })
	members, err := opened.withSteps()
	for _, m := range members {
		_, mistake := m.file.program(compile.Kind{})
		err = cmp.Or(err, opened.first().masker.Err(mistake))
	}
	return opened, err
}

func (s *stage) openToday(ctx context.Context, substitutes func(string) *config.Substitutes) error {
	loading := s.written.options
	loading.rehearsed = substitutes
	loaded, err := LoadEstate(s.written.given, loading)
	if err != nil {
		return err
	} else if s.today, err = s.open(ctx, loaded, s.options); err != nil {
		return err
	}
	hasInventory := slices.ContainsFunc(loaded.configs(), func(file *config.File) bool { return len(file.Collect) > 0 })
	if whole := s.options.withWholeInventory(); hasInventory && (s.options.HostPatterns != nil || s.options.Hosts != nil) { // which must be fenced off all the same
		if _, err := s.open(ctx, loaded, whole); err != nil && !errors.Is(err, ErrNoHosts) {
			return err
		}
	}
	err = config.CheckSubstitutes(slices.Concat(loaded.listings, loaded.configs()), lists.Map(s.today.members, func(m *member) config.Rehearsed {
		return config.Rehearsed{File: m.Config, Hosts: m.Hosts, VaultVars: m.file.secretVars}
	}))
	return inputError(err)
}
