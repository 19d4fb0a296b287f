package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sub/sub/fleet/internal/compare"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/git"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/rehearsal"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/fleet/internal/standin"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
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

// pastFleets is the files of a ref.
type pastFleets struct {
	*Fleets
	tree *git.Past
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
	if warn := options.Warn; warn != nil { // files are opened and run several times
		var given sync.Map
		s.options.Warn = func(message string) {
			if _, repeated := given.LoadOrStore(message, true); !repeated {
				warn(message)
			}
		}
	}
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
	s.cast, err = rehearsal.NewCast(s.today.related(), func(m *estate.Member, host inventory.Host) bool {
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
		_, mistake := m.file.program(programKind{})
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
	if err != nil {
		return inputError(err)
	}
	return nil
}

func (s *stage) openPast(ctx context.Context, substitutes func(string) *config.Substitutes) error {
	tree, err := git.OpenPast(ctx, filepath.Dir(s.written.given[0]), s.how.From)
	if err != nil {
		return err
	}
	s.opened, s.past = append(s.opened, tree.Close), &pastFleets{tree: tree}
	paths := existingIn(tree, s.written.given)
	if len(paths) < len(s.written.given) { // such as an estate's list, which may be newer than its files
		paths = append(paths, existingIn(tree, lists.Map(s.written.files, (*File).Path))...)
	}
	if len(paths) == 0 {
		return fmt.Errorf("it has no %s, so there are no hosts to upgrade; leave the option out", s.written.given[0])
	}
	loading, options := s.written.options, s.options
	loading.rehearsed = func(id string) *config.Substitutes { return substitutes(tree.Now(id)) }
	loading.pastName = func(path string) string { return tree.Respell(path, s.how.From) }
	options.Limit, options.Where, options.Commit = nil, nil, &Commit{Hash: tree.Hash, Time: tree.Time}
	loaded, err := LoadEstate(paths, loading)
	if err == nil {
		s.past.Fleets, err = s.open(ctx, loaded, options)
	}
	if err != nil {
		return errors.New("its files cannot be used:\n" + tree.Respell(err.Error(), s.how.From))
	} else if !slices.ContainsFunc(s.past.members, func(m *member) bool { return len(managed(s.castIn(m))) > 0 && m.Config.Provision != nil }) {
		return errors.New("it has none of the chosen hosts, so there are none to upgrade; choose one that it has, or leave the option out")
	}
	s.cast, err = s.cast.WithRetired(s.today.related(), s.past.related(), s.options.Limit != nil || s.options.Where != nil)
	return err
}

func existingIn(tree *git.Past, paths []string) (found []string) {
	for _, path := range paths {
		if then, exists := tree.Then(path); exists {
			found = append(found, then)
		}
	}
	return found
}

// aboutPast says of an error that it is not today's files which have failed.
func (s *stage) aboutPast(err error) error {
	const lead = "the stand-ins cannot be built as they were at "
	if errors.Is(err, ErrFailed) { // the report has the rest
		return fmt.Errorf("%s%s\nno change to today's files mends that; rehearse without %s until a commit has the fix", lead, s.how.From, option.From)
	}
	return errors.New(lead + s.how.From + ": " + s.past.tree.Respell(err.Error(), s.how.From))
}

// castIn returns those of a file's hosts that have a part. A file without steps gets none that stays blank.
func (s *stage) castIn(m *member) []inventory.Host {
	members := m.fleets.related()
	hosts := slices.DeleteFunc(slices.Clone(m.Hosts), func(host inventory.Host) bool {
		i := s.cast.Find(members, m.Member, host.Name)
		return i < 0 || m.Config.Provision == nil && !s.cast[i].Built || m.file.lacksShell(host)
	})
	if len(managed(hosts)) == 0 && len(managed(m.Hosts)) > 0 { // it has none left to read the others
		return nil
	}
	return hosts
}

// warnOfUnbuilt is for a file whose steps and tests will miss the hosts that it only reads.
func (s *stage) warnOfUnbuilt() {
	for _, m := range s.today.members {
		var read []string
		anyBuilt := false
		for _, host := range m.Hosts {
			if host.Unmanaged && !m.file.lacksShell(host) {
				i := s.cast.Find(s.today.related(), m.Member, host.Name)
				read, anyBuilt = append(read, host.Name), anyBuilt || i >= 0 && s.cast[i].Built
			}
		}
		if len(read) > 0 && !anyBuilt && len(m.chosen.hosts) > 0 && len(m.Roles) == 0 {
			m.file.warn(fmt.Sprintf("%s reads %s, and none of those is built here; if it needs one, rehearse that host's file too, and have any %s choose it",
				m.Config.Path, plaintext.Some(read, 3), option.Limit))
		}
	}
}

// moveIn makes the stand-ins the whole fleet of every file.
func (s *stage) moveIn(ctx context.Context) error {
	all := []*Fleets{s.today}
	if s.past != nil {
		all = append(all, s.past.Fleets)
	}
	for _, f := range all {
		for _, m := range f.members {
			hosts := s.castIn(m)
			if err := m.replaceVaultVars(ctx, hosts); err != nil {
				return f.first().masker.Err(err)
			}
			m.replaceHosts(hosts, func(name string) netip.Addr { return s.site.Addresses()[s.cast.Find(f.related(), m.Member, name)] })
		}
		for _, m := range f.members {
			m.yieldClaim()
		}
	}
	return nil
}

func (m *member) replaceHosts(hosts []inventory.Host, addressOf func(name string) netip.Addr) {
	for i := range hosts {
		hosts[i].Target = remote.Target{Host: addressOf(hosts[i].Name).String()}
	}
	m.Hosts, m.Dropped, m.file.hostPatterns = hosts, nil, nil
	m.file.found = &inventory.Inventory{Hosts: hosts, Names: m.file.found.Names}
	m.file.admit(hosts)
	m.chosen = selection{hosts: managed(m.file.all)}
}

// replaceVaultVars gives each the value that [rehearse] has a source for, or else a made-up one.
func (m *member) replaceVaultVars(ctx context.Context, hosts []inventory.Host) error {
	file := m.file
	sourced := slices.DeleteFunc(slices.Clone(file.secretVars), func(name string) bool { return !m.Config.HasSubstitute(name) })
	reading, err := file.store.Read(ctx, secrets.Request{Names: sourced, Vars: file.scope.Vars(), Hosts: file.scope.Apply(hosts), Parallel: file.parallel()})
	if err != nil {
		return err
	} else if reading.Missing != nil {
		return inputError(reading.Missing)
	}
	for i, host := range hosts {
		hosts[i].Vars = maps.Clone(host.Vars)
		for _, name := range file.secretVars {
			if secret, has := host.Vars[name]; has && slices.Contains(sourced, name) {
				hosts[i].Vars[name] = cmp.Or(reading.ByHost[host.Name][name], reading.Shared[name]).Text
			} else if has {
				hosts[i].Vars[name] = rehearsal.MadeUpLike(name, secret)
				file.masker.AddUnlisted(hosts[i].Vars[name])
			}
		}
	}
	return nil
}

// yieldClaim has a file with claim = false leave blank hosts to another generation that wants them, as in production.
func (m *member) yieldClaim() {
	if m.Config.Provision == nil || m.Config.WantsBlankHosts() {
		return
	}
	yields := slices.ContainsFunc(m.fleets.members, func(other *member) bool {
		shares := func(host inventory.Host) bool { return m.Name(other.Server(host.Name)) != "" }
		return other.Config.WantsBlankHosts() && other.Config.Ledger() == m.Config.Ledger() && slices.ContainsFunc(other.chosen.hosts, shares)
	})
	if yields {
		m.Config.Provision.Claim = false
		clear(m.file.programs.byKind)
	}
}

// inputs returns all that goes into hosts which are built from the files.
func (p *pastFleets) inputs(ctx context.Context) (string, error) {
	inputs := p.tree.Hash
	members, _ := p.withSteps() // there are some
	calls, err := beginAll(ctx, members, StepOptions{})
	for _, c := range calls {
		program, _ := c.program(programKind{}) // it has compiled
		inputs += fmt.Sprintf("%#v %#v %#v", program.Steps(), lists.Map(c.all, inventory.Host.Identity), c.secrets)
	}
	return inputs, p.first().masker.Err(err)
}

// destinations returns those of the steps' files, as far as they are known before a host is built.
func (p *pastFleets) destinations(ctx context.Context) (all []string) {
	members, _ := p.withSteps()                       // there are some
	calls, _ := beginAll(ctx, members, StepOptions{}) // what fails here fails the upgrade
	for _, c := range calls {
		program, _ := c.program(programKind{})
		files, _ := program.Preview(c.hosts, c.stepInputs(""))
		all = append(all, lists.Map(slices.Concat(files...), func(file provision.Preview) string { return file.Dest })...)
	}
	return all
}
