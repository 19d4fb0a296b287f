package mask

import (
	"cmp"
	"slices"
)

// automaton finds any number of patterns in one pass over a text, after Aho and Corasick. A state
// stands for the start of a pattern. Secrets share little, so nearly every state has one way on, to
// the state after it, and costs 14 bytes. The libraries for this take about 100 for each byte of
// a pattern, and do not tell how much of one a text ends with, which a stream must know.
type automaton struct {
	patterns []string
	size     int // of them all

	label []byte // that leads to a state
	ways  []ways
	depth []int32
	// fallback is the state of the longest proper end of a state's text, and longest the length of the longest pattern that it ends with.
	fallback, longest []int32
	// fromStart and branches hold the ways on that do not lead to the next state.
	fromStart [256]int32
	branches  map[branch]int32
}

type ways uint8

const (
	toNext ways = 1 << iota
	toBranch
)

type branch struct {
	from int32
	by   byte
}

func newAutomaton(patterns []string) *automaton {
	a := &automaton{patterns: patterns, branches: map[branch]int32{}}
	a.addState(0, 0)
	for _, pattern := range patterns {
		a.insert(pattern)
	}
	a.link()
	return a
}

func (a *automaton) addState(label byte, depth int) int32 {
	a.label, a.ways, a.depth, a.longest = append(a.label, label), append(a.ways, 0), append(a.depth, int32(depth)), append(a.longest, 0)
	return int32(len(a.label) - 1)
}

// child returns 0 if there is no such way on.
func (a *automaton) child(state int32, by byte) int32 {
	switch {
	case state == 0:
		return a.fromStart[by]
	case a.ways[state]&toNext != 0 && a.label[state+1] == by:
		return state + 1
	case a.ways[state]&toBranch != 0:
		return a.branches[branch{state, by}]
	}
	return 0
}

func (a *automaton) insert(pattern string) {
	state := int32(0)
	for i, b := range []byte(pattern) {
		next := a.child(state, b)
		if next == 0 {
			switch next = a.addState(b, i+1); {
			case state == 0:
				a.fromStart[b] = next
			case next == state+1:
				a.ways[state] |= toNext
			default:
				a.ways[state] |= toBranch
				a.branches[branch{state, b}] = next
			}
		}
		state = next
	}
	a.longest[state], a.size = int32(len(pattern)), a.size+len(pattern)
}

// link walks all the patterns side by side, since a state's fallback comes from those of shorter ones.
func (a *automaton) link() {
	a.fallback = make([]int32, len(a.label))
	patterns := slices.SortedFunc(slices.Values(a.patterns), func(x, y string) int { return cmp.Compare(len(y), len(x)) })
	states := make([]int32, len(patterns))
	for depth := 0; depth < len(patterns[0]); depth++ {
		for i := 0; i < len(patterns) && depth < len(patterns[i]); i++ {
			parent, b := states[i], patterns[i][depth]
			state := a.child(parent, b)
			if parent != 0 {
				a.fallback[state] = a.step(a.fallback[parent], b)
			}
			a.longest[state], states[i] = max(a.longest[state], a.longest[a.fallback[state]]), state
		}
	}
}

func (a *automaton) step(state int32, b byte) int32 {
	for {
		if next := a.child(state, b); next != 0 || state == 0 {
			return next
		}
		state = a.fallback[state]
	}
}

// span is a part of a text, from its first byte to before its last.
type span struct{ start, end int }

// addSpan joins a span to those that it overlaps. None of them ends after it.
func addSpan(spans []span, added span) []span {
	for len(spans) > 0 && spans[len(spans)-1].end > added.start {
		added.start, spans = min(added.start, spans[len(spans)-1].start), spans[:len(spans)-1]
	}
	return append(spans, added)
}

// find returns where the patterns are, and how much of the start of one the text ends with.
func (a *automaton) find(text []byte) (spans []span, begun int) {
	state := int32(0)
	for i, b := range text {
		if state = a.step(state, b); a.longest[state] > 0 {
			spans = addSpan(spans, span{i + 1 - int(a.longest[state]), i + 1})
		}
	}
	for state != 0 && a.ways[state] == 0 {
		state = a.fallback[state]
	}
	return spans, int(a.depth[state])
}
