package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/suggest"
)

// shape is what a value may be. One tree of shapes checks the file, and gives
// the JSON Schema, the CUE schema and the manual's tables.
type shape struct {
	kind document.Kind
	// name is how the manual calls it, and rule how an error does.
	name, rule string

	pattern     string
	words       []string // the only strings allowed
	duration    bool
	least, most int // for a whole number, if most is not 0

	item     *shape // of a list, or of a table with keys of the user's choice
	key      *shape // of such a table
	fields   []field
	variants []variant // tables that their key "type" tells apart
	choices  []*shape  // of different kinds, but for a source beside a table of data
	data     bool      // a list or table that holds what the user likes
}

type field struct {
	name     string
	shape    *shape
	doc      string
	reach    Reach
	required bool
	fallback any    // a scalar that stands in when the key is absent
	usual    string // in words, where no one value can
}

type variant struct {
	name   string
	reach  Reach
	doc    string
	fields []field
}

func (s *shape) describe() string {
	switch {
	case s.rule != "":
		return s.rule
	case s.words != nil:
		return `one of "` + strings.Join(s.words, `", "`) + `"`
	case s.most != 0:
		return fmt.Sprintf("a whole number from %d to %d", s.least, s.most)
	case s.choices != nil:
		var each []string
		for _, choice := range s.choices {
			each = append(each, choice.describe())
		}
		return strings.Join(each, ", or ")
	}
	return string(s.kind)
}

// checker holds a tree against a shape, and fills in the defaults.
type checker struct {
	confined bool
	mistakes Error
	patterns map[string]*regexp.Regexp
}

func (c *checker) check(n *document.Node, s *shape, path string) {
	maySource := slices.Contains(s.choices, sourceShape)
	if i := slices.IndexFunc(s.choices, func(choice *shape) bool { return choice.kind == n.Kind }); i >= 0 {
		s = s.choices[i]
	}
	switch {
	case len(c.mistakes) > 5*document.MistakesShown:
	case s.data && n.Kind == document.Table:
		c.checkVarTable(n, maySource, path)
	case s.data:
		c.checkData(n, path, 0)
	case s.kind == document.List && n.Kind == document.Table && s.item.kind == document.Table && !n.Inline():
		c.mistakes.Add(n.At, "%s is a list of tables: write [[%[1]s]], with two brackets", path)
	case s.kind == document.Table && n.Kind == document.List && !n.Inline():
		c.mistakes.Add(n.At, "%s is one table: write [%[1]s], with one bracket", path)
	case s == secretShape && n.Kind != document.Table: // it may be the secret itself
		c.mistakes.Add(n.At, "%s must be %s, not %s", path, s.describe(), n.Kind)
	case s.kind != n.Kind:
		c.mistakes.Add(n.At, "%s must be %s, not %s", cmp.Or(path, "the file"), s.describe(), n.Describe())
	case n.Kind == document.List:
		for _, item := range n.Items {
			if s.item.kind == document.Table && item.Kind == document.Table {
				c.check(item, s.item, path)
			} else {
				c.check(item, s.item, "each item of "+path)
			}
		}
	case s.variants != nil:
		c.checkVariant(n, s, path)
	case s.item != nil:
		for key, value := range n.Entries {
			if !c.fits(key, s.key) {
				c.mistakes.Add(value.At, "%.120q cannot be a name in %s: it must be %s", key, path, s.key.describe())
			}
			c.check(value, s.item, path+"."+key)
		}
	case n.Kind == document.Table:
		c.checkFields(n, s.fields, path)
	case n.Kind == document.Text && strings.Contains(n.AsText(), "\x00"):
		c.mistakes.Add(n.At, "%s holds a NUL byte, which no shell can carry", path)
	case n.Kind == document.Text && s.words != nil && !slices.Contains(s.words, n.AsText()):
		c.mistakes.Add(n.At, "%s cannot be %s%s", path, n.Describe(), suggest.Hint(n.AsText(), s.words))
	case n.Kind == document.Text && !c.fits(n.AsText(), s),
		n.Kind == document.Integer && s.most != 0 && (n.AsInteger() < s.least || n.AsInteger() > s.most):
		c.mistakes.Add(n.At, "%s must be %s, not %s", path, s.describe(), n.Describe())
	}
}

func (c *checker) fits(text string, s *shape) bool {
	if s.duration {
		if _, err := time.ParseDuration(text); err != nil { // it may be too long
			return false
		}
	}
	if s.pattern == "" {
		return true
	}
	if c.patterns == nil {
		c.patterns = map[string]*regexp.Regexp{}
	}
	if c.patterns[s.pattern] == nil {
		c.patterns[s.pattern] = regexp.MustCompile(s.pattern)
	}
	return c.patterns[s.pattern].MatchString(text)
}

func (c *checker) checkVariant(n *document.Node, s *shape, path string) {
	tag := oneOf()
	for _, each := range s.variants {
		if each.name == n.Text("type") {
			if c.permits(each.reach, n.Get("type").At, each.name) {
				c.checkFields(n, each.table().fields, each.name)
			}
			return
		}
		tag.words = append(tag.words, each.name)
	}
	if n.Get("type") == nil {
		c.mistakes.Add(n.At, "%s needs a type: %s", path, tag.describe())
		return
	}
	c.check(n.Get("type"), tag, path+".type")
}

func (c *checker) checkFields(n *document.Node, fields []field, path string) {
	within, prefix := "", ""
	if path != "" {
		within, prefix = " in "+path, path+"."
	}
	mistyped := false
	for key, value := range n.Entries {
		if i := slices.IndexFunc(fields, func(f field) bool { return f.name == key }); i >= 0 {
			if c.permits(fields[i].reach, value.At, prefix+key) {
				c.check(value, fields[i].shape, prefix+key)
			}
			continue
		}
		if len(c.mistakes) > 5*document.MistakesShown {
			return
		}
		var known []string
		for _, f := range fields {
			known = append(known, f.name)
		}
		mistyped = true
		c.mistakes.Add(value.At, "unknown key %.120q%s%s", key, within, hintForKey(key, known))
	}
	for _, f := range fields {
		switch {
		case n.Get(f.name) != nil:
		case f.required && !mistyped:
			c.mistakes.Add(n.At, "%s needs the key %q", path, f.name)
		case f.fallback != nil:
			n.Set(f.name, document.Scalar(f.fallback, Position{}))
		}
	}
}

// hintForKey names the nearest key. It also knows that a key is often right,
// and under the wrong heading.
func hintForKey(key string, known []string) string {
	var homes []string
	for _, section := range sections() {
		if slices.ContainsFunc(section.shape.fields, func(f field) bool { return f.name == key }) {
			homes = append(homes, section.heading)
		}
	}
	if homes == nil {
		return suggest.Hint(key, known)
	}
	return fmt.Sprintf("%s (%s is a key of %s)", suggest.Hint(key, known), key, strings.Join(homes, ", and of "))
}

// Reach is how much of the operator's machine a key can touch. Its zero value
// does not say, and counts as the worst.
type Reach int

// The reaches.
const (
	HostsOnly Reach = iota + 1 // nothing of it
	OwnFolder                  // a file, which confinement keeps within the file's folder
	Machine                    // its commands, environment, keys or ssh config
)

func (c *checker) permits(reach Reach, at Position, what string) bool {
	if !c.confined || reach == HostsOnly || reach == OwnFolder {
		return true
	}
	c.mistakes.Add(at, "%s cannot be used in a confined file, since it reaches the machine that sub runs on", what)
	return false
}
