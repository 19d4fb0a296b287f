package program

import "strings"

// Sent is what was found at the Source of one of a step's Files. Its names start at that Source, which is ".".
type Sent struct {
	Step string
	// File is the index in the step's Files.
	File int
	FileSpec
	// Files and Folders are those that are not excluded. A folder comes before those that it holds.
	Files, Folders []string
	// Links holds the names that are links, and were followed unless they are excluded.
	Links map[string]bool
	// Pointers are the Files that only stand for one that Git LFS has not fetched.
	Pointers []string

	exclusions []exclusion
}

// Excludes reports whether a file of this name would be left out, were it there.
func (s *Sent) Excludes(name string) bool {
	names := strings.Split(name, "/")
	for depth := 1; depth <= len(names); depth++ {
		if excluded(s.exclusions, names[:depth], depth < len(names)) {
			return true
		}
	}
	return false
}

// Sent returns what the steps take from this machine, in order.
func (p *Program) Sent() (sent []*Sent) {
	for _, s := range p.Steps {
		sent = append(sent, s.sent...)
	}
	return sent
}
