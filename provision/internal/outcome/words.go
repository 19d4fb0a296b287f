package outcome

import (
	"fmt"
	"strings"
	"time"
)

// Clock formats a time for a message.
func Clock(t time.Time) string {
	if time.Since(t) > 12*time.Hour {
		return t.Local().Format("2006-01-02 15:04")
	}
	return t.Local().Format(time.TimeOnly)
}

// SomeNames lists the first four names for a message, and counts the rest.
func SomeNames(names []string) string {
	if len(names) > 4 {
		return fmt.Sprintf("%s and %d others", strings.Join(names[:4], ", "), len(names)-4)
	}
	return strings.Join(names, ", ")
}
