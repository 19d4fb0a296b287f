// Package times has what package time lacks.
package times

import "time"

// Later is max for times.
func Later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
