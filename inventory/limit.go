package inventory

import (
	"fmt"
	"path"
	"strings"

	"github.com/sub/sub/internal/suggest"
)

// Limit returns the hosts that any of the patterns picks, in their own order.
// A pattern is a host's name; failing that, a glob over names and addresses.
// One that picks nothing is an error, since it is most likely mistyped.
func Limit(hosts []Host, patterns []string) ([]Host, error) {
	positions := make(map[string]int, len(hosts))
	names := make([]string, len(hosts))
	for i, host := range hosts {
		positions[host.Name], names[i] = i, host.Name
	}
	picked := make([]bool, len(hosts))
	for _, pattern := range patterns {
		position, found := positions[pattern]
		if found {
			picked[position] = true
			continue
		}
		for i, host := range hosts {
			if globMatches(pattern, host.Name) || globMatches(pattern, host.Target.Host) {
				picked[i], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("no host matches %q%s", pattern, suggest.Hint(pattern, names))
		}
	}
	var kept []Host
	for i, host := range hosts {
		if picked[i] {
			kept = append(kept, host)
		}
	}
	return kept, nil
}

func globMatches(pattern, name string) bool {
	matches, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name)) // a bad glob matches nothing
	return matches
}
