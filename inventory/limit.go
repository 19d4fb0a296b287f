package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/internal/suggest"
)

const (
	groupPrefix = "group:"
	// everyHost is the group that no host need be put in.
	everyHost = "all"
)

// Limit returns the hosts that any of the patterns picks, in their own order.
// A pattern is a host's name; failing that, group:NAME, or a glob over names and
// addresses. Either may hold ranges such as web{1..3}.
//
// A pattern after ! leaves hosts out, wherever it stands; if there is no other kind,
// the rest are kept. A pattern that picks nothing is an error, since it is most
// likely mistyped, and so is leaving out every host. One that is wrongly written is a *PatternError.
func Limit(hosts []Host, patterns []string) ([]Host, error) {
	index := newHostIndex(hosts)
	wanted, unwanted := make([]bool, len(hosts)), make([]bool, len(hosts))
	onlyNegations := len(patterns) > 0
	for _, text := range patterns {
		pattern, negated := strings.CutPrefix(text, "!")
		marks := unwanted
		if !negated {
			marks, onlyNegations = wanted, false
		} else if pattern == "" || pattern[0] == '!' {
			return nil, &PatternError{text, errors.New("one ! goes right before what is to be left out, as in '!web1'")}
		}
		if err := index.mark(pattern, negated, marks); err != nil {
			return nil, err
		}
	}
	var kept []Host
	for i, host := range hosts {
		if (wanted[i] || onlyNegations) && !unwanted[i] {
			kept = append(kept, host)
		}
	}
	if kept == nil && len(patterns) > 0 {
		return nil, errors.New("no host matches: the patterns after ! leave them all out")
	}
	return kept, nil
}

// hostIndex holds the positions of hosts, by all that a pattern may call them.
type hostIndex struct {
	names                    []string
	byName, byAlias, byGroup map[string][]int
}

func newHostIndex(hosts []Host) hostIndex {
	x := hostIndex{byName: map[string][]int{}, byAlias: map[string][]int{}, byGroup: map[string][]int{}}
	for i, host := range hosts {
		x.byName[host.Name], x.names = append(x.byName[host.Name], i), append(x.names, host.Name)
		for _, alias := range []string{canonicalName(host.Name).Host, strings.ToLower(host.Name), strings.ToLower(host.Target.Host)} {
			x.byAlias[alias] = append(x.byAlias[alias], i)
		}
		for _, group := range host.Groups {
			x.byGroup[group] = append(x.byGroup[group], i)
		}
	}
	return x
}

func (x hostIndex) mark(text string, negated bool, marks []bool) error {
	sign := ""
	if negated {
		sign = "!"
	}
	if expression, isRegexp := strings.CutPrefix(text, "~"); isRegexp {
		return &PatternError{sign + text, explainRegexp(expression, negated)}
	}
	pattern, err := parseBraces(text)
	if err != nil {
		return &PatternError{sign + text, err}
	}
	for i := range pattern.count {
		glob := pattern.name(i)
		if err := x.checkGlob(sign, glob); err != nil {
			return &PatternError{sign + text, err}
		}
		positions, err := x.find(glob)
		if err != nil {
			if habit := x.explainHabit(sign + glob); habit != nil {
				return &PatternError{sign + text, habit}
			}
			return err
		}
		for _, position := range positions {
			marks[position] = true
		}
	}
	return nil
}

// checkGlob refuses one that is malformed, or would pick other hosts than it seems to.
func (x hostIndex) checkGlob(sign, glob string) error {
	if x.byName[glob] != nil || x.byAlias[strings.ToLower(glob)] != nil {
		return nil
	} else if err := cmp.Or(checkBrackets(sign+glob), x.checkSubscript(glob)); err != nil {
		return err
	} else if _, err := path.Match(glob, ""); err != nil {
		return errors.New("it is not a glob such as 'web[1-3]'; a choice goes in braces, as in 'web{1,3}'")
	}
	return nil
}

func (x hostIndex) find(glob string) ([]int, error) {
	if positions := x.byName[glob]; positions != nil {
		return positions, nil
	} else if positions := matching(strings.ToLower(glob), x.byAlias); positions != nil {
		return positions, nil
	} else if group, isGroup := strings.CutPrefix(glob, groupPrefix); isGroup {
		return x.findGroup(group)
	}
	return nil, fmt.Errorf("no host matches %q%s", glob, suggest.Hint(glob, x.names))
}

func (x hostIndex) findGroup(glob string) ([]int, error) {
	switch positions := matching(glob, x.byGroup); {
	case positions != nil:
		return positions, nil
	case glob == everyHost:
		return slices.Concat(slices.Collect(maps.Values(x.byName))...), nil
	case len(x.byGroup) == 0:
		return nil, fmt.Errorf("no host matches %q, since none is in any group", groupPrefix+glob)
	}
	return nil, fmt.Errorf("no host matches %q%s", groupPrefix+glob, suggest.Hint(glob, slices.Sorted(maps.Keys(x.byGroup))))
}

func matching(glob string, byWord map[string][]int) []int {
	positions := byWord[glob]
	if positions != nil || !strings.ContainsAny(glob, "*?[") {
		return positions
	}
	glob = eachBracketed(glob, func(inside string) string {
		if strings.Contains(inside, ":") { // an IPv6 address
			return `\[` + inside + `\]`
		} else if rest, negated := strings.CutPrefix(inside, "!"); negated {
			return "[^" + rest + "]"
		}
		return "[" + inside + "]"
	})
	for word, hosts := range byWord {
		if matches, _ := path.Match(glob, word); matches { // a bad glob matches nothing
			positions = append(positions, hosts...)
		}
	}
	return positions
}
