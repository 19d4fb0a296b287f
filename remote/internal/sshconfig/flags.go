package sshconfig

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/remote/internal/destination"
)

// Flags are ssh's own command-line options. Where two set the same thing, the
// first wins.
type Flags struct {
	list []flag
}

// A flag is a keyword of ssh_config, in lower case, or -i, -l or -F, which do
// not mean quite the same when they are given through -o. A jump host has -N.
type flag struct{ key, value string }

var noSession = flag{key: "-N"}

// ParseFlags reads -l, -p, -i, -J, -F, -o, -A, -4 and -6.
func ParseFlags(args ...string) (Flags, error) {
	switches := map[byte]flag{
		'A': {"forwardagent", "yes"}, '4': {"addressfamily", "inet"}, '6': {"addressfamily", "inet6"},
	}
	var flags Flags
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if len(arg) < 2 || arg[0] != '-' {
			return Flags{}, fmt.Errorf("%q is not an ssh flag", arg)
		}
		letter, value := arg[1], arg[2:]
		if known, ok := switches[letter]; ok {
			flags.list = append(flags.list, known)
			if value != "" {
				args = append([]string{"-" + value}, args...)
			}
			continue
		}
		if !strings.ContainsRune("lpiJFo", rune(letter)) {
			return Flags{}, fmt.Errorf("ssh flag %s is not supported; use -l, -p, -i, -J, -F, -o, -A, -4 or -6", arg)
		}
		if value == "" && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		parsed, err := valueFlag(letter, value)
		if err != nil {
			return Flags{}, fmt.Errorf("ssh flag -%c: %w", letter, err)
		}
		flags.list = append(flags.list, parsed)
	}
	return flags, nil
}

const keywordCharacters = "abcdefghijklmnopqrstuvwxyz0123456789_"

func valueFlag(letter byte, value string) (flag, error) {
	if value == "" {
		return flag{}, errors.New("it needs a value")
	}
	switch letter {
	case 'p':
		_, err := destination.ParsePort(value)
		return flag{"port", value}, err
	case 'J':
		_, err := parseJumps(value)
		return flag{"proxyjump", strings.TrimSpace(value)}, err
	case 'o':
		key, rest := cutKeyword(value)
		if key == "" || rest == "" || strings.Trim(key, keywordCharacters) != "" {
			return flag{}, fmt.Errorf("write %q as Option=value", value)
		} else if key == "port" {
			return valueFlag('p', strings.Trim(rest, `"`))
		}
		return flag{key, rest}, nil
	}
	return flag{"-" + string(letter), value}, nil
}

// cutKeyword splits a line of ssh_config into its keyword and the rest.
func cutKeyword(line string) (keyword, rest string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 {
		end = len(line)
	}
	return strings.ToLower(strings.Trim(line[:end], `"`)), strings.TrimLeft(line[end:], " \t=")
}

// Then returns f followed by the weaker flags.
func (f Flags) Then(weaker Flags) Flags {
	return Flags{append(slices.Clip(f.list), weaker.list...)}
}

// First returns the value that wins for -i, -l, -F or a keyword in lower case, or "".
func (f Flags) First(key string) string {
	for _, candidate := range f.list {
		if candidate.key == key {
			return candidate.value
		}
	}
	return ""
}

// CheckConfined refuses every flag that could reach this machine's files,
// programs or environment, by allowing only those known not to.
func (f Flags) CheckConfined() error {
	for _, each := range f.list {
		switch each.key {
		case "-l", "-N", "user", "port", "addressfamily":
		case "proxyjump": // its % tokens would tell of this machine
			if _, err := parseJumps(each.value); err != nil {
				return fmt.Errorf("ProxyJump: %w", err)
			}
		default:
			return fmt.Errorf("a confined run cannot use the ssh option %s; it may set only the user, port, jump hosts and address family", each.key)
		}
	}
	return nil
}

// forJump returns what ssh passes on to a jump host: only its config file, and
// that there is no session.
func (f Flags) forJump() Flags {
	if file := f.First("-F"); file != "" {
		return Flags{[]flag{noSession, {"-F", file}}}
	}
	return Flags{[]flag{noSession}}
}

// Args returns the flags as arguments for ssh.
func (f Flags) Args() []string {
	var args []string
	for _, each := range f.list {
		switch each.key {
		case "-F": // the one flag of which ssh takes the last
			args = append(args, "-F", f.First("-F"))
		case "-N":
			args = append(args, "-N")
		case "-i", "-l":
			args = append(args, each.key, each.value)
		case "port":
			args = append(args, "-p", each.value)
		default:
			args = append(args, "-o", each.key+"="+each.value)
		}
	}
	return args
}

// TargetFlags returns a target's own user and port as flags.
func TargetFlags(t destination.Target) Flags {
	var flags Flags
	if t.User != "" {
		flags.list = append(flags.list, flag{"-l", t.User})
	}
	if t.Port != 0 {
		flags.list = append(flags.list, flag{"port", fmt.Sprint(t.Port)})
	}
	return flags
}

// Meaning is the same for flags that mean the same, each in its own folder.
func (f Flags) Meaning(dir string) (text string) {
	for _, each := range f.list {
		isPath := each.key == "-i" || each.key == "-F" || strings.HasSuffix(each.key, "file")
		switch relative := !strings.ContainsAny(each.value[:min(1, len(each.value))], "/~"); {
		case isPath && relative:
			each.value = filepath.Join(dir, each.value)
		case strings.HasSuffix(each.key, "command"):
			each.value += " in " + dir
		}
		text += fmt.Sprintf("%s %q ", each.key, each.value)
	}
	return text
}
