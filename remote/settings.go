package remote

import (
	"cmp"
	"crypto/sha1" // ssh defines the %C token as a SHA-1
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// settings is what ssh's config comes to for one host.
type settings struct {
	target   Target // as it was asked for
	hostname string // the name that is dialled
	flags    Flags
	dir      string              // relative paths start here
	values   map[string][]string // by keyword; shared between hosts, so never changed
}

var defaultIdentities = []string{
	"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk",
}

// account is the operator's. Like ssh, it prefers the password file to $HOME.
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

// get returns a keyword's value, or "" if it is unset or "none".
func (s *settings) get(key string) string {
	if key == "port" && s.target.Port != 0 { // the values may be from a host with another
		return strconv.Itoa(s.target.Port)
	}
	if all := s.values[key]; len(all) > 0 && all[0] != "none" {
		return all[0]
	}
	return ""
}

func (s *settings) on(key string) bool {
	return slices.Contains([]string{"yes", "true"}, s.get(key))
}

func (s *settings) off(key string) bool {
	return slices.Contains([]string{"no", "false", "off"}, s.get(key))
}

func (s *settings) number(key string) int {
	number, _ := strconv.Atoi(s.get(key)) // unset reads as 0
	return number
}

func (s *settings) seconds(key string) time.Duration {
	return time.Duration(s.number(key)) * time.Second
}

func (s *settings) address() string { return net.JoinHostPort(s.hostname, s.get("port")) }

// allowed returns the candidates that a keyword's list of algorithms permits.
func (s *settings) allowed(key string, candidates []string) []string {
	list := s.get(key)
	if list == "" || strings.ContainsAny(list[:1], "+-^") { // only ssh -G can apply these
		return candidates
	}
	permitted := strings.Split(list, ",")
	return slices.DeleteFunc(slices.Clone(candidates), func(name string) bool { return !slices.Contains(permitted, name) })
}

// expand replaces the % tokens that ssh -G leaves alone.
func (s *settings) expand(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	local, _ := os.Hostname() // a machine without a name has an empty one
	short, _, _ := strings.Cut(local, ".")
	hash := sha1.Sum([]byte(local + s.hostname + s.get("port") + s.get("user") + s.get("proxyjump")))
	return strings.NewReplacer(
		"%%", "%", "%h", s.hostname, "%n", s.target.Host, "%p", s.get("port"), "%r", s.get("user"),
		"%d", account().HomeDir, "%u", account().Username, "%i", account().Uid, "%l", local, "%L", short,
		"%k", cmp.Or(s.get("hostkeyalias"), s.target.Host), "%j", s.get("proxyjump"), "%C", fmt.Sprintf("%x", hash),
	).Replace(text)
}

func escapeTokens(text string) string { return strings.ReplaceAll(text, "%", "%%") }

var envReference = regexp.MustCompile(`\$\{\w+\}`)

// path makes a file name from ssh's config absolute.
func (s *settings) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~"); ok {
		owner, below, _ := strings.Cut(rest, "/")
		if owner == "" {
			name = filepath.Join(account().HomeDir, below)
		} else if other, err := user.Lookup(owner); err == nil {
			name = filepath.Join(other.HomeDir, below)
		}
	}
	name = envReference.ReplaceAllStringFunc(s.expand(name), os.ExpandEnv)
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.dir, name)
}

// paths reads a keyword's list of files. ssh -G prints them unquoted, so a word
// that does not start a path belongs to a name with a space in it, if that
// name or its folder exists.
func (s *settings) paths(key string) []string {
	var paths []string
	for word := range strings.FieldsSeq(s.get(key)) {
		if last := len(paths) - 1; last >= 0 && !strings.ContainsAny(word[:1], "/~") && !exists(s.path(word)) && !exists(paths[last]) {
			paths[last] += " " + word
			continue
		}
		paths = append(paths, s.path(word))
	}
	return paths
}

func exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// tidyPath shortens a path for a message.
func tidyPath(path string) string {
	if rest, ok := strings.CutPrefix(path, account().HomeDir+"/"); ok {
		return "~/" + rest
	}
	return path
}

// ignored lists the options that are set, can decide whether or how a host is
// reached, and are beyond the built-in client.
func (s *settings) ignored() []string {
	var names []string
	for _, name := range []string{
		"PKCS11Provider", "KnownHostsCommand", "ProxyUseFdpass", "HostbasedAuthentication", "VerifyHostKeyDNS",
		"GSSAPIDelegateCredentials", "GSSAPIKeyExchange", "BindInterface", "RemoteForward",
	} {
		if key := strings.ToLower(name); s.get(key) != "" && !s.off(key) {
			names = append(names, name)
		}
	}
	if s.on("permitlocalcommand") && s.get("localcommand") != "" {
		names = append(names, "LocalCommand")
	}
	if strings.HasPrefix(s.get("preferredauthentications"), "gssapi") {
		names = append(names, "PreferredAuthentications gssapi-with-mic")
	}
	return names
}
