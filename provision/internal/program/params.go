package program

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/param"
	"github.com/sub/sub/remote"
)

// This file gives a step the params of its recipe. Each is the step's Let of that name, or its secret;
// else its With; else the host's var; else the default.

// WithParams returns a host as the step's expressions see it: its vars have the params, but for those that Let gives.
func (s *Step) WithParams(host inventory.Host) inventory.Host { return s.withVars(host, nil) }

// withVars returns a host with the step's params, and the values of its Let. A value that does not fit stays as it is.
func (s *Step) withVars(host inventory.Host, lets inventory.Vars) inventory.Host {
	if len(s.Params)+len(lets) == 0 {
		return host
	}
	vars := inventory.Vars{}
	for _, source := range []inventory.Vars{host.Vars, s.With, lets} {
		maps.Copy(vars, source)
	}
	for _, p := range s.Params {
		if given := vars[p.Name]; slices.Contains(s.Secrets, p.Name) {
			delete(vars, p.Name) // only its script and its templates get that
		} else if given == nil && p.Default != nil {
			vars[p.Name] = p.Default
		} else if given == nil || s.With[p.Name] != nil && lets[p.Name] == nil {
			continue
		} else if fitted, err := s.fit(p, given); err == nil {
			vars[p.Name] = fitted
		}
	}
	host.Vars = vars
	return host
}

// withSecretParams is hostFor, for a template.
func (b *Binding) withSecretParams(s *Step) inventory.Host {
	host := b.hostFor(s) // whose vars are a copy, if the step has params
	for _, p := range s.Params {
		if secret, _ := b.secret(p.Name); slices.Contains(s.Secrets, p.Name) {
			host.Vars[p.Name] = secret.Text
		}
	}
	return host
}

// fitKey tells a var's value by where it is in memory. Its fitting holds the value, so that the place is not used again.
type fitKey struct {
	param  string
	start  uintptr
	length int
}

type fitting struct{ given, fitted any }

// fit is Param.Fit, once for a list or a table that many hosts share.
func (s *Step) fit(p param.Param, given any) (any, error) {
	if s.Let[p.Name] != "" || !value.IsData(given) {
		return p.Fit(given)
	}
	where := reflect.ValueOf(given)
	key := fitKey{p.Name, where.Pointer(), where.Len()}
	found, _ := s.fittings.Load(key)
	if earlier, known := found.(fitting); known {
		return earlier.fitted, nil
	}
	fitted, err := p.Fit(given)
	if err == nil {
		s.fittings.Store(key, fitting{given, fitted})
	}
	return fitted, err
}

// takesFromVar reports whether the step itself does not give a param.
func (s *Step) takesFromVar(p param.Param) bool {
	return s.With[p.Name] == nil && s.Let[p.Name] == "" && !slices.Contains(s.Secrets, p.Name)
}

type missingParamError struct{ param.Param }

func (e missingParamError) Error() string {
	return fmt.Sprintf("its recipe needs the param %s: %s\ngive it in the step, as with = { %[1]s = … }, or set a var of that name", e.Name, e.Doc)
}

func (missingParamError) Unwrap() error { return ErrNotSet }

// checkParamNames refuses a required param that no host has a var for.
func (s *Step) checkParamNames(known *value.Names) error {
	for _, p := range s.Params {
		if missing, _ := known.MissingVar([]string{p.Name}); missing != nil && p.Required() && s.takesFromVar(p) {
			return &SpecError{s.Name, -1, missingParamError{p}}
		}
	}
	return nil
}

// namesWith returns the known names, with the step's params and some more vars.
func (s *Step) namesWith(known *value.Names, more ...string) *value.Names {
	if len(s.Params)+len(more) == 0 {
		return known
	}
	names, own := new(value.Names), map[string]any{}
	names.Join(known)
	for _, name := range append(param.Names(s.Params), more...) {
		own[name] = true
	}
	names.Add(own, nil)
	return names
}

// checkParams refuses a value that does not fit its param, among the host's vars and the given values of the
// step's Let. If the step is sure to run, it also refuses a param that is missing.
func (b *Binding) checkParams(s *Step, lets inventory.Vars, runs bool) error {
	for _, p := range s.Params {
		given, source := lets[p.Name], "let"
		if s.takesFromVar(p) {
			given, source = b.Host.Vars[p.Name], "the var"
			if place := b.Host.Origin(p.Name); place != "" {
				source += " from " + place
			}
		}
		if given == nil && runs && p.Required() && s.takesFromVar(p) {
			return b.mistake(s, -1, missingParamError{p})
		} else if given == nil {
			continue
		}
		fitted, err := s.fit(p, given)
		if err == nil && value.IsData(fitted) && !value.IsData(given) && b.isSecretVar(s, p.Name) { // no mask would know its parts
			err = fmt.Errorf("%s is a secret text, and so is not read as JSON; make it a list or a table itself", p.Name)
		} else if _, misfit := errors.AsType[*param.Misfit](err); misfit && b.isSecret(s, p.Name, value.Format(given)) {
			err = fmt.Errorf("%s does not fit, and is not shown, since it may hold a secret; the recipe says of it: %s", p.Name, p.Doc)
		}
		if err != nil {
			return b.mistake(s, -1, fmt.Errorf("%w; it is %s", err, source))
		}
	}
	for name, words := range s.paramWords(s.withVars(b.Host, lets).Vars) {
		if err := remote.CheckVariable(name, words); err != nil && slices.Contains(s.shellVars, name) {
			return b.mistake(s, -1, fmt.Errorf("%w; share its items among several steps", err))
		}
	}
	return nil
}

// paramWords returns a variable for each param that is a list or a table.
func (s *Step) paramWords(vars inventory.Vars) remote.Env {
	env := remote.Env{}
	for _, p := range s.Params {
		if value.IsData(vars[p.Name]) {
			env[p.WordsName()] = p.Words(vars[p.Name])
		}
	}
	return env
}

// UnaskedParams names the params that a step need not have, and gets from vars. A var may have such a name by chance.
func (b *Binding) UnaskedParams(s *Step) (names []string) {
	for _, p := range s.Params {
		if !p.Required() && s.takesFromVar(p) && b.Host.Vars[p.Name] != nil {
			names = append(names, p.Name)
		}
	}
	return names
}

// addParamInputs makes the params inputs, whether or not the script names them. Those of With are in the checksum instead.
func (b *Binding) addParamInputs(s *Step, inputs map[string]string) {
	if len(s.Params) == 0 {
		return
	}
	vars := b.hostFor(s).Vars
	for _, p := range s.Params {
		delete(inputs, p.Name)
		if s.takesFromVar(p) && vars[p.Name] != nil {
			inputs[p.Name] = value.Format(vars[p.Name])
		}
	}
}
