package inventory

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sub/sub/remote"
)

// Places say where a generator is written, each such as "sub.toml:4", for messages.
type Places struct {
	Stage string
	// Vars has the place of each of the generator's vars.
	Vars map[string]string
}

// source is what all the hosts of one generator have in common.
type source struct {
	// name is that of the file or the output that lists them.
	name      string
	vars      Vars
	groups    []string
	places    Places
	unmanaged bool
	// isTable is whether a text may stand for a list or a table, as in a cell.
	isTable bool
	// isOutput is whether the name is the same for other generators.
	isOutput bool
}

func (s *source) placeOfVar(name string) string {
	return cmp.Or(s.places.Vars[name], s.places.Stage, s.name)
}

// origin is one mention of a host, with what the host itself has there.
type origin struct {
	source *source
	line   int // zero, if it is not known
	target remote.Target
	own    Vars
}

func (o origin) String() string {
	if o.line == 0 {
		return o.source.name
	} else if o.source.isOutput && o.source.places.Stage != "" {
		return fmt.Sprintf("%s:%d of %s", o.source.name, o.line, o.source.places.Stage)
	}
	return fmt.Sprintf("%s:%d", o.source.name, o.line)
}

// Origin returns where one of the host's vars is set, such as "hosts.csv:3", or "" if that is not known.
func (h Host) Origin(name string) string {
	if h.scope != nil && h.scope.Overrides[name] != nil {
		return h.scope.Origins[name]
	}
	if place, _ := h.placeOfVar(name); place != "" || h.scope == nil {
		return place
	}
	return h.scope.Origins[name]
}

// placeOfVar also reports whether the var is the host's own, and not its generator's.
func (h Host) placeOfVar(name string) (place string, own bool) {
	for _, each := range h.origins {
		if _, sets := each.own[name]; sets {
			return each.String(), true
		} else if _, sets := each.source.vars[name]; sets {
			return each.source.placeOfVar(name), false
		}
	}
	return "", false
}

// originOf returns the first mention whose target passes a test. There must be one.
func (h Host) originOf(test func(remote.Target) bool) origin {
	return h.origins[slices.IndexFunc(h.origins, func(o origin) bool { return test(o.target) })]
}
