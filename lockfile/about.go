package lockfile

import (
	"net/url"
	"strconv"
	"strings"
)

// About is what a turn says of the run that took it, for a [Journal]. No decision
// rests on it. On disk it is one line, however many its values have.
type About struct {
	// Operator is the holder's name as it was given, before it was made one word.
	Operator string
	Commit   string
	// Dirty is whether the checkout had uncommitted changes, or nil if that is not known.
	Dirty *bool
	Note  string
	// Locked is the [Ledger.Unnoted] of the turn before, since a later run of those
	// steps replaces the only proof that they finished.
	Locked []string
	// Adopts names the steps that an adoption locks.
	Adopts []string
	// After is, in a task's ledger, the last turn that the file's own had.
	After int
}

// String returns the line.
func (a About) String() string {
	line := "about"
	add := func(key, value string) {
		if value != "" {
			line += " " + key + "=" + escape(value)
		}
	}
	add("operator", a.Operator)
	add("commit", a.Commit)
	if a.Dirty != nil {
		add("dirty", strconv.FormatBool(*a.Dirty))
	}
	add("locked", strings.Join(a.Locked, "+"))
	add("adopts", strings.Join(a.Adopts, "+"))
	if a.After > 0 {
		add("after", strconv.Itoa(a.After))
	}
	add("note", a.Note)
	return line
}

func parseAbout(fields []string) (a About) {
	for _, field := range fields {
		key, value, _ := strings.Cut(field, "=")
		value = unescape(value)
		switch key {
		case "operator":
			a.Operator = value
		case "commit":
			a.Commit = value
		case "dirty":
			a.Dirty = new(value == "true")
		case "locked":
			a.Locked = strings.Split(value, "+")
		case "adopts":
			a.Adopts = strings.Split(value, "+")
		case "after":
			a.After, _ = strconv.Atoi(value) // it only orders a history
		case "note":
			a.Note = value
		}
	}
	return a
}

// escape makes any text one word, which a shell neither splits nor expands.
func escape(text string) string { return url.PathEscape(text) }

// unescape leaves alone a word that escape did not make.
func unescape(word string) string {
	if text, err := url.PathUnescape(word); err == nil {
		return text
	}
	return word
}
