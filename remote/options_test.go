package remote

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// site is a real sshd, and confined options that reach it.
type site struct {
	*lab.Lab
	host    *lab.Host
	target  Target
	options Options
}

func newSite(t *testing.T) site {
	t.Helper()
	l := lab.New(t)
	host := l.Start(lab.Options{})
	options := Options{Confined: true, Timeout: patience, Keys: [][]byte{contentOf(t, l.Identity)}, KnownHosts: contentOf(t, l.KnownHosts)}
	return site{l, host, Target{Host: "127.0.0.1", Port: host.Port}, options}
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

func dialerWith(t *testing.T, options Options) *Dialer {
	t.Helper()
	dialer, err := NewDialer(options)
	require.NoError(t, err)
	t.Cleanup(dialer.Close)
	return dialer
}

const reached Cause = 0

// visit logs in and runs a command, and returns why that failed.
func visit(t *testing.T, dialer *Dialer, target Target) Cause {
	t.Helper()
	shell, err := dialer.Open(t.Context(), target)
	if err == nil {
		defer shell.Close()
		_, err = shell.Batch([]Command{{Script: "true", Timeout: patience}})
	}
	if err == nil {
		return reached
	}
	t.Log(err)
	var failure *Error
	require.ErrorAs(t, err, &failure)
	return failure.Cause
}

func TestOptionsThatAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	line := lab.Key(t, path)
	pin := func(line string) Options { return Options{HostKeys: map[Target]string{{Host: "db"}: line}} }
	confined := func(args ...string) Options { return Options{Confined: true, Flags: flagsOf(t, args...)} }
	for want, all := range map[string][]Options{
		"given key 2 is not a private key": {{Keys: [][]byte{contentOf(t, path), []byte("-----BEGIN hunter2-----\n-----END hunter2-----\n")}}},
		"host key for db":                  {pin(""), pin("hunter2"), pin("db " + line), pin(line + "\n" + line)},
		"a confined run cannot": {
			confined("-i", path), confined("-F", path), confined("-A"), confined("-oProxyCommand=hunter2"),
			confined("-oStrictHostKeyChecking=no"), {Confined: true, AcceptNew: true},
		},
		"ProxyJump": {confined("-oProxyJump=%l")},
		"the openssh client cannot": {
			{OpenSSH: true, Confined: true}, {OpenSSH: true, Keys: [][]byte{nil}}, {OpenSSH: true, KnownHosts: []byte("#")},
			{OpenSSH: true, HostKeys: pin(line).HostKeys}, {OpenSSH: true, AcceptNew: true, OnNewKey: func(Target, string) {}}, {OpenSSH: true, AllowAddress: netip.Addr.IsLoopback},
		},
	} {
		for _, options := range all {
			_, err := NewDialer(options)
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestKeysFromMemoryGoFirstAndCountBesideFiles(t *testing.T) {
	s := newSite(t)
	strict := s.Start(lab.Options{Config: "MaxAuthTries 1"})
	wrong := filepath.Join(s.Dir, "wrong")
	lab.Key(t, wrong)
	lab.Write(t, s.KnownHosts, fmt.Sprintf("[127.0.0.1]:%d %s\n", strict.Port, s.HostKey))
	s.options.Confined, s.options.Flags = false, flagsOf(t, append([]string{"-i", wrong}, s.Flags()...)...)
	dialer := dialerWith(t, s.options)
	assert.Equal(t, reached, visit(t, dialer, s.target))
	assert.Equal(t, reached, visit(t, dialer, Target{Host: "127.0.0.1", Port: strict.Port}))
}

func TestAPinnedKeyAloneDecides(t *testing.T) {
	s := newSite(t)
	other := lab.Key(t, filepath.Join(s.Dir, "other"))
	for _, c := range []struct {
		pinned, known string
		want          Cause
	}{
		{s.HostKey + " a comment\r\n", "", reached},
		{s.HostKey, "* " + other, reached},
		{other, "* " + s.HostKey, ChangedKey},
		{s.HostKey, "@revoked * " + s.HostKey, RejectedKey},
	} {
		s.options.HostKeys, s.options.KnownHosts = map[Target]string{s.target: c.pinned}, []byte(c.known)
		assert.Equal(t, c.want, visit(t, dialerWith(t, s.options), s.target), c)
	}
}

func TestNewKeysAreToldAndRememberedButNotWritten(t *testing.T) {
	s := newSite(t)
	lab.Write(t, s.KnownHosts, "")
	var told []string
	options := Options{Flags: flagsOf(t, s.Flags()...), Timeout: patience, OnNewKey: func(target Target, line string) {
		told = append(told, target.String()+" "+line)
	}}
	assert.Equal(t, UnknownKey, visit(t, dialerWith(t, options), s.target))

	options.AcceptNew = true
	dialer := dialerWith(t, options)
	assert.Equal(t, reached, visit(t, dialer, s.target))
	assert.Equal(t, reached, visit(t, dialer, s.target))
	lab.Key(t, filepath.Join(s.Dir, "host_key"))
	s.host.Restart()
	assert.Equal(t, ChangedKey, visit(t, dialer, s.target))
	assert.Equal(t, []string{s.host.Address + " " + s.HostKey}, told)
	assert.Empty(t, contentOf(t, s.KnownHosts))
}

func TestAConfinedDialerUsesNothingLocal(t *testing.T) {
	s := newSite(t)
	bin := t.TempDir()
	for _, program := range []string{"ssh", "getent"} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, program), []byte("#!/bin/sh\n: >"+bin+"/ran\n"), 0o700))
	}
	t.Setenv("PATH", bin)
	t.Setenv("SSH_AUTH_SOCK", filepath.Join(bin, "agent"))
	dialer := dialerWith(t, s.options)
	assert.Equal(t, reached, visit(t, dialer, s.target))
	assert.Equal(t, reached, visit(t, dialer.With(flagsOf(t, "-4", "-J", s.host.Address)), s.target))
	assert.Equal(t, BadConfig, visit(t, dialer.With(flagsOf(t, "-i", s.Identity)), s.target))
	assert.Equal(t, NoConnection, visit(t, dialer, Target{Host: "web+1"}), "Go asks no server about a name with a +")
	assert.NoFileExists(t, filepath.Join(bin, "ran"))

	hop, err := dialer.resolver.Resolve(s.target, dialer.flags)
	require.NoError(t, err)
	assert.Empty(t, hop.AgentSocket()+hop.Get("identityfile")+hop.Get("userknownhostsfile")+hop.Get("globalknownhostsfile"))
}

func TestOnlyAllowedAddressesAreDialled(t *testing.T) {
	s := newSite(t)
	jump := s.Start(lab.Options{Config: "PermitOpen " + s.host.Address}) // so not by name
	s.options.KnownHosts = []byte("* " + s.HostKey)
	s.options.AllowAddress = func(address netip.Addr) bool { return address.String() == "127.0.0.1" || address.IsUnspecified() }
	direct := dialerWith(t, s.options)
	for _, dialer := range []*Dialer{direct, direct.With(flagsOf(t, "-J", jump.Address))} {
		for host, want := range map[string]Cause{"localhost": reached, "::ffff:127.0.0.1": reached, "127.0.0.2": AddressRefused, "0.0.0.0": AddressRefused} {
			assert.Equal(t, want, visit(t, dialer, Target{Host: host, Port: s.host.Port}), host)
		}
	}
	assert.Equal(t, AddressRefused, visit(t, direct.With(flagsOf(t, "-J", strings.Replace(jump.Address, ".1:", ".2:", 1))), s.target))

	endpoint, err := direct.Locate(Target{Host: "127.0.0.2"})
	require.NoError(t, err)
	_, err = endpoint.Addresses(t.Context())
	require.ErrorContains(t, err, "not among those allowed\n127.0.0.2")
	assert.False(t, Temporary(err))

	s.options.Confined, s.options.Flags = false, flagsOf(t, append(s.Flags(), "-oProxyCommand=false")...)
	assert.Equal(t, AddressRefused, visit(t, dialerWith(t, s.options), s.target))
}

func flagsOf(t *testing.T, args ...string) Flags {
	t.Helper()
	flags, err := ParseFlags(args...)
	require.NoError(t, err)
	return flags
}
