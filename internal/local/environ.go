package local

import (
	"os"
	"slices"
	"strings"
)

// SudoPasswordVariable holds the password for sudo on the hosts.
const SudoPasswordVariable = "SUB_SUDO_PASSWORD" //nolint:gosec // only its name

// environ keeps sudo's password from the command, unless that is the source of a var or a secret.
func (c Command) environ() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return !c.Interactive && strings.HasPrefix(variable, SudoPasswordVariable+"=")
	})
	return append(inherited, c.Env...)
}
