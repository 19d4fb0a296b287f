package openssh

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/destination"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/hostkeys"
	"github.com/sub/sub/remote/internal/prompt"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
)

// hopOf resolves a target from flags alone, without ssh or any file.
func hopOf(t *testing.T, name string, args ...string) *sshhop.Hop {
	t.Helper()
	target, err := destination.Parse(name)
	require.NoError(t, err)
	flags, err := sshconfig.ParseFlags(args...)
	require.NoError(t, err)
	settings, err := new(sshconfig.Resolver).Resolve(target, flags)
	require.NoError(t, err)
	return &sshhop.Hop{Settings: settings}
}

type noAskpass struct{}

func (noAskpass) Enabled() bool                                { return false }
func (noAskpass) Env(*deadline.Deadline, *sshhop.Hop) []string { return nil }

// prepared returns an ssh that is never started.
func prepared(t *testing.T, options Options, hop *sshhop.Hop, through *master) (*sshRun, *deadline.Deadline) {
	t.Helper()
	options.Resolver, options.Silence, options.Askpass = &sshconfig.Resolver{SSH: "ssh"}, 15*time.Second, noAskpass{}
	options.Prompter = prompt.New(func(string) (string, error) { return "", nil })
	client, err := New(options)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	limit := deadline.New(t.Context(), time.Minute)
	t.Cleanup(limit.Stop)
	return client.prepare(limit, hop, through), limit
}

func TestTheCommandLine(t *testing.T) {
	db := hopOf(t, "db").Settings
	for name, test := range map[string]struct {
		options    Options
		hop        sshhop.Hop
		through    *master
		has, lacks string
	}{
		"a host":                     {has: "-- db sh", lacks: "BatchMode"},
		"a jump host":                {hop: sshhop.Hop{IsJump: true}, has: "ControlMaster=yes", lacks: "db sh"},
		"behind a jump host":         {through: &master{socket: "/gate"}, has: "-S /gate -o 'ProxyCommand=false' -W", lacks: " -N "},
		"unattended":                 {hop: sshhop.Hop{Unattended: true}, has: "BatchMode=yes -S none", lacks: "ControlMaster=yes"},
		"new keys":                   {options: Options{AcceptNew: true, MayWriteKnownHosts: true}, has: "Checking=accept-new", lacks: "Checking=yes"},
		"nowhere to record new keys": {options: Options{AcceptNew: true}, has: "Checking=yes", lacks: "accept-new"},
	} {
		test.hop.Settings = db
		run, _ := prepared(t, test.options, &test.hop, test.through)
		line := strings.Join(run.Cmd.Args, " ")
		assert.Contains(t, line, test.has, name)
		assert.NotContains(t, line, test.lacks, name)
	}
}

func TestTheLogSaysWhatFailed(t *testing.T) {
	const keysExchanged = "debug1: SSH2_MSG_NEWKEYS received\r\n"
	for _, test := range []struct {
		log     string
		cause   hosterr.Cause
		message string
	}{
		{"", hosterr.NoConnection, "connect to port 22: ssh failed"},
		{"ssh: connect to host db port 22: Connection refused", hosterr.NoConnection, "connect to port 22: connection refused"},
		{"Unable to negotiate: no matching cipher found. Their offer: rot13", hosterr.NoAgreement, "handshake on port 22: no cipher algorithm in common"},
		{"Host key verification failed.", hosterr.UnknownKey, hostkeys.UnknownMessage},
		{"HOST IDENTIFICATION HAS CHANGED!\nHost key verification failed.", hosterr.ChangedKey, hostkeys.ChangedMessage},
		{
			keysExchanged + "debug1: Authentications that can continue: publickey\r\nPermission denied (publickey).",
			hosterr.LoginRefused, "login as ops was refused: offered no key; the server accepts publickey",
		},
		{
			keysExchanged + "debug1: Server accepts key: id ED25519 SHA256:x\nPermission denied (publickey).",
			hosterr.KeyLocked, "login as ops: the key id needs a passphrase",
		},
		{keysExchanged + "Authenticated to db", hosterr.Lost, "connection lost"},
		{keysExchanged + "Timeout, server db not responding.", hosterr.Lost, "connection lost: no answer for 15s"},
	} {
		run, limit := prepared(t, Options{}, hopOf(t, "ops@db"), nil)
		require.NoError(t, os.WriteFile(run.logFile, []byte(test.log), 0o600))
		failure := run.failure(limit)
		assert.Equal(t, test.cause, failure.Cause, test.log)
		assert.Equal(t, test.message, failure.Message)
	}
}

func TestAMissingProxyCommandIsAFaultOfTheConfig(t *testing.T) {
	for printed, want := range map[string]hosterr.Cause{"sh: 1: exec: nc: not found": hosterr.BadConfig, "nc: no route": hosterr.NoConnection} {
		failure := withOutput(&hosterr.Error{Cause: hosterr.NoConnection, Message: proxyEnded}, printed)
		assert.Equal(t, want, failure.Cause)
		assert.Equal(t, printed, failure.Detail)
	}
}
