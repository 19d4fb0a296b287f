package inventory

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/remote"
)

// Vars are named values: strings, ints, float64s and bools, and lists ([]any) and
// maps (map[string]any) of them.
//
// Within sub, they may also be of the two types that package value adds.
type Vars map[string]any

// Env returns the vars as environment variables. Lists and maps become JSON.
// A var that did not arrive whole is left out.
func (v Vars) Env() remote.Env {
	env := make(remote.Env, len(v)+3)
	for name, each := range v {
		if _, broken := each.(value.Broken); !broken {
			env[name] = value.Format(each)
		}
	}
	return env
}

// Texts is Env for digests and comparisons: it has whatever arrived of each var.
func (v Vars) Texts() map[string]string {
	texts := v.Env()
	for name, each := range v {
		if broken, is := each.(value.Broken); is && broken.Arrived != nil {
			texts[name] = value.Format(broken.Arrived)
		}
	}
	return texts
}

// CheckGiven refuses the first of these vars that a shell would not get as it was meant.
func (v Vars) CheckGiven(names []string) error {
	for _, name := range names {
		each, has := v[name]
		if broken, is := each.(value.Broken); is {
			return broken
		} else if !has {
			continue
		}
		if err := shellvar.CheckKept(name); err != nil {
			return value.Unfit("%v, so no script can read the var of that name; give the var another", err)
		} else if err := remote.CheckVariable(name, value.Format(each)); err != nil {
			return value.Unfit("%v, so no script can read it; a template can", err)
		}
	}
	return nil
}

// Under returns v overlaid with stronger. It changes neither, and may return either.
// A text takes the type of what it replaces, where it can.
func (v Vars) Under(stronger Vars) Vars {
	if len(stronger) == 0 {
		return v
	} else if len(v) == 0 {
		return stronger
	}
	merged := maps.Clone(v)
	for name, each := range stronger {
		merged[name] = value.Like(v[name], each)
	}
	return merged
}

// notBooleans returns, sorted, the names of stronger's strings that replace a
// boolean of v and spell none. A template would take each for true.
func (v Vars) notBooleans(stronger Vars) (names []string) {
	for name, each := range stronger {
		text, _ := value.AsText(each)
		if _, replacesOne := v[name].(bool); replacesOne && text != "" {
			if _, spells := value.SpeltBoolean(text); !spells {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// checkBooleans refuses the first of notBooleans.
func (v Vars) checkBooleans(stronger Vars) error {
	if names := v.notBooleans(stronger); names != nil {
		return fmt.Errorf("the var %s is true or false, and %.40q is neither; write true or false", names[0], stronger[names[0]])
	}
	return nil
}

// dataAsText returns, sorted, the names of stronger's strings that replace a list or a map of v.
func (v Vars) dataAsText(stronger Vars) (names []string) {
	for name, each := range stronger {
		if _, isText := value.AsText(each); isText && value.IsData(v[name]) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// parseData reads each of dataAsText as JSON, in place. It refuses the first that cannot be.
func (v Vars) parseData(stronger Vars) (first error) {
	for _, name := range v.dataAsText(stronger) {
		if data, err := jsonvalue.ParseLike(v[name], value.Format(stronger[name])); err == nil {
			stronger[name] = data
		} else if first == nil {
			first = fmt.Errorf("%s: %w", name, err)
		}
	}
	return first
}

// Scope is the vars that do not come from the inventory.
type Scope struct {
	// Defaults lose to a host's own vars, and Overrides win over them.
	Defaults, Overrides Vars
	// Origins says where each of them is set, such as "sub.toml:4" or "--var".
	Origins map[string]string
}

// Vars returns the vars for work that has no host, such as a generator's command.
func (s Scope) Vars() Vars { return s.Defaults.Under(s.Overrides) }

// Apply returns the hosts with the defaults and overrides merged into their vars.
func (s Scope) Apply(hosts []Host) []Host {
	common, overrides := s.Vars(), Vars{}
	for name := range s.Overrides {
		overrides[name] = common[name] // with its default's type, whatever a host has
	}
	applied := make([]Host, len(hosts))
	for i, host := range hosts {
		if len(host.Vars)+len(host.inherited) == 0 {
			host.Vars = common
		} else {
			host.Vars = host.defaults(s.Defaults).Under(host.Vars).Under(overrides)
		}
		host.scope = &s
		applied[i] = host
	}
	return applied
}
