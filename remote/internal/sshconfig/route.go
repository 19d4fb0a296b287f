package sshconfig

import (
	"errors"
	"slices"
	"strings"

	"github.com/sub/sub/remote/internal/destination"
	"github.com/sub/sub/remote/internal/hosterr"
)

// Route returns the settings of every hop on the way to a target, which comes
// last.
func (r *Resolver) Route(target destination.Target, flags Flags) ([]*Settings, error) {
	var route []*Settings
	var seen []string
	for {
		hop, err := r.Resolve(target, flags)
		if failure, ok := errors.AsType[*hosterr.Error](err); ok && route != nil {
			return nil, &hosterr.Error{Cause: hosterr.BadConfig, Jump: target.String(), Message: failure.Message, Detail: failure.Detail}
		} else if err != nil {
			return nil, err
		}
		route = append([]*Settings{hop}, route...)
		chain := hop.Expand(hop.Get("proxyjump"))
		if chain == "" {
			return route, nil
		}
		jumps, err := parseJumps(chain)
		if err != nil {
			return nil, &hosterr.Error{Cause: hosterr.BadConfig, Message: "ProxyJump: " + err.Error()}
		}
		if len(jumps) == 0 { // a token expanded to "none"
			return route, nil
		}
		if slices.Contains(seen, chain) || len(seen) == longestRoute {
			return nil, &hosterr.Error{Cause: hosterr.BadConfig, Message: "the jump hosts form a loop: " + strings.Join(append(seen, chain), " is behind ")}
		}
		seen = append(seen, chain)

		// As in ssh, the last jump is reached through those before it, and
		// only the first follows a ProxyJump of its own.
		target, flags = jumps[len(jumps)-1], flags.forJump()
		if before := strings.LastIndexByte(chain, ','); before >= 0 {
			flags.list = append(flags.list, flag{"proxyjump", chain[:before]})
		}
	}
}

// longestRoute ends loops that never repeat a name, such as "ProxyJump x.%h".
const longestRoute = 16

func parseJumps(chain string) ([]destination.Target, error) {
	if strings.EqualFold(chain, "none") {
		return nil, nil
	}
	var hops []destination.Target
	for hop := range strings.SplitSeq(chain, ",") {
		target, err := destination.Parse(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(hop), "ssh://"), "/"))
		if err != nil {
			return nil, err
		}
		hops = append(hops, target)
	}
	return hops, nil
}
