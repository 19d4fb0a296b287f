// Package compare describes hosts by what is on them, and says how two differ. It never holds a file's content.
package compare

import (
	_ "embed"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/remote"
)

//go:embed survey.sh
var surveyScript string

// Scope is what is compared.
type Scope struct {
	paths, ignore []string
	// chosen are the paths that a file names itself, and written the files beyond them that steps have put in place.
	chosen, written []string
}

var usualPaths = []string{"/etc", "/opt", "/srv", "/usr/local"}

// alwaysDiffers holds what two hosts may or may not have, and never alike.
var alwaysDiffers = strings.Fields(`
	/etc/machine-id /etc/hostid /etc/hostname /etc/mailname /etc/iscsi/initiatorname.iscsi /etc/nvme/hostid /etc/nvme/hostnqn
	/etc/passwd- /etc/shadow- /etc/group- /etc/gshadow- /etc/subuid- /etc/subgid- /etc/.pwd.lock /etc/sub-removed-accounts
	/etc/adjtime /etc/mtab /etc/.updated /etc/ld.so.cache /etc/udev/hwdb.bin /etc/lvm/archive /etc/lvm/backup
	/etc/ssl/certs/java/cacerts /etc/pki/ca-trust/extracted/java/cacerts /usr/local/share/fonts/.uuid */__pycache__`)

// ownContent holds the files of which only the mode and the owner must be alike. The accounts and /etc/hosts are compared in their own ways.
var ownContent = strings.Fields(`
	/etc/ssh/ssh_host_* /etc/dropbear/dropbear_*_host_key* /etc/ssl/*/ssl-cert-snakeoil.*
	/etc/passwd /etc/shadow /etc/group /etc/gshadow /etc/subuid /etc/subgid /etc/hosts`)

var globSpecial = regexp.MustCompile(`[][*?\\]`)

// ScopeOf joins what the files say, and leaves out their ledgers.
func ScopeOf(files []*config.File) Scope {
	s := Scope{ignore: slices.Clone(alwaysDiffers)}
	for _, file := range files {
		s.chosen = append(s.chosen, lists.Map(file.Rehearsal().Paths, path.Clean)...)
		s.ignore = append(s.ignore, lists.Map(file.Rehearsal().Ignore, func(pattern string) string { return strings.TrimRight(pattern, "/") })...)
		if file.Provision != nil {
			s.ignore = append(s.ignore, globSpecial.ReplaceAllString(strings.TrimSuffix(file.Ledger(), "/layers/"+file.Layer()), `\$0`))
		}
	}
	s.paths = slices.Compact(slices.Sorted(slices.Values(s.chosen)))
	if s.paths == nil {
		s.paths = usualPaths
	}
	return s
}

// ignores is for all but files, which the host leaves out itself.
func (s Scope) ignores(item Item) bool {
	return slices.ContainsFunc(s.ignore, func(pattern string) bool {
		matches, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), string(item.Kind)+":"+item.Name) // the file's check has tried it
		return matches && strings.HasPrefix(pattern, string(item.Kind)+":")
	})
}

// absent returns the paths that a file names, and that none of the hosts has.
func (s Scope) absent(hosts ...State) []string {
	return slices.DeleteFunc(slices.Clone(s.chosen), func(name string) bool {
		return slices.ContainsFunc(hosts, func(host State) bool { return host[Item{Kind: File, Name: name}] != nil })
	})
}

// With returns a scope that also has the files which steps have written, wherever they are.
func (s Scope) With(written []string) Scope {
	added := lists.Map(written, func(name string) string {
		if name = path.Clean(strings.TrimPrefix(name, "~/")); !path.IsAbs(name) {
			return "./" + name
		}
		return name
	})
	added = slices.DeleteFunc(added, func(name string) bool {
		return slices.ContainsFunc(s.paths, func(within string) bool { return strings.HasPrefix(name+"/", strings.TrimSuffix(within, "/")+"/") })
	})
	s.written = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.written, added))))
	return s
}

// anyOf returns a test for find.
func anyOf(patterns []string) string {
	var tests []string
	for _, pattern := range patterns {
		if inHome, isLedger := strings.CutPrefix(pattern, "~/"); isLedger {
			tests = append(tests, `-path "$HOME"/`+remote.Quote(inHome))
		} else if strings.HasPrefix(pattern, "/") || strings.HasPrefix(pattern, "*") {
			tests = append(tests, "-path "+remote.Quote(pattern))
		}
	}
	return `\( ` + strings.Join(tests, " -o ") + ` \)`
}

// script returns one that has survey run these functions, on these paths.
func (s Scope) script(functions string, paths []string) string {
	below := lists.Map(s.ignore, func(pattern string) string { return pattern + "/*" }) // where a path may start
	return fmt.Sprintf(`%s
walk() { find -H %s %s -prune -o "$@"; }
walk_to_hash() { walk ! %s "$@"; }
survey %s`, surveyScript, remote.Quote(paths...), anyOf(slices.Concat(s.ignore, below)), anyOf(ownContent), functions)
}

const (
	everything = "tools packages accounts services hosts_file files"
	// pathBytes keeps a script within what Linux takes as one variable.
	pathBytes = 48 << 10
	// surveyLimit is enough for about half a million files.
	surveyLimit = 128 << 20
)

func (s Scope) scripts() []string {
	scripts := []string{s.script(everything, s.paths)}
	for rest := s.written; len(rest) > 0; {
		count := 0
		for size := 0; count < len(rest) && size < pathBytes; count++ {
			size += len(remote.Quote(rest[count])) + 1
		}
		scripts, rest = append(scripts, s.script("files", rest[:count])), rest[count:]
	}
	return scripts
}

var errTooMuch = errors.New("the list of its files is above the limit of 128 MiB; narrow paths in [rehearse], or add to ignore")

// Survey adds to a host's state all but its steps.
func (s Scope) Survey(shell *remote.Shell, state State) error {
	for _, script := range s.scripts() {
		printed := &buffer.Head{Size: surveyLimit}
		if _, err := shell.Run(script, nil, remote.Input{}, printed); err != nil {
			return err
		} else if printed.Overflowed() {
			return errTooMuch
		} else if err := state.add(string(printed.Bytes())); err != nil {
			return err
		}
	}
	return nil
}
