package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compare"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/git"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/rehearsal"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/fleet/internal/stage"
	"github.com/sub/sub/fleet/internal/standin"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// RehearseOptions says what a rehearsal tries, and on what.
type RehearseOptions struct {
	// From, if set, is a git ref. Hosts that are built from its files then take today's, and are compared with fresh ones.
	From string
	// Image and Engine win over those in [rehearse].
	Image, Engine string
	// Batches is as in StepOptions.
	Batches []string
	// Retry is how long tests may take to pass. Zero means 10 seconds, as on the command line. For one try, give time.Nanosecond.
	Retry time.Duration
	// Keep leaves the last stand-ins running, unless the rehearsal is interrupted.
	Keep bool
}

func (o RehearseOptions) retry() time.Duration { return cmp.Or(o.Retry, option.RehearsalRetry) }

// Rehearse builds the chosen hosts as containers, and tests them. It dials no host, runs no hook or reachability filter,
// and reads no secret but those in [rehearse]. It loads the files again. Options.Stop ends it at once.
func (e *Estate) Rehearse(ctx context.Context, options Options, how RehearseOptions) (*RehearsalReport, error) {
	if err := cmp.Or(e.Validate(options), how.check(e)); err != nil {
		return nil, err
	}
	running, cancel := parallel.Until(ctx, options.Stop, ErrInterrupted)
	defer cancel()
	r := newRehearser(e, options, how)
	defer r.close()
	var report *RehearsalReport
	err := r.prepare(running)
	if err == nil {
		report, err = r.perform(running)
	}
	switch {
	case ctx.Err() != nil:
		return nil, cancellation(ctx)
	case running.Err() != nil:
		return nil, ErrInterrupted
	}
	return report, err
}

func (o RehearseOptions) check(e *Estate) error {
	switch {
	case e.options.Confined:
		return badInput("a confined file cannot be rehearsed, since that runs containers on the machine that sub runs on")
	case o.From != "" && !e.files[0].onDisk:
		return badInput("%s needs files that are in a git checkout", option.From)
	case o.Engine != "" && o.Engine != string(standin.Podman) && o.Engine != string(standin.Docker):
		return badInput("%s takes %s or %s, not %.40q", option.Engine, standin.Podman, standin.Docker, o.Engine)
	case o.Retry < 0:
		return badInput("the time to try the tests again cannot be negative")
	}
	_, err := StepOptions{Batches: o.Batches}.batches()
	return err
}

// rehearser opens the files of one rehearsal, today's and those of a ref, and runs them on a stage.
type rehearser struct {
	written *Estate
	options Options
	how     RehearseOptions

	today *Fleets
	past  *pastFleets // nil without From
	stage *stage.Stage
	site  *standin.Site
	// opened is closed at the end.
	opened []func()
}

func newRehearser(written *Estate, options Options, how RehearseOptions) *rehearser {
	r := &rehearser{written: written, how: how}
	r.options = options.offline(func(ctx context.Context, address string) ([]string, error) {
		if r.site == nil {
			return nil, errors.New("a rehearsal dials no host")
		}
		return r.site.Enter(ctx, address)
	})
	r.options.production, r.options.rehearsal = new(rehearsal.Production), r.hints()
	r.options.Warn = parallel.OnceEach(options.Warn) // files are opened and run several times
	return r
}

func (r *rehearser) hints() *hints.Rehearsal {
	run := hints.Invocation{Vars: r.written.options.Vars, HostPatterns: r.options.HostPatterns, Limit: r.options.Limit, Where: r.options.Where}
	if !slices.Equal(r.written.given, []string{DefaultFile}) {
		run.Files = r.written.given
	}
	flags := option.From.With(r.how.From) + option.Image.With(r.how.Image) + option.Engine.With(r.how.Engine) + option.Batches.With(r.how.Batches...)
	return hints.NewRehearsal(run, newMasker(r.written.files, nil).Holds, flags, r.how.Keep)
}

func (r *rehearser) announce(text string) { r.today.first().raise(Event{Kind: Rehearsing, Text: text}) }

func (r *rehearser) close() {
	for _, end := range slices.Backward(r.opened) {
		end()
	}
}

// prepare finds all that it can find wrong before a container starts.
func (r *rehearser) prepare(ctx context.Context) error {
	substitutes, err := rehearsal.Substitutes(r.written.members(), r.written.listings)
	if err != nil {
		return inputError(err)
	} else if err := r.openToday(ctx, substitutes); err != nil {
		return err
	}
	if r.stage, err = stage.New(r.today.staged(), r.today.servers, r.today.first().warn); err != nil {
		return inputError(err)
	}
	if r.how.From != "" {
		if err := r.openPast(ctx, substitutes); err != nil {
			return badInput("%s %s: %w", option.From, r.how.From, err)
		}
	}
	settings := rehearsal.Settings{Estates: r.written.listings, Files: r.written.configs(), Engine: r.how.Engine, Image: r.how.Image}
	r.site, err = r.stage.LayOut(ctx, settings, r.options.production, r.written.given)
	return inputError(err)
}

func (r *rehearser) open(ctx context.Context, loaded *Estate, options Options) (*Fleets, error) {
	opened, err := loaded.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	r.opened = append(r.opened, func() { _ = opened.Close() })
	members, err := opened.withSteps()
	for _, m := range members {
		_, mistake := m.file.program(compile.Kind{})
		err = cmp.Or(err, opened.first().masker.Err(mistake))
	}
	return opened, err
}

func (r *rehearser) openToday(ctx context.Context, substitutes func(string) *config.Substitutes) error {
	loading := r.written.options
	loading.rehearsed = substitutes
	loaded, err := LoadEstate(r.written.given, loading)
	if err != nil {
		return err
	} else if r.today, err = r.open(ctx, loaded, r.options); err != nil {
		return err
	}
	hasInventory := slices.ContainsFunc(loaded.configs(), func(file *config.File) bool { return len(file.Collect) > 0 })
	if whole := r.options.withWholeInventory(); hasInventory && (r.options.HostPatterns != nil || r.options.Hosts != nil) { // which must be fenced off all the same
		if _, err := r.open(ctx, loaded, whole); err != nil && !errors.Is(err, ErrNoHosts) {
			return err
		}
	}
	err = config.CheckSubstitutes(slices.Concat(loaded.listings, loaded.configs()), lists.Map(r.today.members, func(m *member) config.Rehearsed {
		return config.Rehearsed{File: m.Config, Hosts: m.Hosts, VaultVars: m.file.secretVars}
	}))
	return inputError(err)
}

// pastFleets is the files of a ref.
type pastFleets struct {
	*Fleets
	tree *git.Past
}

func (r *rehearser) openPast(ctx context.Context, substitutes func(string) *config.Substitutes) error {
	tree, err := git.OpenPast(ctx, filepath.Dir(r.written.given[0]), r.how.From)
	if err != nil {
		return err
	}
	r.opened, r.past = append(r.opened, tree.Close), &pastFleets{tree: tree}
	paths := tree.Existing(r.written.given)
	if len(paths) < len(r.written.given) { // such as an estate's list, which may be newer than its files
		paths = append(paths, tree.Existing(lists.Map(r.written.files, (*File).Path))...)
	}
	if len(paths) == 0 {
		return fmt.Errorf("it has no %s, so there are no hosts to upgrade; leave the option out", r.written.given[0])
	}
	loading, options := r.written.options, r.options
	loading.rehearsed = func(id string) *config.Substitutes { return substitutes(tree.Now(id)) }
	loading.pastName = func(path string) string { return tree.Respell(path, r.how.From) }
	options.Limit, options.Where, options.Commit = nil, nil, &Commit{Hash: tree.Hash, Time: tree.Time}
	loaded, err := LoadEstate(paths, loading)
	if err == nil {
		r.past.Fleets, err = r.open(ctx, loaded, options)
	}
	if err != nil {
		return errors.New("its files cannot be used:\n" + tree.Respell(err.Error(), r.how.From))
	}
	return r.stage.AddPast(r.past.staged(), r.options.Limit != nil || r.options.Where != nil)
}

// inputs returns all that goes into hosts which are built from the files.
func (p *pastFleets) inputs(ctx context.Context) (string, error) {
	inputs := p.tree.Hash
	members, _ := p.withSteps() // there are some
	calls, err := beginAll(ctx, members, StepOptions{})
	for _, c := range calls {
		program, _ := c.program(compile.Kind{}) // it has compiled
		inputs += fmt.Sprintf("%#v %#v %#v", program.Steps(), lists.Map(c.all, inventory.Host.Identity), c.secrets)
	}
	return inputs, p.first().masker.Err(err)
}

// destinations returns those of the steps' files, as far as they are known before a host is built.
func (p *pastFleets) destinations(ctx context.Context) (all []string) {
	members, _ := p.withSteps()                       // there are some
	calls, _ := beginAll(ctx, members, StepOptions{}) // what fails here fails the upgrade
	for _, c := range calls {
		program, _ := c.program(compile.Kind{})
		files, _ := program.Preview(c.hosts, c.stepInputs(ctx, ""))
		all = append(all, lists.Map(slices.Concat(files...), func(file provision.Preview) string { return file.Dest })...)
	}
	return all
}

// stagedFile implements stage.File, which documents its methods.
type stagedFile struct{ *member }

func (f *Fleets) staged() stage.Files {
	return lists.Map(f.members, func(m *member) stage.File { return stagedFile{m} })
}

func (f stagedFile) InEstate() *estate.Member            { return f.Member }
func (f stagedFile) Chosen() []inventory.Host            { return f.chosen.hosts }
func (f stagedFile) LacksShell(host inventory.Host) bool { return f.file.lacksShell(host) }
func (f stagedFile) VaultVars() []string                 { return f.file.secretVars }
func (f stagedFile) Masker() secrets.Masker              { return f.file.masker }

func (f stagedFile) ReadSecrets(ctx context.Context, names []string, hosts []inventory.Host) (secrets.Values, error) {
	file := f.file
	reading, err := file.store.Read(ctx, secrets.Request{Names: names, Vars: file.scope.Vars(), Hosts: file.scope.Apply(hosts), Parallel: file.parallel()})
	return reading.Values, cmp.Or(err, inputError(reading.Missing))
}

func (f stagedFile) MoveTo(hosts []inventory.Host) {
	f.Hosts, f.Dropped, f.file.hostPatterns = hosts, nil, nil
	f.file.found = &inventory.Inventory{Hosts: hosts, Names: f.file.found.Names}
	f.file.admit(hosts)
	f.chosen = selection{hosts: choose.Managed(f.file.all)}
}

func (f stagedFile) YieldClaim() {
	f.Config.Provision.Claim = false
	f.file.programs.Clear()
}

func (f stagedFile) AddLedgers(ctx context.Context, of func(host string) *compare.Host) error {
	return f.newCall(nil).addLedgers(ctx, of)
}

func (f stagedFile) AddContents(ctx context.Context, scope compare.Scope, hosts []inventory.Host, of func(host string) *compare.Host) {
	c := &call{openFile: f.file, selection: selection{hosts: hosts}}
	c.addContents(ctx, scope, true, of)
}
