package secrets

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
)

// Sources is where a file's secrets come from. *config.File documents each call.
type Sources interface {
	PerHost(secret string) bool
	Secrets(ctx context.Context, names []string, vars inventory.Vars, given map[string]string) (map[string]value.Secret, error)
	HostSecret(ctx context.Context, name string, hosts []inventory.Host, atOnce int) (map[string]value.Secret, error)
}

// Store reads each secret once, and teaches it to a Masker. It is safe for concurrent use.
type Store struct {
	sources Sources
	given   map[string]string
	masker  Masker

	turn   chan struct{} // a lock that a cancelled call need not wait for
	values Values
	// failed holds those that could not be read only to be masked, which is tried once for each host.
	failed map[reading]bool
}

// reading is that of one secret; for a shared one, the host is "".
type reading struct{ secret, host string }

// Values is the secrets that have been read. Its maps never change.
type Values struct {
	Shared map[string]value.Secret
	// ByHost holds the per-host ones, by the host's name.
	ByHost map[string]map[string]value.Secret
}

// NewStore takes the given values in place of their sources.
func NewStore(sources Sources, given map[string]string, masker Masker) *Store {
	return &Store{sources: sources, given: given, masker: masker, turn: make(chan struct{}, 1), failed: map[reading]bool{}}
}

// Request says which secrets are wanted.
type Request struct {
	Names []string
	// Vars are for the commands of the shared ones.
	Vars inventory.Vars
	// Hosts are those whose own are read, Parallel at a time.
	Hosts    []inventory.Host
	Parallel int
	// OnlyToMask goes on after one that is missing, and does not try that again.
	OnlyToMask bool
}

// Reading is what came of a Request.
type Reading struct {
	Values
	// Missing says which could not be read, and why.
	Missing error
}

// Read fails only if ctx ends.
func (s *Store) Read(ctx context.Context, request Request) (Reading, error) {
	if err := parallel.Take(ctx, s.turn); err != nil {
		return Reading{}, err
	}
	defer func() { <-s.turn }()

	shared, perHost := s.unread(request)
	values, missing := s.sources.Secrets(ctx, shared, request.Vars, s.given)
	s.learn(values)
	if missing == nil || request.OnlyToMask {
		missing = errors.Join(missing, s.readPerHost(ctx, perHost, request))
	}
	if ctx.Err() != nil {
		return Reading{}, context.Cause(ctx)
	}
	s.values.Shared = merged(s.values.Shared, values)
	for _, name := range shared {
		s.failed[reading{secret: name}] = request.OnlyToMask && values[name].Exact == ""
	}
	return Reading{s.values, missing}, nil
}

func (s *Store) learn(secrets map[string]value.Secret) {
	var texts []string
	for _, secret := range secrets {
		texts = append(texts, secret.Text, secret.Exact)
	}
	s.masker.Add(texts...)
}

func (s *Store) unread(request Request) (shared, perHost []string) {
	for _, name := range request.Names {
		switch _, given := s.given[name]; {
		case s.values.Shared[name].Exact != "" || s.failed[reading{secret: name}] && request.OnlyToMask:
		case given || !s.sources.PerHost(name):
			shared = append(shared, name)
		case len(request.Hosts) > 0:
			perHost = append(perHost, name)
		}
	}
	return shared, perHost
}

func (s *Store) readPerHost(ctx context.Context, names []string, request Request) (missing error) {
	for _, name := range names {
		lacking := slices.DeleteFunc(slices.Clone(request.Hosts), func(host inventory.Host) bool {
			return s.values.ByHost[host.Name][name].Exact != "" || s.failed[reading{name, host.Name}] && request.OnlyToMask
		})
		values, err := s.sources.HostSecret(ctx, name, lacking, request.Parallel)
		s.learn(values)
		for _, host := range lacking {
			s.failed[reading{name, host.Name}] = request.OnlyToMask && ctx.Err() == nil && values[host.Name].Exact == ""
		}
		byHost := merged(s.values.ByHost, nil)
		for host, secret := range values {
			byHost[host] = merged(byHost[host], map[string]value.Secret{name: secret})
		}
		s.values.ByHost, missing = byHost, errors.Join(missing, err)
	}
	return missing
}

// merged returns a new map with the entries of both.
func merged[Value any](old, added map[string]Value) map[string]Value {
	all := make(map[string]Value, len(old)+len(added))
	maps.Copy(all, old)
	maps.Copy(all, added)
	return all
}

// Lacking returns the first of these secrets that has not been read for a host, or "".
func (v Values) Lacking(names []string, host string) string {
	for _, name := range names {
		if v.Shared[name].Exact == "" && v.ByHost[host][name].Exact == "" {
			return name
		}
	}
	return ""
}
