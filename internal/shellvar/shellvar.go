// Package shellvar knows what becomes of a variable's name in a shell.
package shellvar

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// overwritten are the names that bash or dash sets as it starts, whatever its
// environment says, and the one in which a fact's script travels.
var overwritten = strings.Fields(`_ BASH BASHPID BASH_COMMAND BASH_EXECUTION_STRING BASH_SUBSHELL BASH_VERSION
	COMP_WORDBREAKS EPOCHREALTIME EPOCHSECONDS HISTCMD IFS LINENO OLDPWD OPTERR OPTIND PS1 PS2 PS4 PWD
	RANDOM SECONDS SHLVL SRANDOM _script`)

// CheckKept refuses a name whose value a shell would replace with its own.
func CheckKept(name string) error {
	if slices.Contains(overwritten, name) {
		return fmt.Errorf("the shell sets %s itself", name)
	}
	return nil
}

// CheckFree refuses a name that sub itself gives to steps.
func CheckFree(name string) error {
	if slices.Contains([]string{"SUB_HOST", "SUB_GEN", "SUB_STEP", "SUB_FILE"}, name) {
		return fmt.Errorf("%s is set by sub itself", name)
	}
	return nil
}

// Mentions reports whether a text holds the name as a whole word.
func Mentions(text, name string) bool {
	return strings.Contains(text, name) && regexp.MustCompile(`\b`+regexp.QuoteMeta(name)+`\b`).MatchString(text)
}

// reading finds $name and ${name, and the ways in which other programs ask for a
// variable, such as printenv name, os.environ["name"] and process.env.name.
var reading = regexp.MustCompile(`\$(?:\{[#!]?)?([A-Za-z_]\w*)|(?:printenv |(?i:env|environ)(?:\.get|\.fetch)?(?:[.({\[]\\?["']?))([A-Za-z_]\w*)|\(\(([^()]*)`)

var word = regexp.MustCompile(`[A-Za-z_]\w*`)

// Read returns, sorted, the names of the variables that a script plainly reads.
func Read(script string) (names []string) {
	for _, match := range reading.FindAllStringSubmatch(script, -1) {
		names = append(names, word.FindAllString(strings.Join(match[1:], " "), -1)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
