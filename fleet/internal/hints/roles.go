package hints

import (
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
)

// Role is a file that requires another, and one of its hosts.
type Role struct {
	// Flags lead to the required file by way of this one.
	Flags, Host string
}

// AsRole returns the Role for a host of this Writer's file, which requires the one at a path.
func (w Writer) AsRole(required, host string) Role {
	return Role{w.flags + option.Required.With(required), host}
}

// throughRoles returns logs or resolve for a file that has Roles, with a command for each. It returns "" for anything else.
func (w Writer) throughRoles(words string, hosts []string) string {
	if verb, _, _ := strings.Cut(words, " "); len(w.Roles) == 0 || verb != "logs" && verb != "resolve" {
		return ""
	} else if hosts == nil {
		hosts = slices.Sorted(maps.Keys(w.Roles))
	}
	roles := lists.Map(hosts, func(host string) Role { return w.Roles[host] })
	if slices.Contains(roles, Role{}) {
		return ""
	}
	return strings.Join(lists.Map(lists.GroupBy(roles, func(role Role) string { return role.Flags }), func(same lists.Group[Role]) string {
		names := lists.Map(same.Items, func(role Role) string { return role.Host })
		if len(names) > HostsNamed && strings.HasPrefix(words, "logs") {
			names = nil
		}
		return "sub " + words + same.Key + option.Limit.With(strings.Join(names, ","))
	}), "; ")
}
