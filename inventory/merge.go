package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/remote"
)

// disagreement is the error of a mention that contradicts an earlier one of the same host.
type disagreement struct{ error }

func disagreef(format string, args ...any) error { return disagreement{fmt.Errorf(format, args...)} }

// agree reports whether a step gets the same from either value, as from the cell 7 and the number 7.
func agree(a, b any) bool {
	_, aBroken := a.(value.Broken)
	_, bBroken := b.(value.Broken)
	return aBroken == bBroken && value.Format(value.Like(b, a)) == value.Format(value.Like(a, b))
}

// merge adds what a later mention of the host, by its canonical name, has and the host lacks. It fails, and
// changes nothing, if a value that is the later mention's own would be lost.
func (h *Host) merge(name remote.Target, later Host) error {
	hasAddress := func(target remote.Target) bool { return !strings.EqualFold(target.Host, name.Host) }
	if hasAddress(h.Target) && hasAddress(later.Target) && !strings.EqualFold(h.Target.Host, later.Target.Host) {
		return fmt.Errorf("%s has two addresses, %s here and %s at %s; correct one, or give each machine a name of its own",
			later.Name, later.Target.Host, h.Target.Host, h.originOf(hasAddress))
	}
	if err := cmp.Or(h.checkLogin(later), h.checkOwnVars(later)); err != nil {
		return err
	}
	before := *h
	if !hasAddress(h.Target) && hasAddress(later.Target) {
		h.Target.Host = later.Target.Host
	}
	h.Target.User, h.Target.Port = cmp.Or(h.Target.User, later.Target.User), cmp.Or(h.Target.Port, later.Target.Port)
	h.Target.Refusal = cmp.Or(h.Target.Refusal, later.Target.Refusal)
	if h.Unmanaged && !later.Unmanaged { // and is reached as that mention says
		h.Unmanaged, h.Target.Via = false, later.Target.Via
	}
	h.inherited = joinVars(h.Name, h.inherited, later.inherited)
	h.Vars, h.Groups = later.Vars.Under(h.Vars), joinGroups(h.Groups, later.Groups)
	if h.Target != before.Target || len(h.Vars) > len(before.Vars) {
		h.origins = append(h.origins, later.origins...)
	}
	return nil
}

func (h *Host) checkLogin(later Host) error {
	if user := later.Target.User; user != "" && h.Target.User != "" && user != h.Target.User {
		return disagreef("%s has the user %s here, and %s at %s; remove one, or for two hosts, write each name as user@name",
			later.Name, user, h.Target.User, h.originOf(func(target remote.Target) bool { return target.User != "" }))
	}
	// A mention without a port may be of another host, if one table has both, or if there are two ports to choose from.
	first, port := h.origins[0], later.Target.Port
	if port != 0 && port != h.Target.Port && (h.Target.Port != 0 || first.source == later.origins[0].source) {
		return disagreef("%s has the port %d here, and none at %s; give it its port there too", later.Name, port, first)
	}
	return nil
}

// checkOwnVars quotes no value, since one may be a secret that is too short to be masked.
func (h *Host) checkOwnVars(later Host) error {
	mention := later.origins[0]
	var differing []string
	for name := range mention.own {
		if first, has := h.Vars[name]; has && !agree(first, later.Vars[name]) {
			differing = append(differing, name)
		}
	}
	if differing == nil {
		if names := later.Vars.notBooleans(h.Vars); names != nil {
			return disagreef("%s: %s: %w", later.Name, h.Origin(names[0]), later.Vars.checkBooleans(h.Vars))
		}
		return nil
	}
	name := slices.Min(differing)
	place, own := h.placeOfVar(name)
	switch {
	case !own:
		return disagreef("%s has its own %s here, which would lose to the vars at %s; list this first, or move that var to [vars]", later.Name, name, place)
	case mention.source.isTable && h.origins[0].source == mention.source:
		return disagreef(`%s has one %s here, and another at %s; make them agree, or if another column names the hosts, set column = "HEADING" on this stage`, later.Name, name, place)
	}
	return disagreef("%s has one %s here, and another at %s; remove one, or make them agree", later.Name, name, place)
}
