// Package shellstatus names the exit statuses with which a shell says that it could not start a command.
package shellstatus

// The command was there and could not be run, or was not there.
const (
	NotRunnable = 126
	NotFound    = 127
)

// NotStarted reports whether a status is either.
func NotStarted(status int) bool { return status == NotRunnable || status == NotFound }
