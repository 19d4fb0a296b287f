package inventory

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/option"
)

// This file knows how other tools, such as Ansible and pdsh, spell a set of hosts. None of
// those spellings is followed, since some are also globs that pick other hosts.

// PatternError is a pattern of a Limit that is wrongly written, unlike one that only matches no host.
type PatternError struct {
	Pattern string
	Err     error
}

func (e *PatternError) Error() string { return fmt.Sprintf("%.300q: %v", e.Pattern, e.Err) }
func (e *PatternError) Unwrap() error { return e.Err }

var (
	// brackets has the text between them as its second group. An escaped bracket opens none.
	brackets     = regexp.MustCompile(`(^|[^\\])\[([^\[\]]*)\]`)
	foreignRange = regexp.MustCompile(`^(\d+|[A-Za-z])(?::|-|\.\.)(\d+|[A-Za-z])$`)
	subscript    = regexp.MustCompile(`^(.+)\[(-?\d+)\]$`)
	// bareRange is one in a name without braces: 192.0.2.1-9, or web1..9.
	bareRange = regexp.MustCompile(`^(\d+\.\d+\.\d+\.)(\d+)-(\d+)$|^([^{}]*?)(\d+)\.\.(\d+)$`)
)

// eachBracketed replaces each pair of brackets, given what is between them.
func eachBracketed(text string, replace func(inside string) string) string {
	var result strings.Builder
	for span := brackets.FindStringSubmatchIndex(text); span != nil; span = brackets.FindStringSubmatchIndex(text) {
		result.WriteString(text[:span[3]] + replace(text[span[4]:span[5]]))
		text = text[span[1]:]
	}
	return result.String() + text
}

// withBraces respells ranges such as web[01:03] and web[1-3].
func withBraces(text string) string {
	return eachBracketed(text, func(inside string) string {
		if ends := foreignRange.FindStringSubmatch(inside); ends != nil {
			return "{" + ends[1] + ".." + ends[2] + "}"
		}
		return "[" + inside + "]"
	})
}

// checkListedRange refuses a range in a list of hosts that is not in braces.
func checkListedRange(text string) error {
	respelt := bareRange.ReplaceAllString(withBraces(text), "$1$4{$2$5..$3$6}")
	if respelt != text {
		return fmt.Errorf("a range goes in braces; write %q", respelt)
	}
	return nil
}

// checkBrackets refuses those that a glob would take for one character, though they hold a range.
func checkBrackets(glob string) (err error) {
	eachBracketed(glob, func(inside string) string {
		switch _, notAddress := netip.ParseAddr(inside); {
		case notAddress == nil:
		case foreignRange.MatchString(inside) && (len(inside) > len("1-3") || inside[1] != '-'):
			err = fmt.Errorf("[%s] is no range here, and picks no positions in a group; for a range of names, write '%s'", inside, withBraces(glob))
		case strings.Contains(inside, "..") || strings.Contains(inside, ":") && !strings.Contains(inside, "::"):
			err = fmt.Errorf("[%s] is no range here, and picks no positions in a group; name the hosts, as in 'web{1..3}'", inside)
		}
		return ""
	})
	return err
}

// checkSubscript refuses web[0], and web[12] where a group web has a host at that position.
func (x hostIndex) checkSubscript(glob string) error {
	parts := subscript.FindStringSubmatch(glob)
	if parts == nil {
		return nil
	}
	stem, digits := parts[1], parts[2]
	group := strings.TrimPrefix(stem, groupPrefix)
	if position, _ := strconv.Atoi(digits); len(digits) == 1 || position < 0 || position < len(x.byGroup[group]) && digits[0] != '0' || group == everyHost {
		return fmt.Errorf("[%s] picks no position in a group here; name the hosts, as in 'web1' or 'web{1,2}'", digits)
	}
	return nil
}

// explainHabit says how to write an Ansible pattern that has matched no host. It is nil for any other.
func (x hostIndex) explainHabit(glob string) error {
	var items, required []string
	terms := strings.Split(strings.ReplaceAll(glob, groupPrefix, ""), ":")
	for _, term := range terms {
		name := strings.TrimLeft(term, "!&")
		switch operator := strings.TrimSuffix(term, name); {
		case operator == "&":
			required = append(required, fmt.Sprintf("%q in host.groups", name))
		case x.isGroup(name) && x.byName[name] == nil:
			items = append(items, operator+groupPrefix+name)
		default:
			items = append(items, term)
		}
	}
	switch {
	case len(required) > 0 && len(items) == 0:
		return fmt.Errorf("& joins no groups here; in its place, add %s '%s'", option.Where, strings.Join(required, " && "))
	case len(required) > 0:
		return fmt.Errorf("& joins no groups here; write %s '%s' %s '%s'", option.Limit, strings.Join(items, ","), option.Where, strings.Join(required, " && "))
	case len(terms) > 1 && !likeAddress.MatchString(glob):
		return fmt.Errorf("commas go between the items, not colons; write '%s'", strings.Join(items, ","))
	case len(terms) == 1 && items[0] != glob && strings.Contains(items[0], groupPrefix):
		return fmt.Errorf("no host has this name; for the group, write '%s'", items[0])
	}
	return nil
}

// likeAddress matches a pattern whose colons are those of a port, or of an IPv6 address.
var likeAddress = regexp.MustCompile(`::|^[^:]*:[\d*?\[\]-]*$|^[\d*?\[\]\\a-f]*(:[\d*?\[\]\\a-f]*){3,}$|^\d{4}:`)

func (x hostIndex) isGroup(glob string) bool {
	return glob == everyHost || matching(glob, x.byGroup) != nil
}

func explainRegexp(expression string, negated bool) error {
	operator := "matches"
	if negated {
		operator = "not matches"
	}
	return fmt.Errorf("~ starts no regular expression here; in its place, write a glob, or add %s 'host.name %s %q'", option.Where, operator, "^(?:"+expression+")")
}
