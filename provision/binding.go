package provision

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// Inputs is what steps are given, besides their host and its vars.
type Inputs struct {
	Secrets map[string]string
	// Fleet is what templates see as .hosts. If it is nil, none may read that.
	Fleet []inventory.Host
}

// ErrNoFleet is wrapped by the error of a template that reads .hosts without a Fleet.
var ErrNoFleet = errors.New("reads .hosts, and there is no inventory")

// binder applies a program to hosts.
type binder struct {
	*Program
	secrets map[string]string
	fleet   []map[string]any
}

func (p *Program) newBinder(inputs Inputs) (*binder, error) {
	b := &binder{Program: p, secrets: inputs.Secrets}
	for _, s := range p.steps {
		for _, name := range s.Secrets {
			if _, given := inputs.Secrets[name]; !given {
				return nil, &SpecError{s.Name, -1, fmt.Errorf("there is no secret %s", name)}
			}
		}
		for _, u := range s.uploads {
			if u.template == nil || b.fleet != nil {
				continue
			}
			if inputs.Fleet == nil && u.template.readsHosts {
				return nil, &SpecError{s.Name, u.index, fmt.Errorf("%s %w", u.template.Name(), ErrNoFleet)}
			}
			for _, host := range inputs.Fleet {
				b.fleet = append(b.fleet, templateHost(host))
			}
		}
	}
	return b, nil
}

// Rehearse renders every template for the hosts, and returns the first *SpecError.
func (p *Program) Rehearse(hosts []inventory.Host, inputs Inputs) error {
	b, err := p.newBinder(inputs)
	for i := 0; err == nil && i < len(hosts); i++ {
		_, err = b.bind(hosts[i])
	}
	return err
}

func templateHost(host inventory.Host) map[string]any {
	vars := host.Vars
	for name, value := range host.Vars {
		if number, ok := value.(float64); ok {
			vars = vars.Under(inventory.Vars{name: decimal(number)})
		}
	}
	return map[string]any{"name": host.Name, "address": host.Target.Host, "vars": map[string]any(vars)}
}

// decimal prints as it does in the environment, never as 1e-05.
type decimal float64

func (d decimal) String() string { return strconv.FormatFloat(float64(d), 'f', -1, 64) }

// binding is a program as it applies to one host. Of a rendered template it
// keeps only the hash, so that a large fleet fits in memory.
type binding struct {
	*binder
	host     inventory.Host
	rendered map[*upload]content
}

func (b *binder) bind(host inventory.Host) (*binding, error) {
	bound := &binding{binder: b, host: host}
	for _, s := range b.steps {
		for _, u := range s.uploads {
			if u.template == nil {
				continue
			}
			text, err := bound.render(s, u)
			if err != nil && host.Name != "" {
				return nil, &SpecError{s.Name, u.index, fmt.Errorf("%w (for %s)", err, host.Name)}
			} else if err != nil {
				return nil, &SpecError{s.Name, u.index, err}
			}
			if bound.rendered == nil {
				bound.rendered = map[*upload]content{}
			}
			bound.rendered[u], _ = summarize(bytes.NewReader(text)) // memory does not fail
		}
	}
	return bound, nil
}

func (b *binding) secretsOf(s *step) map[string]string {
	secrets := map[string]string{}
	for _, name := range s.Secrets {
		secrets[name] = b.secrets[name]
	}
	return secrets
}

func (b *binding) render(s *step, u *upload) ([]byte, error) {
	secrets := map[string]any{} // so that "index" gives nil for a missing one, not ""
	for name, value := range b.secretsOf(s) {
		secrets[name] = value
	}
	host := templateHost(b.host)
	data := map[string]any{"vars": host["vars"], "secrets": secrets}
	// What there is none of is missing, not empty, however a template comes to it.
	if b.host.Name != "" {
		data["host"] = host
	}
	if b.fleet != nil {
		data["hosts"] = b.fleet
	}
	return u.template.render(data)
}

func (b *binding) content(u *upload) content {
	if u.template != nil {
		return b.rendered[u]
	}
	return u.source
}

func (b *binding) open(s *step, u *upload) (io.ReadCloser, error) {
	if u.template == nil {
		return s.local.Open(u.path)
	}
	text, err := b.render(s, u)
	return io.NopCloser(bytes.NewReader(text)), err
}

func (b *binding) env(s *step) remote.Env {
	env := b.host.Env()
	env["SUB_GEN"], env["SUB_STEP"] = b.spec.Generation, s.Name
	maps.Copy(env, b.secretsOf(s))
	return env
}

// history returns the steps, each with the digest of its inputs for this host.
func (b *binding) history() []lockfile.Step {
	steps, vars := b.Steps(), b.host.Vars.Env()
	none := lockfile.Inputs{}.Digest()
	for i, s := range b.steps {
		inputs := lockfile.Inputs{Secrets: b.secretsOf(s), Rendered: map[string]string{}, Vars: map[string]string{}}
		for name, value := range vars {
			if s.words[name] {
				inputs.Vars[name] = value
			}
		}
		for _, u := range s.uploads {
			if u.template != nil {
				inputs.Rendered[u.Dest] = b.rendered[u].hash
			}
		}
		steps[i].Inputs = none
		if len(inputs.Secrets)+len(inputs.Rendered)+len(inputs.Vars) > 0 {
			steps[i].Inputs = inputs.Digest()
		}
	}
	return steps
}
