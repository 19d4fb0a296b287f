package inventory

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/remote"
)

// Vars are named values: strings, ints, float64s and bools, and lists ([]any) and
// maps (map[string]any) of them.
type Vars map[string]any

// Env returns the vars as environment variables. Lists and maps become JSON.
func (v Vars) Env() remote.Env {
	env := make(remote.Env, len(v)+3)
	for name, value := range v {
		env[name] = formatValue(value)
	}
	return env
}

// formatValue returns a var as the environment gets it.
func formatValue(value any) string {
	switch value := value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any, map[string]any:
		if text, err := json.Marshal(value); err == nil {
			return string(text)
		}
	}
	return fmt.Sprint(value)
}

// Under returns v overlaid with stronger. It changes neither, and may return either.
// A string takes the type of what it replaces, where it can: to a template,
// "false" is true.
func (v Vars) Under(stronger Vars) Vars {
	if len(stronger) == 0 {
		return v
	} else if len(v) == 0 {
		return stronger
	}
	merged := maps.Clone(v)
	for name, value := range stronger {
		if text, ok := value.(string); ok {
			value = typedLike(v[name], text)
		}
		merged[name] = value
	}
	return merged
}

var booleans = map[string]bool{
	"true": true, "yes": true, "y": true, "t": true, "x": true, "on": true, "1": true,
	"false": false, "no": false, "n": false, "f": false, "off": false, "0": false,
}

// notBooleans returns, sorted, the names of stronger's strings that replace a
// boolean of v and spell none. A template would take each for true.
func (v Vars) notBooleans(stronger Vars) (names []string) {
	for name, value := range stronger {
		text, _ := value.(string)
		if _, replacesOne := v[name].(bool); replacesOne && text != "" {
			if _, known := booleans[strings.ToLower(text)]; !known {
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
	for name, value := range stronger {
		switch v[name].(type) {
		case []any, map[string]any:
			if _, isText := value.(string); isText {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// parseData reads each of dataAsText as JSON, in place. It refuses the first that cannot be.
func (v Vars) parseData(stronger Vars) (first error) {
	for _, name := range v.dataAsText(stronger) {
		if value, err := jsonvalue.ParseLike(v[name], formatValue(stronger[name])); err == nil {
			stronger[name] = value
		} else if first == nil {
			first = fmt.Errorf("%s: %w", name, err)
		}
	}
	return first
}

func typedLike(model any, text string) any {
	switch model.(type) {
	case bool:
		if value, ok := booleans[strings.ToLower(text)]; ok {
			return value
		}
	case int, float64: // only if nothing is lost: 1.10 may be a version
		if number, err := strconv.Atoi(text); err == nil && formatValue(number) == text {
			if _, isFloat := model.(float64); isFloat {
				return float64(number)
			}
			return number
		}
		if number, err := strconv.ParseFloat(text, 64); err == nil && formatValue(number) == text && strings.Contains(text, ".") {
			return number
		}
	}
	return text
}

// Scope is the vars that do not come from the inventory.
type Scope struct {
	// Defaults lose to a host's own vars, and Overrides win over them.
	Defaults, Overrides Vars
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
		if len(host.Vars) == 0 {
			host.Vars = common
		} else {
			host.Vars = s.Defaults.Under(host.Vars).Under(overrides)
		}
		applied[i] = host
	}
	return applied
}

// withVars gives a generator's vars to its hosts, whose own win.
func withVars(vars Vars, add func(Host) error) func(Host) error {
	return func(host Host) error {
		host.Vars = vars.Under(host.Vars)
		return add(host)
	}
}
