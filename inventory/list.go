package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// FromList takes hosts from names, ranges such as web{01..20}, choices such as
// {web,db}1, and CIDR blocks.
type FromList struct {
	Patterns []string
	Vars     Vars
	Groups   []string
	Places   Places
	// Unmanaged is as in Host.
	Unmanaged bool
}

// Type implements Stage.
func (FromList) Type() string { return "gen/list" }

func (g FromList) generate(_ context.Context, _ Options, to sink) error {
	for _, text := range g.Patterns {
		pattern, err := parsePattern(text)
		for i := 0; err == nil && i < pattern.count; i++ {
			var host Host
			if host, err = ParseHost(pattern.name(i)); err == nil {
				err = to.add(entry{Host: host})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CountPattern checks one pattern of a FromList, and returns how many hosts it
// stands for, without making them.
func CountPattern(text string) (int, error) {
	pattern, err := parsePattern(text)
	for _, index := range []int{0, pattern.count - 1} {
		if err == nil {
			_, err = ParseHost(pattern.name(index))
		}
	}
	return pattern.count, err
}

// A pattern is a list of names that is never held in memory.
type pattern struct {
	count int
	name  func(index int) string
}

func literal(text string) pattern { return pattern{1, func(int) string { return text }} }

func parsePattern(text string) (pattern, error) {
	parse := parseBraces
	if strings.Contains(text, "/") {
		parse = parseBlock
	}
	parsed, err := parse(text)
	if err = cmp.Or(checkListedRange(text), err); err != nil {
		return pattern{}, fmt.Errorf("%.300q: %w", text, err)
	}
	return parsed, nil
}

func parseBlock(text string) (pattern, error) {
	block, err := netip.ParsePrefix(text)
	if err != nil {
		return pattern{}, errors.New("not a CIDR block such as 192.0.2.0/24")
	}
	free := block.Addr().BitLen() - block.Bits()
	if free > 18 {
		return pattern{}, ErrTooManyHosts
	}
	first, count := 0, 1<<free
	if free > 1 { // in the smallest blocks, every address is a host's
		first, count = 1, count-1
		if block.Addr().Is4() {
			count--
		}
	}
	return pattern{count, func(index int) string {
		bytes := block.Masked().Addr().AsSlice()
		for i, rest := len(bytes)-1, first+index; rest > 0; i, rest = i-1, rest>>8 {
			bytes[i] |= byte(rest & 0xff)
		}
		address, _ := netip.AddrFromSlice(bytes)
		return address.String()
	}}, nil
}

var (
	braces      = regexp.MustCompile(`\{[^{}]*\}`)
	numberRange = regexp.MustCompile(`^(\d+)\.\.(\d+)$`)
	letterRange = regexp.MustCompile(`^(?:[a-z]\.\.[a-z]|[A-Z]\.\.[A-Z])$`)
)

func parseBraces(text string) (pattern, error) {
	if len(text) > 4096 {
		return pattern{}, errors.New("a pattern has at most 4096 characters")
	}
	var parts []pattern
	total, done := 1, 0
	for _, span := range braces.FindAllStringIndex(text, -1) {
		choice, err := parseChoice(text[span[0]+1 : span[1]-1])
		if err != nil {
			return pattern{}, err
		}
		if total *= choice.count; total > MaxHosts {
			return pattern{}, ErrTooManyHosts
		}
		parts, done = append(parts, literal(text[done:span[0]]), choice), span[1]
	}
	parts = append(parts, literal(text[done:]))
	return pattern{total, func(index int) string {
		var name strings.Builder
		span := total
		for _, part := range parts { // the last varies fastest, as in a shell
			span /= part.count
			name.WriteString(part.name(index / span % part.count))
		}
		return name.String()
	}}, nil
}

func parseChoice(text string) (pattern, error) {
	if letterRange.MatchString(text) {
		return between(int(text[0]), int(text[3]), func(n int) string { return fmt.Sprintf("%c", n) }), nil
	}
	if ends := numberRange.FindStringSubmatch(text); ends != nil {
		from, err1 := strconv.Atoi(ends[1])
		to, err2 := strconv.Atoi(ends[2])
		if err1 != nil || err2 != nil || max(from, to)-min(from, to) >= MaxHosts {
			return pattern{}, ErrTooManyHosts
		}
		width := 0
		if len(ends[1]) > 1 && ends[1][0] == '0' || len(ends[2]) > 1 && ends[2][0] == '0' {
			width = max(len(ends[1]), len(ends[2]))
		}
		return between(from, to, func(n int) string { return fmt.Sprintf("%0*d", width, n) }), nil
	}
	words := strings.Split(text, ",")
	if len(words) < 2 {
		return pattern{}, fmt.Errorf("{%s} is neither a range such as {01..20} nor a choice such as {a,b}", text)
	}
	return pattern{len(words), func(index int) string { return words[index] }}, nil
}

func between(from, to int, format func(int) string) pattern {
	step := 1
	if to < from {
		step = -1
	}
	return pattern{(to-from)*step + 1, func(index int) string { return format(from + index*step) }}
}
