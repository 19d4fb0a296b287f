// Package inventory finds hosts: generators list them, and filters drop some.
package inventory

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/remote"
)

// MaxHosts is the most that an inventory may hold.
const MaxHosts = 262_144

// ErrTooManyHosts is the error for more than MaxHosts.
var ErrTooManyHosts = errors.New("more than the limit of 262,144 hosts")

// Host is one server.
type Host struct {
	// Name is how it was written, and how it is shown.
	Name string
	// Target is how it is reached.
	Target remote.Target
	Vars   Vars
	// Groups is sorted.
	Groups []string
	// Unmanaged is whether it is only read: expressions and templates see it, and nothing is done to it.
	Unmanaged bool
	// inherited are the [vars] of the files that FromOther took it from.
	inherited Vars

	// origins are the mentions that gave it something, in order, and scope has its other vars' places.
	origins []origin
	scope   *Scope
}

// Identity returns what expressions may read of the host without logging in.
func (h Host) Identity() expr.Identity {
	return expr.Identity{Name: h.Name, Address: h.Target.Host, Groups: h.Groups, Vars: h.Vars}
}

// ParseHost reads name, user@name, name:port, ::1 or [::1]:port.
func ParseHost(text string) (Host, error) {
	target, err := remote.ParseTarget(text)
	if err == nil && text == "["+target.Host+"]" && net.ParseIP(target.Host) == nil && !strings.Contains(text, ":") {
		return Host{}, fmt.Errorf("%q is not a host: it looks like the heading of a group in an Ansible inventory", text)
	}
	return Host{Name: text, Target: target}, err
}

// Env returns the host's vars and $SUB_HOST.
func (h Host) Env() remote.Env {
	env := h.Vars.Env()
	env["SUB_HOST"] = h.Name
	return env
}
