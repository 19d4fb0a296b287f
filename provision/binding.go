package provision

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/render"
	"github.com/sub/sub/remote"
)

// Inputs is what steps are given, besides their host and its vars.
type Inputs struct {
	Secrets map[string]string
	// HostSecrets holds, by a host's name, the secrets that are that host's alone.
	HostSecrets map[string]map[string]string
	// Fleet is what templates see as .hosts. If it is nil, none may read that.
	Fleet []inventory.Host
	// SecretVars names vars that are secret. A step whose templates use one has its
	// files kept out of diffs and of the ledger, as a step with Secrets does.
	SecretVars []string
	// HoldsSecret, if set, reports whether a var's value holds a secret that its step
	// is not given. The ledger keeps no such value.
	HoldsSecret func(text string) bool
	// UnvettedVars names vars that may hold a secret which has not been read. The ledger
	// keeps no value of theirs, and a plan shows none.
	UnvettedVars []string
	// NoSecrets has Plan do without Secrets and secret facts, and mark what it then
	// cannot judge. Provision and Adopt fail every host.
	NoSecrets bool
}

// ErrNotSet is wrapped by the error of a template that reads a missing key.
var ErrNotSet = render.ErrNotSet

// ErrNoFleet is wrapped by the error of a template that reads .hosts without a Fleet.
var ErrNoFleet = errors.New("reads .hosts, and there is no inventory")

// errNeedsFleet is ErrNoFleet for a step that has no need of it for a template.
var errNeedsFleet = noFleetError{}

type noFleetError struct{}

func (noFleetError) Error() string {
	return "it runs once for the fleet or reads hosts, so it needs the whole inventory, which -H replaces"
}
func (noFleetError) Unwrap() error { return ErrNoFleet }

// binder applies a program to hosts.
type binder struct {
	*Program
	needed      int // how many of the steps must have all their inputs
	secrets     map[string]string
	hostSecrets map[string]map[string]string
	renderer    *renderer // nil without templates
	secretVars  []string
	unvetted    []string
	holdsSecret func(text string) bool
	noSecrets   bool
	// publicRenderer has a fleet without the secret vars.
	publicRenderer *renderer
	// inventory is what expressions see as hosts, and positions their indexes by name.
	inventory []inventory.Host
	positions map[string]int
}

func (p *Program) newBinder(inputs Inputs, needed int) (*binder, error) {
	b := &binder{Program: p, needed: needed, secrets: inputs.Secrets, secretVars: inputs.SecretVars, inventory: inputs.Fleet, positions: map[string]int{}}
	b.hostSecrets, b.holdsSecret, b.noSecrets = inputs.HostSecrets, inputs.HoldsSecret, inputs.NoSecrets
	b.unvetted = inputs.UnvettedVars
	for i := 0; p.coordinated && i < len(inputs.Fleet); i++ {
		b.positions[inputs.Fleet[i].Name] = i
	}
	for i, s := range p.steps {
		if inputs.Fleet == nil && (s.Fleet || s.namesFleet) {
			return nil, &SpecError{s.Name, -1, errNeedsFleet}
		}
		for _, name := range s.Secrets {
			if _, given := inputs.Secrets[name]; !given && !inputs.NoSecrets && i < needed && inputs.HostSecrets == nil {
				return nil, noSuchSecret(s, name)
			}
		}
		for _, u := range s.uploads {
			if u.template == nil {
				continue
			} else if inputs.Fleet == nil && u.template.ReadsHosts && i < needed {
				return nil, &SpecError{s.Name, u.index, fmt.Errorf("%s %w", u.path, ErrNoFleet)}
			} else if b.renderer != nil {
				continue
			}
			b.renderer = newRenderer(inputs.Fleet)
			if len(b.secretVars) > 0 {
				b.publicRenderer = newRenderer(lists.Map(inputs.Fleet, b.withoutSecretVars))
			}
		}
	}
	return b, nil
}

// CheckTemplates renders every template for the hosts, and returns the first *SpecError.
func (p *Program) CheckTemplates(hosts []inventory.Host, inputs Inputs) error {
	b, err := p.newBinder(inputs, len(p.steps))
	for i := 0; err == nil && i < len(hosts); i++ {
		_, err = b.bind(hosts[i])
	}
	return err
}

// Rehearse renders templates, and runs no step.
//
// Deprecated: use [Program.CheckTemplates].
func (p *Program) Rehearse(hosts []inventory.Host, inputs Inputs) error {
	return p.CheckTemplates(hosts, inputs)
}

// binding is a program as it applies to one host. Of a rendered template it
// keeps only the hash, so that a large fleet fits in memory.
type binding struct {
	*binder
	host     inventory.Host
	rendered map[*upload]content
	// choices holds those of the steps that are decided late, once they are.
	choices map[*step]choice
}

func (b *binder) bind(host inventory.Host) (*binding, error) {
	bound := &binding{binder: b, host: host}
	for i, s := range b.steps {
		if i >= b.needed {
			bound.prepareLater(s)
		} else if err := bound.checkSecrets(s); err != nil {
			return nil, err
		} else if err := bound.prepare(s); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

// prepare does for a step whatever needs no host, so that its mistakes show first.
func (b *binding) prepare(s *step) error {
	if len(s.when)+len(s.lets) == 0 {
		return b.renderAll(s)
	} else if s.Fleet || s.asksOthers || len(s.when) == 0 {
		return nil
	}
	if holds, known := b.holdsOffhand(s); known && (!holds || len(s.lets) == 0) {
		return b.choose(s, choice{skipped: !holds})
	}
	return nil
}

func (b *binding) renderAll(s *step) error {
	for _, u := range s.uploads {
		if u.template == nil || b.lacksSecrets(s) {
			continue
		}
		result, err := b.render(s, u)
		if err != nil && b.host.Name != "" {
			return &SpecError{s.Name, u.index, fmt.Errorf("%w (for %s)", err, b.host.Name)}
		} else if err != nil {
			return &SpecError{s.Name, u.index, err}
		}
		if b.rendered == nil {
			b.rendered = map[*upload]content{}
		}
		b.rendered[u] = result.content
	}
	return nil
}

func (b *binding) secretsOf(s *step) map[string]string {
	secrets := map[string]string{}
	for _, name := range s.Secrets {
		secrets[name], _ = b.secret(name)
	}
	return secrets
}

func (b *binder) withoutSecretVars(host inventory.Host) inventory.Host {
	host.Vars = maps.Clone(host.Vars)
	for _, name := range b.secretVars {
		delete(host.Vars, name)
	}
	return host
}

// hasSecrets reports whether a step is given secrets, or has a template that comes out
// otherwise without the secret vars, however it reads or encodes them.
func (b *binding) hasSecrets(s *step) bool {
	return s.givenSecrets() || b.letReadsSecretVar(s) || len(b.secretVars) > 0 && slices.ContainsFunc(s.uploads, func(u *upload) bool {
		if u.template == nil {
			return false
		}
		public, err := b.publicRenderer.render(u.template, b.withoutSecretVars(b.hostFor(s)), nil)
		return err != nil || public.hash != b.rendered[u].hash
	})
}

func (b *binder) letReadsSecretVar(s *step) bool {
	return slices.ContainsFunc(b.secretVars, func(name string) bool {
		return slices.ContainsFunc(s.lets, func(let expression) bool { return shellvar.Mentions(s.Let[let.name], name) })
	})
}

func (b *binding) render(s *step, u *upload) (rendering, error) {
	return b.renderer.render(u.template, b.hostFor(s), b.secretsOf(s))
}

func (b *binding) content(u *upload) content {
	if u.template != nil {
		return b.rendered[u]
	}
	return u.source
}

func (b *binding) open(s *step, u *upload) (io.ReadCloser, error) {
	if u.template == nil {
		return u.open(s.local)
	}
	result, err := b.render(s, u)
	return io.NopCloser(bytes.NewReader(result.text)), err
}

func (b *binding) env(s *step) remote.Env {
	env := b.hostFor(s).Env()
	env["SUB_GEN"], env["SUB_STEP"] = b.spec.Generation, s.Name
	maps.Copy(env, b.secretsOf(s))
	return env
}
