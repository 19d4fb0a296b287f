package local

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// SudoPasswordVariable holds the password for sudo on the hosts.
const SudoPasswordVariable = "SUB_SUDO_PASSWORD" //nolint:gosec // only its name

// Program is exec.CommandContext with [Environ] for an environment. The linter
// allows no other way to start a program.
func Program(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...) //nolint:forbidigo // the one use
	cmd.Env = Environ()
	return cmd
}

// Environ returns what may be passed on of this process's environment: all but sudo's password.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { //nolint:forbidigo // the one use
		return strings.HasPrefix(variable, SudoPasswordVariable+"=")
	})
}
