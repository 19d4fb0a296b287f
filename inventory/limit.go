package inventory

import (
	"fmt"
	"path"
	"strings"

	"github.com/sub/sub/internal/suggest"
)

// Limit returns the hosts that any of the patterns picks, in their own order.
// A pattern is a host's name; failing that, a glob over names and addresses,
// which may hold ranges such as web{1..3}. One that picks nothing is an error,
// since it is most likely mistyped.
func Limit(hosts []Host, patterns []string) ([]Host, error) {
	names := make([]string, len(hosts))
	byName, byAlias := map[string][]int{}, map[string][]int{}
	for i, host := range hosts {
		byName[host.Name], names[i] = []int{i}, host.Name
		for _, alias := range []string{canonicalName(host.Name).Host, strings.ToLower(host.Name), strings.ToLower(host.Target.Host)} {
			byAlias[alias] = append(byAlias[alias], i)
		}
	}
	picked := make([]bool, len(hosts))
	for _, text := range patterns {
		pattern, err := parseBraces(text)
		if err != nil {
			return nil, fmt.Errorf("%.300q: %w", text, err)
		}
		for i := range pattern.count {
			positions := byName[pattern.name(i)]
			if positions == nil {
				positions = matching(strings.ToLower(pattern.name(i)), byAlias)
			}
			if positions == nil && strings.HasPrefix(text, "!") {
				return nil, fmt.Errorf("%.300q: a pattern cannot leave hosts out; name those to keep", text)
			} else if positions == nil {
				return nil, fmt.Errorf("no host matches %q%s", pattern.name(i), suggest.Hint(pattern.name(i), names))
			}
			for _, position := range positions {
				picked[position] = true
			}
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

func matching(glob string, byAlias map[string][]int) []int {
	positions := byAlias[glob]
	if positions != nil || !strings.ContainsAny(glob, "*?[") {
		return positions
	}
	for alias, hosts := range byAlias {
		if matches, _ := path.Match(glob, alias); matches { // a bad glob matches nothing
			positions = append(positions, hosts...)
		}
	}
	return positions
}
