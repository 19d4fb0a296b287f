package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// Fleets is an estate whose files are open, as a Fleet is one file. It is safe for concurrent use.
type Fleets struct {
	members []*member
	options Options
	shared  *shared
	// given is as in Estate. With limit and where, it would choose the same hosts again.
	given, limit, where []string
	// servers are those that they choose, managed or not.
	servers map[estate.Server]bool
	// warm holds the logins that Open has made, until an operation takes them over.
	warm atomic.Pointer[remote.Pool]

	lifetime context.Context
	end      context.CancelFunc
}

// member is one file of an open estate.
type member struct {
	*estate.Member
	fleets *Fleets
	file   *openFile
	chosen selection
	// vars are those of LoadOptions.Vars that the file would take alone.
	vars map[string]string
}

// Open is File.Open for every file. Options.Limit, Options.Where and the names in expressions are judged over all of them.
func (e *Estate) Open(ctx context.Context, options Options) (*Fleets, error) {
	if err := cmp.Or(e.Validate(options), options.checkFor()); err != nil {
		return nil, err
	}
	options.Secrets = maps.Clone(options.Secrets)
	f := &Fleets{options: options, shared: newShared(e.files, options), given: e.given, limit: options.Limit, where: options.Where}
	f.lifetime, f.end = context.WithCancel(context.Background())
	for i, each := range e.members() {
		m := &member{Member: each, fleets: f}
		m.file = &openFile{reachedFile: newReachedFile(e.files[i], options, f.shared), hostPatterns: options.HostPatterns, opened: newOpenedRequired(), member: m}
		f.members = append(f.members, m)
	}
	f.warm.Store(remote.NewPool())
	untilStopped, cancel := f.first().untilStopped(f.warm.Load().Lending(ctx))
	defer cancel()
	if err := f.first().verdict(ctx, f.open(untilStopped, e)); err != nil {
		_ = f.Close() // it cannot fail
		return nil, err
	}
	return f, nil
}

// first returns a file that stands for all, where they are alike: in their options and their masker.
func (f *Fleets) first() *openFile { return f.members[0].file }

// member returns the estate's own opening of a file.
func (f *Fleets) member(file *config.File) *member {
	return f.members[slices.IndexFunc(f.members, func(m *member) bool { return m.Config.ID == file.ID })]
}

func related(members []*member) []*estate.Member {
	return lists.Map(members, func(m *member) *estate.Member { return m.Member })
}

// Names returns one for each chosen server, however many files have it.
func (f *Fleets) Names() []string {
	if f == nil {
		return nil
	}
	return lists.Map(f.chosenServers(), func(server estate.NamedServer) string { return server.Name })
}

func (f *Fleets) chosenServers() []estate.NamedServer {
	return estate.Servers(related(f.members), func(m *estate.Member) []inventory.Host { return f.member(m.Config).chosen.hosts })
}

// withSteps returns the files that have a [provision] table. It is an error if none has.
func (f *Fleets) withSteps() ([]*member, error) {
	members := slices.DeleteFunc(slices.Clone(f.members), func(m *member) bool { return m.Config.Provision == nil })
	if len(members) == 0 {
		return nil, badInput("no file of the estate has a [provision] table, so there are no steps")
	}
	return members, nil
}

// blame has an error name the file that it is of.
func (m *member) blame(err error) error {
	if _, located := errors.AsType[config.Error](err); err == nil || located {
		return err
	}
	return fmt.Errorf("%s: %w", m.Config.Path, err)
}

func (f *Fleets) open(ctx context.Context, e *Estate) error {
	patterns, err := f.first().readPatterns()
	if err = cmp.Or(ctx.Err(), f.first().checkOperator(), err); err != nil {
		return err
	} else if err := f.findHosts(ctx); err != nil {
		return err
	} else if err := f.relate(); err != nil {
		return err
	}
	vars, err := e.checkOverrides(func(i int) []inventory.Host { return f.members[i].Hosts }, f.options.Where)
	if err != nil {
		return err
	}
	for i, m := range f.members {
		m.vars = vars[i]
		if err := m.file.reachRequired(); err != nil {
			return err
		}
	}
	return f.choose(ctx, patterns)
}

// findHosts runs each file's own stages. A filter may read a name that only a later file has, and is then tried again.
func (f *Fleets) findHosts(ctx context.Context) error {
	known := new(value.Names)
	var postponed []*member
	for _, m := range f.members {
		if err := m.file.readScope(ctx); err != nil {
			return err
		} else if err := m.file.readSecretsForStages(ctx); err != nil {
			return err
		}
	}
	for _, m := range f.members {
		if err := m.file.makeDialer(); err != nil {
			return err
		}
		if err := m.file.findHosts(ctx, known); errors.Is(err, expr.ErrUnknownName) {
			postponed = append(postponed, m)
		} else if err != nil {
			return err
		} else {
			known.Join(m.file.found.Names)
		}
	}
	for _, m := range postponed {
		if err := m.file.findHosts(ctx, known); err != nil {
			return err
		}
	}
	return nil
}

// relate gives the required files the hosts of their roles, and every file the names of all.
func (f *Fleets) relate() error {
	names := new(value.Names)
	for _, m := range slices.Backward(f.members) {
		m.Enrol(m.file.found, m.file.dialer.Machine)
		err := m.TakeRolesHosts(func(role *estate.Member, host inventory.Host) string {
			return f.shared.logins.WayFor(m.Config, role.Config, host)
		})
		if err = cmp.Or(err, m.checkHasHosts()); err != nil {
			return inputError(err)
		}
		for _, role := range m.RequiredBy {
			m.file.addSecretVars(f.member(role.Config).file.secretVars...)
		}
		names.Join(m.file.found.Names)
		m.file.found = &inventory.Inventory{Hosts: m.Hosts, ProbedOut: m.Dropped, Filters: m.file.found.Filters, Names: names}
		m.file.admit(m.Hosts)
	}
	if !slices.ContainsFunc(f.members, func(m *member) bool { return len(m.Hosts) > 0 }) {
		return fmt.Errorf("%w in any file of the estate: %s", ErrNoHosts, f.members[len(f.members)-1].file.whyEmpty())
	}
	return nil
}

// checkHasHosts refuses a file that can never have any, and warns of one that has none today.
func (m *member) checkHasHosts() error {
	switch {
	case len(m.RequiredBy) > 0:
		return m.Config.CheckAsRequired()
	case len(m.Hosts) == 0 && len(m.Config.Collect) == 0 && m.fleets.options.Hosts == nil:
		return errNoOwnHosts(m.Config)
	case len(m.Hosts) == 0:
		m.file.warn(fmt.Sprintf("%s has no hosts: %s", m.Config.Path, m.file.whyEmpty()))
	}
	return nil
}

func errNoOwnHosts(file *config.File) error {
	return config.Error{{Position: config.Position{File: file.Path}, Err: errors.New("it has no [[collect]], and no file requires it, so it has no hosts; give it one, or take it out of the estate")}}
}

// sibling returns the estate's own opening of a file, or nil outside an estate.
func (m *member) sibling(file *config.File) *openFile {
	if m == nil {
		return nil
	}
	return m.fleets.member(file).file
}

// siblingsOn returns a call on these hosts for each other file that has any of them.
func (m *member) siblingsOn(hosts []inventory.Host) (calls []*call) {
	wanted := map[estate.Server]bool{}
	for _, host := range hosts {
		wanted[m.Server(host.Name)] = true
	}
	for _, other := range m.fleets.members {
		c := &call{openFile: other.file, selection: selection{hosts: other.Among(choose.Managed(other.file.all), wanted)}}
		if other != m && len(c.hosts) > 0 {
			calls = append(calls, c)
		}
	}
	return calls
}

// under returns a required file of an estate as one of its roles runs it. It keeps all its hosts, so that its steps see the same in either.
func (f *openFile) under(role *openFile, reached *reachedFile) *openFile {
	part := *f
	part.reachedFile, part.outer = reached, newOuterFile(role)
	for _, host := range f.all {
		if name := role.member.Name(f.member.Server(host.Name)); name != "" {
			part.outer.Names[host.Name] = name
		}
	}
	return &part
}

// Close is as for a Fleet.
func (f *Fleets) Close() error {
	if f == nil || f.shared == nil {
		return nil
	}
	f.end()
	if warm := f.warm.Swap(nil); warm != nil {
		warm.Close()
	}
	f.shared.logins.Close()
	return nil
}

// ByFile holds the reports of an estate's files, in the order in which they run.
type ByFile[Report any] struct{ Files []FileReport[Report] }

// FileReport is what one file of an estate would report by itself.
type FileReport[Report any] struct {
	File   string
	Report *Report
}

// MarshalJSON gives {"files": [{"file", …}]}, each with the keys of that file's own JSON.
func (b ByFile[Report]) MarshalJSON() ([]byte, error) {
	return marshal(map[string][]json.RawMessage{"files": b.entries()})
}

func (b ByFile[Report]) entries() []json.RawMessage {
	return lists.Map(b.Files, func(each FileReport[Report]) json.RawMessage {
		return json.RawMessage(`{"file":` + plaintext.CompactJSON(each.File) + "," + plaintext.CompactJSON(each.Report)[1:])
	})
}
