package sshconfig

import (
	"cmp"
	"crypto/sha1" // ssh defines the %C token as a SHA-1
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
)

// Expand replaces the % tokens that ssh -G leaves alone.
func (s *Settings) Expand(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	local, _ := os.Hostname() // a machine without a name has an empty one
	short, _, _ := strings.Cut(local, ".")
	hash := sha1.Sum([]byte(local + s.Hostname + s.Get("port") + s.Get("user") + s.Get("proxyjump")))
	return strings.NewReplacer(
		"%%", "%", "%h", s.Hostname, "%n", s.Target.Host, "%p", s.Get("port"), "%r", s.Get("user"),
		"%d", account().HomeDir, "%u", account().Username, "%i", account().Uid, "%l", local, "%L", short,
		"%k", cmp.Or(s.Get("hostkeyalias"), s.Target.Host), "%j", s.Get("proxyjump"), "%C", fmt.Sprintf("%x", hash),
	).Replace(text)
}

// EscapeTokens keeps ssh, and Expand, from reading a % in text as a token.
func EscapeTokens(text string) string { return strings.ReplaceAll(text, "%", "%%") }

var envReference = regexp.MustCompile(`\$\{\w+\}`)

// Path makes a file name from ssh's config absolute.
func (s *Settings) Path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~"); ok {
		owner, below, _ := strings.Cut(rest, "/")
		if owner == "" {
			name = filepath.Join(account().HomeDir, below)
		} else if other, err := user.Lookup(owner); err == nil {
			name = filepath.Join(other.HomeDir, below)
		}
	}
	name = envReference.ReplaceAllStringFunc(s.Expand(name), os.ExpandEnv)
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

// Paths reads a keyword's list of files. ssh -G prints them unquoted, so a word
// that does not start a path belongs to a name with a space in it, unless it or
// the name so far is a file.
func (s *Settings) Paths(key string) []string {
	var paths []string
	for word := range strings.FieldsSeq(s.Get(key)) {
		if last := len(paths) - 1; last >= 0 && !strings.ContainsAny(word[:1], "/~") && !Exists(s.Path(word)) && !Exists(paths[last]) {
			paths[last] += " " + word
			continue
		}
		paths = append(paths, s.Path(word))
	}
	return paths
}

// Exists reports whether there is a file or a socket at path, and not a folder.
func Exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// TidyPath shortens a path for a message.
func TidyPath(path string) string {
	if rest, ok := strings.CutPrefix(path, account().HomeDir+"/"); ok {
		return "~/" + rest
	}
	return path
}

// SocketFolder makes a private folder that is fit for sockets that ssh is told of.
func SocketFolder() (string, error) {
	parent := os.TempDir()
	if len(parent) > 60 || strings.Contains(parent, "%") { // a socket's name is short, and ssh expands tokens in it
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "sub")
}
