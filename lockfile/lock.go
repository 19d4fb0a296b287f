// Package lockfile is the ledger that a host keeps: its format, the checksums
// of steps, and the table that decides what to do with a host. It does no I/O.
package lockfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// currentFormat is the version of the ledger that this package reads and writes.
const currentFormat = 1

// DefaultDir is where a host keeps its ledger, unless the file says otherwise.
const DefaultDir = "/var/lib/sub"

// NamePattern is what the names of steps and generations match.
const NamePattern = `^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`

var (
	namePattern   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	digestPattern = regexp.MustCompile(`^[0-9a-f]+$`)
)

// ValidName reports whether name can be that of a step or a generation.
func ValidName(name string) bool { return len(name) <= 100 && namePattern.MatchString(name) }

// Lock records that a step is done.
type Lock struct {
	Checksum   string
	Inputs     string
	Repeatable bool
	Reboot     bool
	Started    time.Time // by the operator's clock
	Retry      int       // how many tries of the same run came before
	Operator   string
	Commit     string
	Committed  time.Time
	Boot       string
	Turn       int
	Adopted    bool
	// Definition is as in Step.
	Definition string
	// Tracked is set for a repeatable step that a run took from a file that git tracks.
	Tracked Tracked
	// Earlier names the versions of a repeatable step that ran here before this one.
	Earlier string
	// Skipped is for a once-step whose condition was false, and Elsewhere for a
	// fleet step that another host ran. Neither has run here.
	Skipped, Elsewhere bool
	// WhenFalse is whether the condition of a repeatable step was false once it had run. It is added to the lock afterwards.
	WhenFalse bool
	// Host is the $SUB_HOST that the step was given, or "" if that was not recorded.
	Host string
	// Settings is a digest of what may cure a failure and is in neither Checksum nor
	// Inputs. Failures counts the runs in a row that had failed at this version before.
	// Only a run that holds failures records them.
	Settings string
	Failures int
}

const checksumVersion = "v1:"

// Fields returns what is known of a lock before its step starts, as key=value
// words. The host adds the boot id, the turn, and last of all how it ended.
func (l Lock) Fields() []string {
	fields := []string{"checksum=" + checksumVersion + l.Checksum, "inputs=" + l.Inputs, "kind=once"}
	if l.Repeatable {
		fields[2] = "kind=repeatable"
	}
	if l.Reboot {
		fields = append(fields, "reboot=true")
	}
	if l.Skipped {
		fields = append(fields, "skipped=true")
	}
	if l.Elsewhere {
		fields = append(fields, "elsewhere=true")
	}
	if !l.Started.IsZero() {
		fields = append(fields, "started="+Timestamp(l.Started))
	}
	if l.Retry > 0 {
		fields = append(fields, "retry="+strconv.Itoa(l.Retry))
	}
	fields = append(fields, "operator="+oneWord(l.Operator))
	if l.Host != "" {
		fields = append(fields, "host="+escape(l.Host))
	}
	if l.Commit != "" {
		fields = append(fields, "commit="+oneWord(l.Commit), "committed="+Timestamp(l.Committed))
	}
	if l.Definition != "" {
		fields = append(fields, "definition="+oneWord(l.Definition))
	}
	if l.Tracked != (Tracked{}) {
		fields = append(fields, "tracked="+oneWord(l.Tracked.Text+"+"+l.Tracked.Values))
	}
	if l.Earlier != "" {
		fields = append(fields, "earlier="+oneWord(l.Earlier))
	}
	if l.Settings != "" {
		fields = append(fields, "settings="+oneWord(l.Settings))
	}
	if l.Failures > 0 {
		fields = append(fields, "failures="+strconv.Itoa(l.Failures))
	}
	return fields
}

// String returns the whole lock file.
func (l Lock) String() string {
	how := "ran"
	if l.Adopted {
		how = "adopted"
	}
	return fmt.Sprintf("%s\nboot=%s\nturn=%d\nhow=%s\n", strings.Join(l.Fields(), "\n"), l.Boot, l.Turn, how)
}

// Timestamp formats a time as the ledger does.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// oneWord replaces whatever could end a field of a record.
func oneWord(text string) string {
	if text == "" {
		return "-"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("@._-+:", r) {
			return r
		}
		return '_'
	}, text)
}

// parseLock reads a lock file. Its last line is "how", so a lock whose writer
// was stopped halfway never reads as whole.
func parseLock(text string) (Lock, error) {
	if strings.TrimSpace(text) == "" {
		return Lock{}, errors.New("is empty")
	}
	lock, how, err := parseFields(strings.Split(text, "\n"))
	if err == nil && how != "ran" && how != "adopted" {
		err = errors.New("is cut short")
	}
	lock.Adopted = how == "adopted"
	return lock, err
}

func parseFields(fields []string) (lock Lock, how string, err error) {
	var checksum, kind string
	for _, field := range fields {
		key, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		switch key {
		case "checksum":
			checksum = value
		case "inputs":
			lock.Inputs = value
		case "kind":
			kind = value
		case "reboot":
			lock.Reboot = value == "true"
		case "skipped":
			lock.Skipped = value == "true"
		case "elsewhere":
			lock.Elsewhere = value == "true"
		case "when":
			lock.WhenFalse = value == "false"
		case "started":
			lock.Started, _ = time.Parse(time.RFC3339, value) // without it, a failure is not waited out
		case "retry":
			lock.Retry, _ = strconv.Atoi(value) // it only tells attempts apart
		case "operator":
			lock.Operator = value
		case "host":
			lock.Host = unescape(value)
		case "commit":
			lock.Commit = value
		case "committed":
			if lock.Committed, err = time.Parse(time.RFC3339, value); err != nil {
				return lock, how, errors.New("has a commit date that is not a date")
			}
		case "definition":
			lock.Definition = value
		case "tracked":
			lock.Tracked.Text, lock.Tracked.Values, _ = strings.Cut(value, "+")
		case "earlier":
			lock.Earlier = value
		case "settings":
			lock.Settings = value
		case "failures":
			lock.Failures, _ = strconv.Atoi(value) // it only lengthens a wait
		case "boot":
			lock.Boot = value
		case "turn":
			lock.Turn, _ = strconv.Atoi(value) // 0 is refused below
		case "how":
			how = value
		}
	}
	lock.Checksum, lock.Repeatable = strings.TrimPrefix(checksum, checksumVersion), kind == "repeatable"
	switch {
	case lock.Checksum == checksum || len(lock.Checksum) != 64 || !digestPattern.MatchString(lock.Checksum):
		err = errors.New("has no valid checksum")
	case kind != "once" && kind != "repeatable":
		err = errors.New("has no valid kind")
	case lock.Boot == "" || lock.Turn < 1:
		err = errors.New("is cut short")
	}
	return lock, how, err
}
