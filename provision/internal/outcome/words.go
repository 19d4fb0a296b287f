package outcome

import (
	"time"

	"github.com/sub/sub/internal/plaintext"
)

// Clock formats a time for a message.
func Clock(t time.Time) string {
	if time.Since(t) > 12*time.Hour {
		return t.Local().Format("2006-01-02 15:04")
	}
	return t.Local().Format(time.TimeOnly)
}

// SomeNames lists the first few names for a message, and counts the rest.
func SomeNames(names []string) string { return plaintext.Some(names, 4) }
