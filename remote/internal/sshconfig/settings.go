package sshconfig

import (
	"cmp"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/remote/internal/destination"
)

// Settings is ssh's config as it applies to one host. Its methods take keywords
// of ssh_config in lower case. It never changes, so goroutines may share it.
type Settings struct {
	Target   destination.Target // as it was asked for
	Hostname string             // the name that is dialled
	Flags    Flags              // with the target's own user and port first
	Dir      string             // where relative paths start
	// AllowsMLKEM is whether the config would allow ML-KEM, if ssh were new enough to have it.
	AllowsMLKEM bool

	values map[string][]string // by keyword; shared between hosts
}

var defaultIdentities = []string{
	"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk",
}

// account returns the user who runs this process. Like ssh, it prefers
// the password file to $HOME.
var account = sync.OnceValue(func() *user.User {
	if current, err := user.Current(); err == nil {
		return current
	}
	return &user.User{Username: os.Getenv("USER"), HomeDir: os.Getenv("HOME"), Uid: strconv.Itoa(os.Getuid())}
})

// parseValues reads the output of ssh -G.
func parseValues(output string) map[string][]string {
	values := map[string][]string{}
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		values[key] = append(values[key], value)
	}
	return values
}

// defaultValues stands in for ssh -G on a machine without ssh.
func defaultValues(flags Flags) map[string][]string {
	values := map[string][]string{}
	for _, each := range flags.list {
		key := cmp.Or(map[string]string{"-l": "user", "-i": "identityfile"}[each.key], each.key)
		values[key] = append(values[key], strings.Trim(each.value, `"`))
	}
	for key, fallback := range map[string][]string{
		"user":                 {account().Username},
		"port":                 {"22"},
		"identityfile":         defaultIdentities,
		"requiredrsasize":      {"1024"},
		"userknownhostsfile":   {"~/.ssh/known_hosts ~/.ssh/known_hosts2"},
		"globalknownhostsfile": {"/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2"},
	} {
		if values[key] == nil {
			values[key] = fallback
		}
	}
	return values
}

// Get returns a keyword's value, or "" if it is unset or "none".
func (s *Settings) Get(key string) string {
	if key == "port" && s.Target.Port != 0 { // the values may be from a host with another
		return strconv.Itoa(s.Target.Port)
	}
	all := s.values[key]
	if len(all) == 0 || all[0] == "none" || key == "proxyjump" && strings.EqualFold(all[0], "none") {
		return ""
	}
	return all[0]
}

// All returns every value of a keyword that may repeat. Do not change the result.
func (s *Settings) All(key string) []string { return s.values[key] }

// On reports whether a keyword is set to yes.
func (s *Settings) On(key string) bool {
	return slices.Contains([]string{"yes", "true"}, s.Get(key))
}

// Off reports whether a keyword is set to no. An unset one is neither on nor off.
func (s *Settings) Off(key string) bool {
	return slices.Contains([]string{"no", "false", "off"}, s.Get(key))
}

// Number returns a keyword's value as a number, or 0 if it is unset.
func (s *Settings) Number(key string) int {
	number, _ := strconv.Atoi(s.Get(key)) // unset reads as 0
	return number
}

// Seconds returns a keyword's value as a duration, or 0 if it is unset.
func (s *Settings) Seconds(key string) time.Duration {
	return time.Duration(s.Number(key)) * time.Second
}

// Address returns the name and port to dial, as host:port.
func (s *Settings) Address() string { return net.JoinHostPort(s.Hostname, s.Get("port")) }

// Allowed returns the candidates that a keyword's list of algorithms permits.
func (s *Settings) Allowed(key string, candidates []string) []string {
	list := s.Get(key)
	if list == "" || strings.ContainsAny(list[:1], "+-^") { // only ssh -G can apply these
		return candidates
	}
	permitted := strings.Split(list, ",")
	return slices.DeleteFunc(slices.Clone(candidates), func(name string) bool { return !slices.Contains(permitted, name) })
}

// AgentSocket returns the socket of the agent to log in with, or "" for none.
func (s *Settings) AgentSocket() string {
	named := s.values["identityagent"]
	switch {
	case len(named) == 0 || named[0] == "SSH_AUTH_SOCK":
		return os.Getenv("SSH_AUTH_SOCK")
	case named[0] == "none":
		return ""
	}
	return s.socket(named[0])
}

// socket reads the name of a socket, or of a variable that holds it.
func (s *Settings) socket(name string) string {
	if variable, ok := strings.CutPrefix(name, "$"); ok && !strings.HasPrefix(variable, "{") {
		return os.Getenv(variable)
	}
	return s.Path(name)
}

// ForwardedAgent returns the socket of the agent to forward, or "" for none.
func (s *Settings) ForwardedAgent() string {
	switch {
	case s.On("forwardagent"):
		return s.AgentSocket()
	case s.Off("forwardagent") || s.Get("forwardagent") == "":
		return ""
	}
	return s.socket(s.Get("forwardagent"))
}

// AcceptsNewKeys reports whether the config lets an unknown host in.
func (s *Settings) AcceptsNewKeys() bool {
	return s.Off("stricthostkeychecking") || s.Get("stricthostkeychecking") == "accept-new"
}

// KnownAs returns the host's name in known_hosts.
func (s *Settings) KnownAs() string {
	return strings.ToLower(cmp.Or(s.Get("hostkeyalias"), s.WithPort(s.Hostname)))
}

// WithPort formats a name or address with this host's port, as known_hosts does.
func (s *Settings) WithPort(host string) string {
	if port := s.Get("port"); port != "22" {
		return "[" + host + "]:" + port
	}
	return host
}

// NamesIdentities reports whether IdentityFile is set, in place of ssh's defaults.
func (s *Settings) NamesIdentities() bool {
	names := s.values["identityfile"]
	has := func(kind string) bool { return slices.Contains(names, "~/.ssh/id_"+kind) }
	// Each release has its own list, in its own order. Every one has these.
	return !has("rsa") || !has("ecdsa") || !has("ed25519") || !has("dsa") && !has("ecdsa_sk")
}

// SendableEnv returns the environment that SendEnv may draw on. The operator's
// locale is never sent: a fact must not depend on who asks.
func SendableEnv() []string {
	return slices.DeleteFunc(local.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "LANG=") || strings.HasPrefix(variable, "LANGUAGE=") || strings.HasPrefix(variable, "LC_")
	})
}
