package program

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/render"
)

// Inputs is what steps are given, besides their host and its vars.
type Inputs struct {
	Secrets map[string]value.Secret
	// HostSecrets holds, by a host's name, the secrets that are that host's alone.
	HostSecrets map[string]map[string]value.Secret
	// Fleet is what templates see as .hosts. If it is nil, none may read that.
	Fleet []inventory.Host
	// Names, if set, are the only vars and groups that an expression may name.
	Names *value.Names
	// SecretVars names vars that are secret. A step whose templates use one has its
	// files kept out of diffs and of the ledger, as a step with Secrets does.
	SecretVars []string
	// HoldsSecret, if set, reports whether a var's value holds a secret that its step
	// is not given. The ledger keeps no such value.
	HoldsSecret func(text string) bool
	// MaybeSecretVars names vars that may hold a secret which has not been read. The ledger
	// keeps no value of theirs, and a plan shows none.
	MaybeSecretVars []string
	// FileHasSecrets is whether any step, task or fact of the file has one.
	FileHasSecrets bool
	// ListsSecrets, if set, reports whether the file's step of that name lists or installs one. The program may lack the step.
	ListsSecrets func(step string) bool
	// OnSecret, if set, is told of each text that a Let or a template makes of a secret.
	OnSecret func(text string)
	// NoSecrets has a plan do without Secrets and secret facts, and mark what it then cannot judge.
	NoSecrets bool
	// Unknown is only for a plan.
	Unknown Unknown
	Hidden  Hidden
	// Done, once closed, ends every rendering and evaluation with an error.
	Done <-chan struct{}
}

// ErrNotSet is wrapped by the error of a template that reads a missing key.
var ErrNotSet = render.ErrNotSet

// ErrNoFleet is wrapped by the error of a template that reads .hosts without a Fleet.
var ErrNoFleet = errors.New("reads .hosts, and there is no inventory")

// ErrNeedsFleet is ErrNoFleet for a fleet step, or one whose expressions read hosts.
var ErrNeedsFleet = noFleetError{}

type noFleetError struct{}

func (noFleetError) Error() string {
	return "it runs once for the fleet or reads hosts, so it needs the whole inventory"
}

func (noFleetError) Unwrap() error { return ErrNoFleet }

// binder holds what the bindings of one run share.
type binder struct {
	*Program
	inputs Inputs
	needed int // how many of the steps must have all their inputs
	// positions holds the indexes in inputs.Fleet by name, if the program is Coordinated.
	positions map[string]int
	renderer  *renderer // nil without templates
	// publicRenderer has a fleet without the secret vars.
	publicRenderer        *renderer
	rendererWithoutHidden func() *renderer
	// unknownInFleet names the vars that are not known yet of some host.
	unknownInFleet []string
	// secretVarTexts holds the texts within the secret vars of the whole fleet.
	secretVarTexts map[string]bool
	// hookVars are the variables that the rollout's hooks read.
	hookVars []string
}

// Bind applies the program to each host, and renders its templates. Steps after the first
// needed ones may lack their inputs. A mistake is a *SpecError.
func (p *Program) Bind(hosts []inventory.Host, inputs Inputs, needed int) ([]*Binding, error) {
	b, err := p.newBinder(inputs, needed)
	if err != nil {
		return nil, err
	}
	bindings := make([]*Binding, len(hosts))
	failures := parallel.Map(runtime.GOMAXPROCS(0), lists.Indexes(hosts), func(i int) (err error) {
		bindings[i], err = b.bind(hosts[i])
		return err
	})
	return bindings, cmp.Or(failures...)
}

func (p *Program) newBinder(inputs Inputs, needed int) (*binder, error) {
	b := &binder{Program: p, inputs: inputs, needed: needed, positions: map[string]int{}, unknownInFleet: unknownVars(inputs.Fleet...)}
	b.rendererWithoutHidden = sync.OnceValue(b.newRendererWithoutHidden)
	for i := 0; p.Coordinated && i < len(inputs.Fleet); i++ {
		b.positions[inputs.Fleet[i].Name] = i
	}
	if rollout := p.Spec.Rollout; rollout != nil {
		b.hookVars = shellvar.Read(rollout.Before + "\n" + rollout.After)
	}
	hasTemplates := false
	for i, s := range p.Steps {
		if inputs.Fleet == nil && (s.Fleet || s.namesFleet) {
			return nil, &SpecError{s.Name, -1, ErrNeedsFleet}
		}
		if inputs.Names != nil && i < needed {
			if err := s.checkNames(inputs.Names); err != nil {
				return nil, err
			}
		}
		for _, u := range s.listed.uploads {
			if u.readsHosts() && inputs.Fleet == nil && i < needed {
				return nil, &SpecError{s.Name, u.entry, fmt.Errorf("%s %w", u.Path, ErrNoFleet)}
			}
			hasTemplates = hasTemplates || u.Template
		}
	}
	if hasTemplates {
		b.renderer = newRenderer(inputs.Fleet, inputs.Done)
	}
	if hasTemplates && len(inputs.SecretVars) > 0 {
		b.publicRenderer = newRenderer(lists.Map(inputs.Fleet, b.withoutSecretVars), inputs.Done)
		b.secretVarTexts = secretVarTexts(inputs)
	}
	return b, nil
}

func (b *binder) bind(host inventory.Host) (*Binding, error) {
	bound := &Binding{binder: b, Host: host, writers: writers{shared: b.fixedWriters}}
	unknown := slices.DeleteFunc(slices.Clone(b.unknownInFleet), func(name string) bool { return !value.IsUnknown(host.Vars[name]) })
	for i, s := range b.Steps {
		if i >= b.needed {
			bound.prepareLater(s)
			continue
		}
		var err error
		awaited := bound.awaited(s, unknown)
		if awaited == "" {
			err = bound.checkAndPrepare(s)
			awaited = awaitedIn(err)
		}
		if awaited != "" {
			err = bound.putOff(s, awaited)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := host.Vars.CheckGiven(b.hookVars); err != nil && awaitedIn(err) == "" {
		return nil, fmt.Errorf("the rollout's hook: %w (for %s)", err, host.Name)
	}
	return bound, nil
}
