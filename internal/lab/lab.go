// Package lab starts real SSH servers on loopback, for tests.
package lab

import (
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

// InCI reports whether $CI is set. Then no test may skip, and each sweep is whole.
func InCI() bool { return os.Getenv("CI") != "" }

// Variants returns those under which a long sweep is to run: all in CI, and elsewhere the first.
func Variants[T any](all ...T) []T {
	if InCI() {
		return all
	}
	return all[:1]
}

// OnlyInCI skips a costly test elsewhere.
func OnlyInCI(t testing.TB) {
	t.Helper()
	if !InCI() {
		t.Skip("it is costly, and runs with CI=true")
	}
}

// Skip skips a test that this machine cannot run. In CI it fails instead.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if InCI() {
		t.Fatalf("%s, and CI skips nothing", reason)
	}
	t.Skip(reason)
}

// Need returns the path of a program, and skips the test without it.
func Need(t testing.TB, program string) string {
	t.Helper()
	for _, candidate := range []string{program, "/usr/sbin/" + program} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Skip(t, program+" is not installed")
	return ""
}

// NeedRelease returns the folder of programs of one release of a package, and
// skips the test without it. .ci/run installs these, as $SUB_TEST_TOOLS/NAME-VERSION.
func NeedRelease(t testing.TB, name, version string) string {
	t.Helper()
	bin := filepath.Join(os.Getenv("SUB_TEST_TOOLS"), name+"-"+version, "bin")
	if _, err := os.Stat(bin); err != nil {
		Skip(t, name+" "+version+" is not in $SUB_TEST_TOOLS")
	}
	return bin
}

// NeedLinux skips a test that provisions this machine's own shells.
func NeedLinux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		Skip(t, "only Linux can be provisioned")
	}
}

// NeedNamespaces skips a test unless it is root, and may make namespaces.
func NeedNamespaces(t testing.TB) {
	t.Helper()
	if os.Getuid() != 0 || exec.CommandContext(t.Context(), Need(t, "unshare"), "--mount", "--pid", "--fork", "true").Run() != nil {
		Skip(t, "this test needs root, to make namespaces")
	}
}

// Dir returns a temporary folder with a short name, which every account may
// enter and which isolated hosts can see.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/var/tmp", "sub") //nolint:usetesting // t.TempDir is private, and too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

// Write makes a file, and the folders above it, and returns its path.
func Write(t testing.TB, path, content string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Key writes a new key to path and path.pub, and returns its public line.
func Key(t testing.TB, path string) string {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	key, err := ssh.NewPublicKey(public)
	require.NoError(t, err)
	line := string(ssh.MarshalAuthorizedKey(key))
	Write(t, path+".pub", line)
	return strings.TrimSpace(line)
}
