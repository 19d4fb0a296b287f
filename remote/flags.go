package remote

import (
	"cmp"
	"strings"

	"github.com/sub/sub/remote/internal/sshconfig"
)

// Flags are ssh's own command-line options. Where two set the same thing, the
// first wins. The zero value sets nothing. Flags never change once made.
type Flags struct{ parsed sshconfig.Flags }

// ParseFlags reads arguments as ssh does. It takes -l, -p, -i, -J, -F, -o, -A,
// -4 and -6, and refuses any other.
func ParseFlags(args ...string) (Flags, error) {
	parsed, err := sshconfig.ParseFlags(args...)
	return Flags{parsed}, err
}

// Then returns the flags of both f and weaker. Where they disagree, f wins.
func (f Flags) Then(weaker Flags) Flags { return Flags{f.parsed.Then(weaker.parsed)} }

// Args returns the flags as ssh's arguments: -l, -p, -i, -F or -o, each followed by its value.
func (f Flags) Args() []string { return f.parsed.Args() }

// User returns whom the flags say to log in as, or "".
func (f Flags) User() string { return cmp.Or(f.parsed.First("-l"), f.parsed.First("user")) }

// Way returns what the flags say of where a host is: its port, and what lies on the way.
func (f Flags) Way() string {
	return strings.Join([]string{f.parsed.First("port"), f.parsed.First("proxyjump"), f.parsed.First("proxycommand")}, " ")
}
