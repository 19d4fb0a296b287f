package builtin

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/remote/internal/destination"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/hostkeys"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
)

// hopOf resolves the host db from flags alone, without ssh or any file.
func hopOf(t *testing.T, args ...string) *sshhop.Hop {
	t.Helper()
	flags, err := sshconfig.ParseFlags(args...)
	require.NoError(t, err)
	settings, err := new(sshconfig.Resolver).Resolve(destination.Target{Host: "db"}, flags)
	require.NoError(t, err)
	return &sshhop.Hop{Settings: settings}
}

func TestWhichCiphersAreOffered(t *testing.T) {
	for list, want := range map[string][]string{
		"aes256-ctr,aes128-gcm@openssh.com": {"aes128-gcm@openssh.com", "aes256-ctr"},
		"aes128-cbc":                        {"aes128-cbc"},
		"rot13":                             {},
	} {
		config, err := chooseAlgorithms(hopOf(t, "-oCiphers="+list))
		assert.Equal(t, want, config.Ciphers, list)
		assert.Equal(t, len(want) == 0, err != nil, list)
	}
}

func TestWhichOptionsAreIgnored(t *testing.T) {
	for args, want := range map[string][]string{
		"-oCompression=yes -oVerifyHostKeyDNS=no":      nil,
		"-oPKCS11Provider=card.so":                     {"PKCS11Provider"},
		"-oLocalCommand=true":                          nil,
		"-oLocalCommand=true -oPermitLocalCommand=yes": {"LocalCommand"},
	} {
		assert.Equal(t, want, ignoredOptions(hopOf(t, strings.Fields(args)...)), args)
	}
}

func TestOnlySetEnvSendsALocale(t *testing.T) {
	t.Setenv("LC_TIME", "C")
	t.Setenv("SUB_TEST_ZONE", "a")
	hop := hopOf(t, "-oSendEnv=LC_T*", "-oSendEnv=SUB_TEST_Z*", "-oSetEnv=LANG=C")
	assert.Equal(t, []string{"SUB_TEST_ZONE=a", "LANG=C"}, variablesToSend(hop))
}

func TestGivenKeysComeBeforeFilesAndAMissingFileIsNoted(t *testing.T) {
	dir := t.TempDir()
	file, missing := filepath.Join(dir, "key"), filepath.Join(dir, "missing")
	lab.Key(t, file)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	given, err := parseKeys([][]byte{text})
	require.NoError(t, err)

	keys, notes := (&keyring{given: given}).identities(hopOf(t, "-oIdentityAgent=none", "-i", missing, "-i", file))
	assert.Equal(t, []string{"given key 1", sshconfig.TidyPath(file)}, lists.Map(keys, func(key identity) string { return key.label }))
	assert.Equal(t, []string{sshconfig.TidyPath(missing) + ": no such file or directory"}, notes)
}

func TestWhyAHandshakeFailed(t *testing.T) {
	for _, test := range []struct {
		err     error
		cause   hosterr.Cause
		dropped bool
	}{
		{io.EOF, hosterr.NoConnection, true},
		{errors.New("ssh: overflow reading version string"), hosterr.NoConnection, false},
		{&hostkeys.Error{Reason: hostkeys.Changed}, hosterr.ChangedKey, false},
		{&ssh.AlgorithmNegotiationError{What: "key exchange"}, hosterr.NoAgreement, false},
	} {
		failure := handshakeFailure(hopOf(t), new(link), test.err)
		assert.Equal(t, test.cause, failure.Cause, test.err)
		assert.Equal(t, test.dropped, hosterr.Dropped(failure), test.err)
	}
}
