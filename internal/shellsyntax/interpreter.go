package shellsyntax

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Interpreter is the command that runs a script, whose path becomes its last argument.
type Interpreter []string

// InterpreterOf returns the command that is given, or else the script's #! line, if it has one.
func InterpreterOf(script string, given []string) Interpreter {
	if line, ok := strings.CutPrefix(strings.TrimSpace(script), "#!"); ok && len(given) == 0 {
		line, _, _ = strings.Cut(line, "\n")
		return strings.Fields(line)
	}
	return given
}

// Shell returns the name of the shell that the command starts, such as "bash", or "" if it starts none.
func (i Interpreter) Shell() string {
	words := i.splitEnvString()
	if at := words.shellIndex(); at >= 0 {
		return shellName(words[at])
	}
	return ""
}

// ForFile returns the command without what has it read its script from standard input,
// as in "bash -s" and "python3 -". It would then ignore the file, and exit 0.
func (i Interpreter) ForFile() Interpreter {
	words := slices.Clone(i.splitEnvString())
	at := words.shellIndex()
	if last := len(words) - 1; at < 0 && last > 0 && words[last] == "-" && readsDash.MatchString(strings.Join(words, " ")) {
		return words[:last]
	} else if at < 0 || !slices.ContainsFunc(words[at+1:], readsInput.MatchString) {
		return i
	}
	for n := len(words) - 1; n > at; n-- {
		if words[n] == "-s" {
			words = slices.Delete(words, n, n+1)
		} else if readsInput.MatchString(words[n]) {
			words[n] = strings.ReplaceAll(words[n], "s", "")
		}
	}
	return words
}

// WithErrexit returns the command with -e given to its shell. Any other command stays as it is.
func (i Interpreter) WithErrexit() Interpreter {
	words := i.splitEnvString()
	at := words.shellIndex()
	if at < 0 {
		return i
	}
	// Bash takes no long option after a short one.
	for at++; at < len(words) && len(words[at]) > 2 && strings.HasPrefix(words[at], "--"); at++ {
		if takesValue.MatchString(words[at]) && at+1 < len(words) {
			at++
		}
	}
	return slices.Concat(words[:at], Interpreter{"-e"}, words[at:])
}

var (
	// shells are those that stop at a failure under -e. A name may end in a version.
	shells      = regexp.MustCompile(`^(sh|r?bash|d?ash|hush|(?:[lmo]|lo|pd)?ksh|zsh|yash|posh|t?csh)(?:-?[0-9.]+|[-.]static)?$`)
	readsInput  = regexp.MustCompile(`^-[a-zA-Z]*s[a-zA-Z]*$`)
	readsDash   = regexp.MustCompile(`\b(python|pypy|perl|ruby|node|lua|php|tclsh)[\d.]* `)
	takesValue  = regexp.MustCompile(`^(?:[-+][a-zA-Z]*[coO]|--rcfile|--init-file|--emulate)$`)
	splitOption = regexp.MustCompile(`^(?:-([iv]*)S|--split-string=?)`)
)

func shellName(word string) string {
	if match := shells.FindStringSubmatch(path.Base(strings.Trim(word, `"'`))); match != nil && !strings.Contains(word, "=") {
		return match[1]
	}
	return ""
}

// shellIndex finds the shell, or returns -1. Behind a launcher such as env, busybox or sudo,
// only a shell's options may follow it: in "sudo -u ash python3", ash is an account.
func (i Interpreter) shellIndex() int {
	for at, word := range i {
		if shellName(word) != "" && (at == 0 || onlyOptions(i[at+1:]) && !i.isValue(at)) {
			return at
		}
	}
	return -1
}

// isValue reports whether a word belongs to the launcher's option before it.
func (i Interpreter) isValue(at int) bool {
	return slices.Contains([]string{"-u", "--user", "-g", "--shell"}, i[at-1]) || i[at-1] == "-s" && path.Base(i[0]) != "sudo"
}

func onlyOptions(words []string) bool {
	for at, word := range words {
		if !strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "+") && (at == 0 || !takesValue.MatchString(words[at-1])) {
			return false
		}
	}
	return true
}

// splitEnvString spells "env -S 'bash -x'" and "env -Sbash -x" as "env -S bash -x", which does the same.
func (i Interpreter) splitEnvString() Interpreter {
	if len(i) == 0 || path.Base(i[0]) != "env" {
		return i
	}
	at := slices.IndexFunc(i, splitOption.MatchString)
	if at < 0 {
		return i
	}
	option := splitOption.FindStringSubmatch(i[at])
	text, rest := i[at][len(option[0]):], i[at+1:]
	if text == "" && len(rest) > 0 {
		text, rest = rest[0], rest[1:]
	}
	words := strings.Fields(text)
	if len(words) > 1 && strings.ContainsAny(text, `"'\$#`) { // only env can split that
		return i
	}
	return slices.Concat(i[:at], Interpreter{"-" + option[1] + "S"}, words, rest)
}
