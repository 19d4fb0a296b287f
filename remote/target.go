package remote

import "github.com/sub/sub/remote/internal/sshconfig"

// Target is a host as ssh would be given it. An empty User or a zero Port is
// left to the flags and ssh's config.
type Target struct {
	User string
	Host string
	Port int
}

// ParseTarget reads name, user@name, name:port, ::1 or [::1]:port. It rejects
// whatever a shell or ssh could take for something other than a name.
func ParseTarget(text string) (Target, error) {
	target, err := sshconfig.ParseTarget(text)
	return Target(target), err
}

// ParsePort reads a TCP port number, from 1 to 65535.
func ParsePort(text string) (int, error) { return sshconfig.ParsePort(text) }

// Check returns an error if the user or the host is not a plain name. Use it on
// a Target that did not come from ParseTarget.
func (t Target) Check() error { return sshconfig.Target(t).Check() }

// String formats the target as user@host:port, leaving out what is not set.
func (t Target) String() string { return sshconfig.Target(t).String() }
