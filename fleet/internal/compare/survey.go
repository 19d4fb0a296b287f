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
	// chosen are the paths that a file names itself.
	chosen []string
}

var usualPaths = []string{"/etc", "/opt", "/srv", "/usr/local"}

// alwaysDiffers holds what two hosts never have alike, and what is compared as accounts instead.
var alwaysDiffers = strings.Fields(`
	/etc/machine-id /etc/hostid /etc/hostname /etc/mailname /etc/iscsi/initiatorname.iscsi /etc/nvme/hostid /etc/nvme/hostnqn
	/etc/ssh/ssh_host_* /etc/dropbear/dropbear_*_host_key* /etc/ssl/*/ssl-cert-snakeoil.*
	/etc/passwd /etc/shadow /etc/group /etc/gshadow /etc/subuid /etc/subgid
	/etc/passwd- /etc/shadow- /etc/group- /etc/gshadow- /etc/subuid- /etc/subgid- /etc/.pwd.lock /etc/sub-removed-accounts
	/etc/adjtime /etc/mtab /etc/.updated /etc/ld.so.cache /etc/udev/hwdb.bin /etc/lvm/archive /etc/lvm/backup
	/etc/ssl/certs/java/cacerts /etc/pki/ca-trust/extracted/java/cacerts /usr/local/share/fonts/.uuid */__pycache__`)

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

// Absent returns the paths that a file names, and that none of the hosts has.
func (s Scope) Absent(hosts ...State) []string {
	return slices.DeleteFunc(slices.Clone(s.chosen), func(name string) bool {
		return slices.ContainsFunc(hosts, func(host State) bool { return host[Item{Kind: File, Name: name}] != nil })
	})
}

func (s Scope) script() string {
	var pruned []string
	for _, pattern := range s.ignore {
		if inHome, isLedger := strings.CutPrefix(pattern, "~/"); isLedger {
			pruned = append(pruned, `-path "$HOME"/`+remote.Quote(inHome))
		} else if strings.HasPrefix(pattern, "/") || strings.HasPrefix(pattern, "*") {
			pruned = append(pruned, "-path "+remote.Quote(pattern))
		}
	}
	return fmt.Sprintf("%s\nall_files() { for path in %s; do files \"$path\" %s; done; }\nsurvey", surveyScript, remote.Quote(s.paths...), strings.Join(pruned, " -o "))
}

// surveyLimit is enough for about half a million files.
const surveyLimit = 128 << 20

var errTooMuch = errors.New("the list of its files is above the limit of 128 MiB; narrow paths in [rehearse], or add to ignore")

// Survey describes a host, but for its steps.
func (s Scope) Survey(shell *remote.Shell) (State, error) {
	printed := &buffer.Head{Size: surveyLimit}
	if _, err := shell.Run(s.script(), nil, remote.Input{}, printed); err != nil {
		return nil, err
	} else if printed.Overflowed() {
		return nil, errTooMuch
	}
	return parse(string(printed.Bytes()))
}
