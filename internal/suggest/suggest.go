// Package suggest finds what a misspelt name was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Hint returns `; did you mean "x"?` for the nearest of the known names. If
// none is near, it lists them, unless they are too many.
func Hint(name string, known []string) string {
	switch best := Nearest(name, known); {
	case best != "":
		return fmt.Sprintf("; did you mean %q?", best)
	case len(known) > 0 && len(known) <= 24:
		return "; expected one of " + strings.Join(known, ", ")
	}
	return ""
}

// Nearest returns the known name that is most like this one, or "" if none is near.
func Nearest(name string, known []string) string {
	name = strings.ToLower(name)
	best, least := "", len(name)/3+2
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		if len(name) > 2*len(lower)+8 {
			continue
		}
		distance := levenshtein.ComputeDistance(name, lower)
		if len(name) > 2 && len(lower) > 2 && (strings.Contains(lower, name) || strings.Contains(name, lower)) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	return best
}
