package remote

import "github.com/sub/sub/remote/internal/destination"

// Target is a host as ssh would be given it, in the fields User, Host and Port.
// An empty User or a zero Port is left to the flags and ssh's config. One whose
// field Refusal is not empty is never dialled, and that text is the error. Its field
// Via names one of [Ways], and is empty for the Dialer's own.
//
// Its String method gives user@host:port, without what is not set. Its Check
// method returns an error if the user or the host is not a plain name; use that
// on a Target that did not come from [ParseTarget].
type Target = destination.Target

// ParseTarget reads name, user@name, name:port, ::1 or [::1]:port. It rejects
// whatever a shell or ssh could take for something other than a name.
func ParseTarget(text string) (Target, error) { return destination.Parse(text) }

// ParsePort reads a TCP port number, from 1 to 65535.
func ParsePort(text string) (int, error) { return destination.ParsePort(text) }
